package supervision

// An Actor is one incarnation of a supervised actor. Its methods are never
// called concurrently. They must not block, start goroutines, take locks, or
// read any clock but the context's.
type Actor interface {
	// Receive handles one message. The first is always [Started].
	Receive(ctx *Context, message any)
	// Flush ends every turn. An actor gathers its output in Receive and sends
	// it here, so batches grow with load and nothing waits on a timer.
	Flush(ctx *Context)
}

// Started is the first message of every incarnation.
type Started struct{}

// Down tells a watcher that an actor has stopped. It arrives after everything
// that the stopped incarnation sent to the watcher.
type Down struct {
	Ref *Ref
	// Tag is what the watcher gave to [Context.Watch].
	Tag any
	// Cause is nil unless the actor failed.
	Cause error
	// Final is false if a new incarnation will take over the mailbox.
	Final bool
}

// A Policy says what follows an actor's failure.
type Policy int

const (
	// Escalate fails the parent. At the top, it stops the runtime.
	Escalate Policy = iota
	// Respawn starts a new incarnation after a back-off. Repeated failure escalates.
	Respawn
	// Drop leaves the actor stopped. Its watchers clean up.
	Drop
)

// A Spec declares a supervised actor.
type Spec struct {
	// Kind and Name identify the actor in logs, as in "queue" and "orders".
	Kind, Name string
	// New makes the state of each incarnation.
	New       func() Actor
	OnFailure Policy
	// Undelivered, if set, takes the messages that the actor will never see
	// because it has stopped for good.
	Undelivered Recipient
}
