package actors

import (
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/paging"
)

// entryBytes is the memory that each further queue needs to hold a shared message.
const entryBytes = 64

// An entry is one queue's hold on a message.
type entry struct {
	msg      *Message
	id       uint64
	span     uint32 // how far before id the message's first record lies
	failures uint16 // stops at its maximum
	strikes  uint8  // times that the queue failed with it in hand
	state    state

	claimed  bool // it will be marked redelivered after a crash
	counted  bool // in its [source]
	replaced bool // by a later value, while a consumer held it
}

// A state is where a queue has put an entry.
type state uint8

const (
	unfiled   state = iota
	scheduled       // not due yet
	ready           // for any consumer that it matches
	assigned        // for the owner of its group
	handed          // to a consumer
	leaving         // for another queue
)

// waits reports whether the queue is free to do as it likes with the message.
func (e *entry) waits() bool { return e.state == scheduled || e.state == ready || e.state == assigned }

func (e *entry) fail() { e.failures = max(e.failures, e.failures+1) }

// hold counts queues more holders of m, and returns the memory that this takes.
func hold(m *Message, queues int) (bytes int64) {
	bytes = int64(queues) * entryBytes
	if m.holders.Add(int32(queues)) == int32(queues) {
		bytes += m.CostBytes() - entryBytes
	}
	return bytes
}

// letGo undoes one hold, and returns the memory that this frees.
func letGo(m *Message) (bytes int64) {
	if m.holders.Add(-1) == 0 {
		return m.CostBytes()
	}
	return entryBytes
}

// A store is a queue's messages in order of arrival, and its debt to the budget.
//
// It outlives the queue's incarnations, so that a failure leaks no memory and
// loses no message that the journal lacks. It must therefore stay too simple
// to fail: the rules for delivery live in the queue.
type store struct {
	entries paging.Index[entry] // by place
	places  uint64              // the last place given out
	// lastID is the last message that came through the journal.
	lastID uint64
	// freedBytes is memory given up that the budget has yet to hear of.
	freedBytes int64
}

func (s *store) add(e entry) {
	s.places++
	s.entries.Add(s.places, e)
}

// addBatch takes over the batch's holds. First is as in [journal.Synced].
func (s *store) addBatch(b *batch, first journal.ID) {
	id, span := b.firstID, uint32(0)
	if b.journalled {
		span = uint32(partsOf(b.messages[0]))
		id = uint64(first) + uint64(span)
		s.lastID = id + uint64(len(b.messages)) - 1
	}
	for i, m := range b.messages {
		s.add(entry{msg: m, id: id + uint64(i), span: span})
	}
}

func (s *store) remove(place uint64) entry {
	e, ok := s.entries.Remove(place)
	if !ok {
		panic("actors: removing a message that the queue does not hold")
	}
	s.freedBytes += letGo(e.msg)
	return e
}

func (s *store) clear() {
	for _, e := range s.entries.All() {
		s.freedBytes += letGo(e.msg)
	}
	s.entries = paging.Index[entry]{}
}

// restore makes q, which covers the journal up to barrier, the truth about
// those messages. It keeps the others, behind them. It returns the id of the
// last message that may have been delivered, and how many could not be read.
func (s *store) restore(q *replayedQueue, barrier journal.ID, l leased) (through uint64, incomplete int) {
	old := s.entries
	s.entries = paging.Index[entry]{}
	for _, e := range old.All() {
		if kept := q.live.Get(e.id); kept != nil {
			kept.failures, kept.strikes, kept.replaced = e.failures, e.strikes, e.replaced
		}
	}
	for _, e := range q.live.All() {
		if e.msg == nil {
			incomplete++
			continue
		}
		if !e.claimed && e.msg.inTurn() {
			if e.id > l.through && l.count > 0 {
				l.through = e.id
				l.count--
			}
			e.claimed = e.id <= l.through
		}
		if e.claimed {
			e.failures = max(e.failures, 1)
		}
		s.freedBytes -= hold(e.msg, 1)
		s.add(*e)
	}
	for _, e := range old.All() {
		if e.id < uint64(barrier) {
			s.freedBytes += letGo(e.msg)
		} else {
			s.add(*e)
		}
	}
	s.lastID = max(s.lastID, q.lastID)
	return l.through, incomplete
}

// floor is the first record that the store still needs. It searches from the
// place *from, and leaves there where the next search may start.
func (s *store) floor(from *uint64) journal.ID {
	for place, e := s.entries.Seek(*from); e != nil; place, e = s.entries.Seek(place + 1) {
		if e.id < unjournalledBit {
			*from = place
			return journal.ID(e.id - uint64(e.span))
		}
	}
	*from = s.places + 1
	return journal.ID(s.lastID + 1)
}
