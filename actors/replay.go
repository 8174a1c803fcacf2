package actors

import (
	"fmt"
	"sort"

	"github.com/troupemq/troupe/journal"
)

// visit folds the next record of the window into the stores. It keeps no reference to data.
func (r *recovery) visit(id journal.ID, data []byte) error {
	in := reader{rest: data}
	var err error
	switch kind := in.byte(); kind {
	case messageRecord:
		err = r.replayMessage(id, data)
	case ackRecord, claimRecord:
		err = r.replayIDs(id, kind, &in)
	case partRecord, pageRecord, rootRecord:
	default:
		err = fmt.Errorf("it is of the unknown kind %d", kind)
	}
	if err != nil {
		return fmt.Errorf("journal record %d cannot be read: %w", id, err)
	}
	return nil
}

// queueOf returns nil for a queue that was deleted.
func (r *recovery) queueOf(id journal.Holder) *replayedQueue {
	r.lastID = max(r.lastID, id)
	return r.replayed[id]
}

func (q *replayedQueue) needs(id journal.ID) {
	if q.replayFrom == 0 {
		q.replayFrom = id
	}
}

func (r *recovery) replayMessage(id journal.ID, data []byte) error {
	stored := &r.scratch
	r.scratchQueues = r.scratchQueues[:0]
	if err := stored.decode(data, &r.scratchQueues); err != nil {
		return err
	}
	if q := r.queueOf(stored.from.queue); q != nil && id >= q.covered {
		if err := r.apply(q, id, ackRecord, stored.from.id, stored.from.id+1); err != nil {
			return err
		}
	}
	var m *Message
	for _, holder := range r.scratchQueues {
		q := r.queueOf(holder)
		if q == nil && r.salvage != nil {
			q = r.redeclare(holder, stored)
		}
		if q == nil || uint64(id) <= q.store.lastID {
			continue
		}
		if m == nil {
			m = stored.message("")
		}
		from := q.store.sources[string(stored.address)]
		if from == nil {
			from = q.store.sourceOf(string(stored.address))
		}
		e := newEntry(m, uint64(id), id, from)
		q.store.revive(&e)
		q.store.add(&e)
		q.needs(id)
	}
	return nil
}

func (r *recovery) replayIDs(id journal.ID, kind byte, in *reader) error {
	q := r.queueOf(journal.Holder(in.number()))
	if q == nil || id < q.covered {
		return in.err
	}
	for end := uint64(0); len(in.rest) > 0; {
		first := end + in.number()
		end = first + in.number()
		if err := r.apply(q, id, kind, first, end); err != nil {
			return err
		}
	}
	return in.err
}

// apply acks or claims the messages with ids from first up to end, as record says.
func (r *recovery) apply(q *replayedQueue, record journal.ID, kind byte, first, end uint64) error {
	s := &q.store
	q.needs(record)
	for _, p := range s.pages[s.searchID(first):] {
		if err := r.loadNow(s, p); err != nil {
			return err
		}
		i := sort.Search(len(p.entries), func(i int) bool { return p.entries[i].id >= first })
		for ; i < len(p.entries) && p.entries[i].id < end; i++ {
			switch e := &p.entries[i]; {
			case e.state == gone:
			case kind == ackRecord:
				s.remove(e)
			default:
				e.claimed, e.failures = true, 1
				s.set(e, e.state)
			}
		}
		if p.lastID+1 >= end {
			break
		}
	}
	s.tidy()
	s.freed = s.freed[:0] // The journal surveys everything after a restart.
	return nil
}
