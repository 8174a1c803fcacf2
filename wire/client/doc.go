// Package client connects Go programs to a Troupe broker.
//
// Start with [Dial], then [Conn.Send] and [Conn.Subscribe]. A [Producer] sends
// many messages without waiting for each. A destination is a queue such as
// "orders", a topic such as "topic://prices", or one queue of an address, as
// in "prices::audit".
//
// Everything is safe for concurrent use. A context bounds the call that it is
// given to, not the life of what that call returns. Test errors with
// [errors.Is]. A lost connection is restored, unless [NoReconnect] is given.
package client
