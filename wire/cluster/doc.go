// Package cluster makes a broker a member of a scale-out cluster.
//
// A [Member] runs one actor, the agent. A [Membership] tells it who is alive and where, and it keeps
// a stream to each of those peers, which carries the board: every member posts keys with small
// values, and has a copy of what the others have posted. The agent's parts act on the board, and
// move messages over links. All of it is deterministic: the clock, randomness and network are handed in.
package cluster
