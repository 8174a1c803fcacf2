// Package supervision is the actor runtime. It knows nothing of messaging.
//
// It runs Proto.Actor actors on its own mailbox and scheduler, and supervises
// them by stop and respawn. Start with [Runtime], then [Spec] and [Context].
//
// Everything that is not deterministic enters through an interface declared
// here: [Clock], [Scheduler], [Random] and [Network]. Production hands in the
// real ones; a simulator hands in its own and runs the same actors.
package supervision
