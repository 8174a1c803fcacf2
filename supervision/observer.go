package supervision

// A Point is a moment in an actor's turn.
type Point uint8

// The points that an [Observer] sees.
const (
	// Receiving is just before Receive. The subject is the message.
	Receiving Point = iota
	// Received is just after Receive. The subject is the message.
	Received
	// Flushing is just before Flush.
	Flushing
	// Working is a call of [Context.WorkOn], with its subject.
	Working
)

// An Observer watches actors from within their turns. A simulator uses one to
// trace them, and panics in it to make one fail: at any point but Receiving,
// where the actor has yet to take charge of what the message carries.
type Observer interface {
	Observe(ref *Ref, point Point, subject any)
}

func (c *Context) observe(point Point, subject any) {
	if observer := c.ref.runtime.env.Observer; observer != nil {
		observer.Observe(c.ref, point, subject)
	}
}

// WorkOn marks a place in an actor's logic where it handles subject, and where
// it must be able to survive a panic.
func (c *Context) WorkOn(subject any) { c.observe(Working, subject) }
