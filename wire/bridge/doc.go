// Package bridge moves messages between this broker and others.
//
//	bridges ── bridge... ── pump
//
// [Start] runs a keeper for each [actors.Bridge]. It goes round the hosts of the
// bridge's URL, backs off, and keeps the [bridgeinfo.Status]. Each attempt at a host is one
// pump, an actor that lives as long as its connection.
//
// All of it is deterministic: the clock, randomness and the network are handed in.
package bridge
