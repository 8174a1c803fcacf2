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

// An Entry sets a key in the journal's table, or with an empty Value deletes
// it. The journal keeps the table in memory and carries it forward, so an entry
// never keeps a segment from being reclaimed. Keys that start with a zero byte
// are the journal's own.
type Entry struct {
	Key   string
	Value []byte
}

// SalvagedKey is set in the table of a copy that [Salvage] made of a damaged
// journal. Whoever has made up for the missing records deletes it.
const SalvagedKey = "salvaged"

// An Append asks the journal actor, to which it is posted by pointer, to store
// something. Appends become durable in the order in which they were posted,
// except as Growth says.
//
// Each record and each entry is atomic. An Append is not: a crash before its
// Synced may keep any prefix of Entries, Records and Mark, in that order.
//
// An Append with none of the three is a barrier. It costs no write of its own,
// and is Synced as soon as everything before it is.
type Append struct {
	Entries []Entry
	Records []Record
	// Mark, unless its Key is empty, is set after Records. The ID of the first
	// of them is added to its Value, as eight little-endian bytes.
	Mark Entry

	// The next six take effect, in this order, when the Append is synced.

	// Holders need Records replayed at the next start, until they Release them,
	// and kept until they leave them out of an [Answer].
	Holders []Holder
	// Keepers need Records kept in the same way, but not replayed.
	Keepers []Holder
	// Refers are earlier records that Holders and Keepers need kept from now on.
	// Somebody must have needed them up to now, and may let go once it has posted this.
	Refers  []ID
	Release Release
	Answer  *Answer
	// Dismiss names a holder that needs nothing ever again, and gets no more messages.
	Dismiss Holder

	// Freed tells of records that some holder has stopped needing. It is a hint
	// of where a [Survey] will pay, and may be rough, repeated or left out.
	Freed []Extent

	// Growth marks what can wait for room. While the disk is full such Appends
	// wait, in their order, and the others pass them.
	Growth bool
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

// Declined comes in place of [Synced] to an Append that was waiting for room
// at or after [Stopping]. Nothing of it was stored, nor is any later Growth.
type Declined struct{ Token any }

// A Read asks the journal actor, to which it is posted by pointer, for records
// that have been synced. To gets one [Fetched]. Reads finish in any order, and
// never wait for writes. Damage that a Read meets is a failure of the journal.
type Read struct {
	// IDs are in increasing order.
	IDs   []ID
	To    supervision.Recipient
	Token any
}

// Fetched answers a [Read].
type Fetched struct {
	Token any
	// Records has one element for each ID, and each is an allocation of its own
	// that the receiver owns. It is nil where the record has been reclaimed, or
	// was lost before a salvage.
	Records [][]byte
}

// A Shortage tells the [Watch] that the disk has run low or full, or with an
// empty Reason that it no longer has. Only changes are reported.
type Shortage struct {
	// Reason is for users: the figures, the limit and the fix.
	Reason string
}

// Watch names the one recipient of [Shortage] messages. If there is a shortage
// already, it hears of it at once.
type Watch struct{ To supervision.Recipient }

// Stopping says that the broker is shutting down, so nothing is to wait for room any more.
type Stopping struct{}

// Close asks the journal actor to sync what it has, seal the log and stop.
// It implies [Stopping]. Reads that are under way may go unanswered.
type Close struct{}
