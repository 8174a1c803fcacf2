// Package bare has the inputs of operations that a Go program never writes, since package admin takes a bare string or nothing for them.
package bare

// Nothing is the input or the output of an operation that has none.
type Nothing struct{}

// A Name is the input of an operation that needs no more.
type Name struct {
	Name string `json:"name" is:"required" doc:"the name"`
}

// A BodyID names the message whose body is to be downloaded.
type BodyID struct {
	Name string `json:"name" is:"required" doc:"the queue"`
	ID   string `json:"id" is:"required" doc:"the message's id"`
}

// A Subject is what a diagnosis is about.
type Subject struct {
	Name string `json:"name" is:"required" doc:"a queue, or a topic for all of its subscriptions"`
}

// A RetryID names a retry.
type RetryID struct {
	ID string `json:"id" is:"required" doc:"the retry's id"`
}

// A JoinSpec says where another member is.
type JoinSpec struct {
	Address string `json:"address" is:"required" doc:"the HOST:PORT of another member's --cluster-listen"`
}

// A MemberName picks one member.
type MemberName struct {
	Name string `json:"name" is:"required" doc:"the member's name, id or address; or an address that cannot be joined"`
}

// A Successor names who is to lead next.
type Successor struct {
	Name string `json:"name,omitempty" doc:"the member that is to lead; by default, the one best placed to"`
}
