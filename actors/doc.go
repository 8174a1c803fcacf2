// Package actors is what a broker means: messages, addresses, queues, sessions,
// consumers and the credit that passes between them.
//
//	session -> address -> journal -> queue -> consumer
//
// A protocol talks to it through [Broker.OpenSession]: it posts [Commands] and
// gets events back. No rule about queues lives outside this package.
//
// Each actor is a state machine that reads no clock but its context's and does
// no I/O, so the same inputs in the same order give the same outputs.
package actors
