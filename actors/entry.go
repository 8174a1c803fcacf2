package actors

import (
	"math"

	"github.com/troupemq/troupe/journal"
)

// entryBytes is the memory of a plain entry. A message's overhead covers its first.
const entryBytes = 64

// extraBytes is that of an [extra], without its strings.
const extraBytes = 80

// An entry is one queue's hold on a message, and all that its rules need to know
// of it. Only filters and delivery need the message itself.
type entry struct {
	place, id uint64
	// record is where the message can be read again. Without one it is pinned:
	// msg is never nil, and the entry never leaves memory.
	record    journal.ID
	msg       *Message // nil while it is only on disk
	source    *source
	extra     *extra // nil for most
	sizeBytes int64
	// until depends on the state: when it is due, the number of its transaction, or the [Reason] that it is leaving.
	until int64

	failures uint16 // stops at its maximum
	strikes  uint8  // times that the queue failed with it in hand
	losses   uint8  // consumers that were lost while they held it, up to suspectLosses
	urgency  int8   // as in [Message], or else overridden plus a priority
	state    state
	claimed  bool // it will be marked redelivered after a crash
	replaced bool // by a later value, while a consumer held it
}

// An extra is the part of an entry that few need. It never changes.
type extra struct {
	// Each is 0 for none.
	expiresMillis, dueMillis int64
	group, lastValueKey      string
	order                    uint64 // as in [Rules]

	longBytes int64
	parts     partList
}

// A state is where a queue has put an entry. The values are stored.
type state uint8

const (
	unfiled   state = iota
	scheduled       // not due yet
	ready           // for any consumer that it matches
	handed          // to a consumer
	leaving         // for another queue
	withheld        // since it could not leave
	pending         // sent in a transaction that is not decided
	consumed        // accepted in one
	gone
)

func newEntry(m *Message, id uint64, record journal.ID, from *source) entry {
	e := entry{id: id, record: record, source: from, sizeBytes: m.SizeBytes(), urgency: int8(m.Priority() - DefaultPriority)}
	if e.failures, e.losses = m.Failures, m.Losses; m.Rules == nil && m.parts == "" {
		return e
	}
	e.extra = &extra{longBytes: m.LongBytes, parts: m.parts, expiresMillis: m.ExpiresMillis()}
	if r := m.Rules; r != nil {
		e.extra.group, e.extra.lastValueKey, e.extra.order = r.Group, r.LastValueKey, r.order
		e.extra.dueMillis = m.dueMillis()
	}
	return e
}

// dueMillis is 0 for at once. Its time was cut to the millisecond, and it must not come early.
func (m *Message) dueMillis() int64 {
	if m.Rules == nil || m.Rules.DelayMillis == 0 {
		return 0
	}
	return m.TimeMillis + m.Rules.DelayMillis + 1
}

var noExtra extra

func (e *entry) more() *extra {
	if e.extra == nil {
		return &noExtra
	}
	return e.extra
}

// costBytes is the entry's own memory.
func (e *entry) costBytes() int64 {
	if x := e.extra; x != nil {
		return entryBytes + extraBytes + int64(len(x.group)+len(x.lastValueKey)+len(x.parts))
	}
	return entryBytes
}

// bodyBytes is the memory that its message takes when it is loaded.
func (e *entry) bodyBytes() int64 {
	return e.sizeBytes - e.more().longBytes + OverheadBytes - entryBytes
}

// durable reports whether a durable queue has the message again after a restart.
func (e *entry) durable() bool { return IsDurableID(e.id) }

// waits reports whether the queue is free to do as it likes with the message.
func (e *entry) waits() bool { return e.state == scheduled || e.state == ready }

// taken reports whether the state means something only to one incarnation of the queue.
func (e *entry) taken() bool { return e.state == handed || e.state == withheld }

func (e *entry) tentative() bool { return e.state == pending || e.state == consumed }

// inTurn reports whether nothing of the message's own makes it leave a queue out of order.
func (e *entry) inTurn() bool { return e.urgency == 0 && e.more().dueMillis == 0 }

// awaitsLease reports whether the lease would cover the message's first delivery.
func (e *entry) awaitsLease() bool { return !e.claimed && e.durable() && e.inTurn() }

// lane is 0 for the highest priority.
func (e *entry) lane() int { return MaxPriority - e.priority() }

// overridden marks the urgency of an entry that an operator's change has had. Such a one is never in turn.
const overridden = 16

func (e *entry) priority() int {
	if e.urgency >= overridden {
		return int(e.urgency - overridden)
	}
	return int(e.urgency + DefaultPriority)
}

// delivery needs the message. Other queues may share that, so another priority takes a copy.
func (e *entry) delivery() Delivery {
	d := Delivery{Message: e.msg, ID: e.id, Failures: uint32(e.failures)}
	if e.urgency >= overridden {
		d.Message = e.copyMessage()
	}
	return d
}

// copyMessage returns one that nobody holds yet, with e's priority.
func (e *entry) copyMessage() *Message {
	m := e.msg
	return &Message{
		Head: m.Head, Body: m.Body, Format: m.Format, Durable: m.Durable, Urgency: int8(e.priority() - DefaultPriority), Rules: m.Rules,
		LongBytes: m.LongBytes, Address: m.Address, Topic: m.Topic, TimeMillis: m.TimeMillis, DeadLetter: m.DeadLetter, parts: m.parts, logged: m.logged,
	}
}

func (e *entry) expired(nowMillis int64) bool {
	return e.extra != nil && e.extra.expiresMillis != 0 && e.extra.expiresMillis <= nowMillis
}

// wakeMillis is when the queue has to look at e even if nobody is reading, or 0.
func (e *entry) wakeMillis() int64 {
	switch {
	case !e.waits():
		return 0
	case e.replaced:
		return atOnce
	case e.state == scheduled:
		return earlier(e.until, e.more().expiresMillis)
	}
	return e.more().expiresMillis
}

// atOnce is a time that has always passed, even on a calendar that is before 1970.
const atOnce = math.MinInt64

// earlier takes 0 for never.
func earlier(a, b int64) int64 {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}

// firstRecord is the oldest that the message needs.
func (e *entry) firstRecord() journal.ID {
	if parts := e.more().parts; parts != "" {
		first, _ := parts.next(0)
		return first
	}
	return e.record
}

// hold counts queues more holders of m. It returns the memory that this takes,
// with a plain entry for each.
func hold(m *Message, queues int) (bytes int64) {
	bytes = int64(queues) * entryBytes
	if m.holders.Add(int32(queues)) == int32(queues) {
		bytes += m.CostBytes() - entryBytes
	}
	return bytes
}

// letGo undoes one hold, and returns the memory that this frees, apart from the entry's.
func (s *services) letGo(m *Message) (bytes int64) {
	if m.holders.Add(-1) > 0 {
		return 0
	}
	if m.pinnedBytes != 0 {
		s.pinned.Add(-m.pinnedBytes)
	}
	return m.CostBytes() - entryBytes
}

// mark is for one that may have been delivered before a restart.
func (e *entry) mark() { e.claimed, e.failures = true, max(e.failures, 1) }
