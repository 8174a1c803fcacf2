// Package clientcore is the logic of the Go client: credit, windows,
// acknowledgement modes, heartbeats and reconnection.
//
// A [Conn] is a state machine with no lock, goroutine or clock of its own. No
// method blocks: one that must wait takes a [Call], and finishes it later.
// A Conn with its producers and subscriptions is not safe for concurrent use,
// and that includes the transport's calls. The package client adds the lock
// and the waiting; a simulator needs neither.
//
//	conn := clientcore.New(clientcore.Config{Clock: clock})
//	network.Dial(address, conn.Accept)
//	var ready clientcore.Call
//	conn.Ready(&ready) // Run the world until ready.Done().
package clientcore
