package journal

import "github.com/troupemq/troupe/supervision"

// A Holder is someone for whom the journal keeps records, such as a queue.
// Zero is nobody. An Append's mention of one that is not enrolled is ignored.
//
// The log has two parts. Its recent end, the window, is what the next start
// replays: it reaches back to the oldest record that a holder has not released.
// What lies before is the archive, where a record lasts only while some holder
// says that it needs it. Records keep their IDs wherever they lie.
//
// [Nudge] and [Survey] come in sequence with the holder's [Synced] messages.
type Holder uint64

// Enrol introduces a holder, or says where to reach one that a [Hold] named.
// It takes effect at once, so it is posted before any Append that names Holder.
type Enrol struct {
	Holder Holder
	To     supervision.Recipient
}

// A Hold is what a holder needs of the records that [Open] found. The journal
// keeps all of that until the holder has enrolled and answered.
type Hold struct {
	Holder Holder
	// It needs the window from ReplayFrom on, or none of it if that is 0.
	ReplayFrom ID
	// Keep says that it may need any record that there is.
	Keep bool
}

// A Release says that Holder needs no record before Below to be replayed, ever
// again. One that has released all that was appended for it pins nothing, until
// an Append next has it among its Holders.
type Release struct {
	Holder Holder
	Below  ID
}

// A Nudge asks a holder that is keeping the window long to store its state in
// some shorter form, and then to release what lies before Below. It has had the
// Synced of all of that. It gets no other Nudge until it has posted a Release.
type Nudge struct{ Below ID }

// A Survey asks a holder which of the records from First to Last it needs. It
// must post exactly one [Answer], and gets no other Survey before that is synced.
type Survey struct {
	Number      uint64
	First, Last ID
}

// An Answer answers a [Survey]. It travels in an [Append], so whatever the
// holder wrote to stop needing a record is durable before the record can go.
type Answer struct {
	Holder Holder
	Number uint64
	// Needed are in any order, and may overlap or reach outside the Survey.
	// Every record within them is kept.
	Needed []Extent
	// From says that, of the records whose Synced it has had, the holder needs
	// none before this one. It spares the holder surveys of those. It counts
	// only if no Append has given the holder Refers since the Survey was posted.
	From ID
}

// An Extent is the records from First to Last, and about how large they are together.
type Extent struct {
	First, Last ID
	SizeBytes   int64
}
