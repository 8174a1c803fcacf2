package actors

import (
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/paging"
	"github.com/troupemq/troupe/supervision"
)

// rememberedSenders is how many identities an address knows beyond those that have a link.
const rememberedSenders = 4096

// A history is what an address remembers of the messages that it has admitted,
// so as to know them again. It outlives the address's incarnations.
//
// Whatever it takes in is in the message's own record, so the two are durable
// together. It goes into a checkpoint only once that record is synced: a key
// without its message would have the resend dropped.
type history struct {
	windowKeys int
	// keys has the window's, those on their way to disk, and by its number each open transaction's.
	keys   keySet
	window supervision.FIFO[DuplicateKey]
	txKeys map[txNumber]*supervision.FIFO[DuplicateKey]
	// A smaller window may have admitted a key twice, and a replay then has it twice. Only its last place counts.
	stale       map[DuplicateKey]int
	stalePlaces int

	senders map[uint64]*sender
	idle    paging.Index[*sender] // those without links, from the longest so
	idled   uint64

	// What this turn has admitted, and a failure would take back.
	newKeys    []DuplicateKey
	newSenders []*sender

	historySaver
	// A recovery names these to the journal and the coordinator.
	holder journal.Holder
	ref    *supervision.Ref
}

// A sender is an [OpenProducer.Identity].
type sender struct {
	identity uint64
	// The highest sequence numbers, of transient and of durable messages, which may pass each other.
	admitted, posted [2]uint64
	synced           uint64
	refused          uint64 // the highest that was

	links   int
	idleKey uint64
	changed bool // it is among newSenders
}

// A mark is where a message of a batch stands in its sender's sequence.
type mark struct {
	sender   *sender
	sequence uint64
}

func kindOf(m *Message) int {
	if m.Durable {
		return 1
	}
	return 0
}

func (h *history) openSender(identity uint64) *sender {
	s := h.senders[identity]
	if s == nil {
		if h.senders == nil {
			h.senders = map[uint64]*sender{}
		}
		s = &sender{identity: identity}
		h.senders[identity] = s
	}
	h.idle.Remove(s.idleKey)
	s.links++
	return s
}

// closeSender forgets one that has ended in good order, since it will resend nothing.
func (h *history) closeSender(s *sender, forGood bool) {
	if s.links--; s.links > 0 {
		return
	}
	if forGood {
		delete(h.senders, s.identity)
		return
	}
	h.idled++
	s.idleKey = h.idled
	if h.idle.Add(s.idleKey, s); h.idle.Len() > rememberedSenders {
		key, oldest := h.idle.Seek(0)
		delete(h.senders, (*oldest).identity)
		h.idle.Remove(key)
	}
}

// keep moves an admitted key into the window.
func (h *history) keep(key DuplicateKey) {
	h.changed, h.unsavedKeys = true, h.unsavedKeys+1
	h.window.Push(key)
	h.resize(h.windowKeys)
}

// keepAgain is for a key that is in the window.
func (h *history) keepAgain(key DuplicateKey) {
	if h.stale == nil {
		h.stale = map[DuplicateKey]int{}
	}
	h.stale[key]++
	h.stalePlaces++
	h.keep(key)
}

// resize forgets the oldest keys if the window has shrunk.
func (h *history) resize(windowKeys int) {
	for h.windowKeys = windowKeys; h.window.Len() > 0; h.changed = true {
		switch key := *h.window.At(0); {
		case h.stalePlaces > 0 && h.stale[key] > 0:
			h.stalePlaces--
			if h.stale[key]--; h.stale[key] == 0 {
				delete(h.stale, key)
			}
		case h.window.Len()-h.stalePlaces > windowKeys:
			h.keys.remove(key)
		default:
			return
		}
		h.window.Pop()
	}
}

// keepForTx reports whether key is the first that tx has here. It keeps no more than the window would.
func (h *history) keepForTx(key DuplicateKey, tx txNumber) (first bool) {
	keys := h.txKeys[tx]
	if first = keys == nil; first {
		if keys = new(supervision.FIFO[DuplicateKey]); h.txKeys == nil {
			h.txKeys = map[txNumber]*supervision.FIFO[DuplicateKey]{}
		}
		h.txKeys[tx] = keys
	}
	h.changed = true
	if keys.Push(key); keys.Len() > h.windowKeys {
		h.release(keys.Pop(), tx)
	}
	return first
}

func (h *history) release(key DuplicateKey, tx txNumber) {
	if owner, _ := h.keys.get(key); owner == tx {
		h.keys.remove(key)
	}
}

func (h *history) decide(d decision) {
	keys := h.txKeys[d.tx]
	if keys == nil {
		return
	}
	delete(h.txKeys, d.tx)
	for h.changed = true; keys.Len() > 0; {
		if key := keys.Pop(); d.verdict != committed {
			h.release(key, d.tx)
		} else if owner, _ := h.keys.get(key); owner == d.tx {
			h.keys.set(key, 0)
			h.keep(key)
		}
	}
}

// endTurn makes what the turn has admitted final, or with failed takes it back.
func (h *history) endTurn(failed bool) {
	for _, s := range h.newSenders {
		if s.changed = false; failed {
			s.admitted = s.posted
		}
		s.posted = s.admitted
	}
	for _, key := range h.newKeys {
		if failed {
			h.keys.remove(key)
		}
	}
	h.newKeys, h.newSenders = h.newKeys[:0], emptied(h.newSenders)
}

// noteArrived is for a batch that has reached its queues.
func (h *history) noteArrived(b *batch) {
	for i, mark := range b.marks {
		if mark.sender != nil && b.kept == journalled && b.messages[i].Durable {
			mark.sender.synced, h.changed = mark.sequence, true
		}
	}
	if !b.keyed || b.tx != 0 {
		return
	}
	for _, m := range b.messages {
		if m.Duplicate != (DuplicateKey{}) {
			h.keep(m.Duplicate)
		}
	}
}
