package journal

import "github.com/troupemq/troupe/supervision"

// An ID numbers a record. The first is 1, each is one more than the last, and
// none that was reported as [Synced] is ever given out again.
type ID uint64

// MaxRecordBytes bounds a record, and an entry's key and value together.
const MaxRecordBytes = 2 << 20

// A Record is opaque bytes, given in pieces that are stored end to end so that
// the caller need not join them. They must not change until [Synced].
type Record [3][]byte

// A Holder is someone for whom the journal keeps records, such as a queue.
// Zero is nobody.
type Holder uint64

// An Entry sets a key in the journal's table, or with an empty Value deletes
// it. The journal keeps the table in memory and carries it forward, so an entry
// never keeps a segment from being reclaimed.
type Entry struct {
	Key   string
	Value []byte
}

// A Release says that Holder needs no record before Below, ever again.
type Release struct {
	Holder Holder
	Below  ID
}

// An Append asks the journal actor, to which it is posted by pointer, to store
// something. Appends become durable in the order in which they were posted.
//
// Each record and each entry is atomic. An Append is not: a crash before its
// Synced may keep any prefix of its entries followed by its records.
//
// An Append with neither is a barrier. It costs no write of its own, and is
// Synced as soon as everything before it is.
type Append struct {
	Entries []Entry
	Records []Record

	// Holders need Records. A segment is reclaimed once it is the oldest and no
	// holder needs a record in it. A holder needs every record from its floor
	// on. The floor is its latest Release; but a holder that has released all
	// that was appended for it needs nothing, and its floor becomes the first
	// record next appended for it.
	Holders []Holder
	// Release takes effect when this Append is synced.
	Release Release

	// Lazy means that nobody is waiting: the Append rides with the next one
	// that is not lazy, a barrier included, or goes out after a few milliseconds.
	Lazy bool

	// Each of Notify gets a [Synced] that carries Token, in order.
	Notify []supervision.Recipient
	Token  any
}

// Synced reports that an [Append], and every one before it, is on disk.
type Synced struct {
	// First is the ID of its first record, or the next ID if it had none.
	First ID
	Token any
}

// A Stored is a record read back.
type Stored struct {
	ID   ID
	Data []byte
}

// A Replay asks the journal actor, to which it is posted by pointer, for every
// record from Holder's floor up to a barrier. The barrier lies after each Append
// posted before the Replay, and before each one posted later.
//
// To first gets a [ReplayBegun], in sequence with the Synced messages: those
// for records within the replay come before it, the others after. Then it gets
// one [Replayed] for each [ReplayNext] that it posts. Appends carry on meanwhile.
// A new Replay for the same holder cancels the old. Damage that a replay meets
// is a failure of the journal.
type Replay struct {
	Holder Holder
	To     supervision.Recipient
	// Token comes back in every reply.
	Token any
	// Key names the table entry that ReplayBegun is to carry.
	Key string
}

// ReplayBegun marks the barrier of a [Replay].
type ReplayBegun struct {
	Token any
	// Barrier is the first ID that is not part of the replay.
	Barrier ID
	// Value is the entry for the Replay's Key, as of the barrier.
	Value []byte
}

// ReplayNext asks for the next [Replayed] of Holder's replay.
type ReplayNext struct{ Holder Holder }

// Replayed is the next stretch of a replay, a few MiB at most and perhaps
// empty. It holds everybody's records; the receiver owns the bytes.
type Replayed struct {
	Token   any
	Records []Stored
	Done    bool
}

// Close asks the journal actor to sync what it has, seal the log and stop.
type Close struct{}
