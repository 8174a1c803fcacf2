// Package journal is one ordered, durable log of opaque records, with a small
// key-value table carried along in it.
//
// Get a [Disk] from [OpenDir], recover it with [Open] and [Log.Replay], and run
// the actor that [Log.Spec] declares; [Append] and [Read] are its main messages.
// [Check] and [Salvage] work on a directory that no broker is using.
//
// The log is a chain of checksummed batches in numbered segment files. A
// manifest says where the chain starts, and how far it is known to be durable.
// Segments that it has left behind form the archive, which keeps only what some
// [Holder] needs. docs/journal.md describes the format and the cases of recovery.
package journal
