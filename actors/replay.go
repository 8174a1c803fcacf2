package actors

import (
	"bytes"
	"fmt"

	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/paging"
)

// A Replay folds the journal's records into what each queue holds. The broker
// starts from one, and a queue that has failed rebuilds itself with one.
// The zero value is ready.
type Replay struct {
	queues map[journal.Holder]*replayedQueue
	parts  map[uint64]*parts

	// For a rebuild: the one queue of interest, and the messages that are in
	// memory already, perhaps shared with other queues.
	only  journal.Holder
	known map[uint64]*Message

	scratch storedMessage
	address string // the last one seen, so that messages share it
}

type replayedQueue struct {
	// A message whose parts are missing has a nil msg. Usually they were
	// reclaimed and its ack follows; otherwise salvage could not save them.
	live   paging.Index[entry] // by id
	lastID uint64
}

type parts struct {
	first  journal.ID
	pieces [][]byte
	size   uint64
}

// Visit takes the next record. It keeps no reference to data.
func (p *Replay) Visit(id journal.ID, data []byte) error {
	r := reader{rest: data}
	switch kind := r.byte(); kind {
	case messageRecord:
		if p.scratch.decode(&r); r.err == nil {
			p.addMessage(id, &p.scratch)
		}
	case partRecord:
		if key, offset := r.number(), r.number(); r.err == nil {
			p.addPart(id, key, offset, r.rest)
		}
	case ackRecord, claimRecord:
		p.applyIDs(kind, &r)
	default:
		r.fail(fmt.Errorf("it is of the unknown kind %d", kind))
	}
	if r.err != nil {
		return fmt.Errorf("journal record %d cannot be read: %w", id, r.err)
	}
	return nil
}

func (p *Replay) addPart(id journal.ID, key, offset uint64, data []byte) {
	if p.parts == nil {
		p.parts = map[uint64]*parts{}
	}
	if offset == 0 {
		p.parts[key] = &parts{first: id}
	}
	if body := p.parts[key]; body != nil && body.size == offset {
		body.pieces = append(body.pieces, bytes.Clone(data))
		body.size += uint64(len(data))
	}
}

func (p *Replay) addMessage(id journal.ID, s *storedMessage) {
	if q := p.queues[s.from.queue]; q != nil {
		q.live.Remove(s.from.id)
	}
	e, whole := entry{id: uint64(id)}, true
	var pieces [][]byte
	if s.flags&flagHasParts != 0 {
		body := p.parts[s.partsKey]
		delete(p.parts, s.partsKey)
		if whole = body != nil && body.size == s.partsSize; whole {
			pieces, e.span = body.pieces, uint32(id-body.first)
		}
	}
	for _, holder := range s.queues {
		if p.only != 0 && holder != p.only {
			continue
		}
		if e.msg == nil && whole {
			e.msg = p.message(e.id, s, pieces)
		}
		if q := p.queue(holder); q.lastID < e.id {
			q.add(e)
		}
	}
}

// add keeps it true that a queue's oldest message needs its oldest record:
// messages that lie among e's parts take on its reach.
func (q *replayedQueue) add(e entry) {
	first := e.id - uint64(e.span)
	for id, other := q.live.Seek(first); other != nil; id, other = q.live.Seek(id + 1) {
		other.span = max(other.span, uint32(id-first))
	}
	q.live.Add(e.id, e)
	q.lastID = e.id
}

func (p *Replay) message(id uint64, s *storedMessage, pieces [][]byte) *Message {
	if m := p.known[id]; m != nil {
		return m
	}
	if p.address != string(s.address) {
		p.address = string(s.address)
	}
	data := make([]byte, 0, len(s.head)+int(s.partsSize)+len(s.tail))
	data = append(data, s.head...)
	for _, piece := range pieces {
		data = append(data, piece...)
	}
	data = append(data, s.tail...)
	m := &Message{
		Head: data[:len(s.head):len(s.head)], Body: data[len(s.head):], Format: s.format, Durable: true,
		Address: p.address, Topic: s.flags&flagTopic != 0, TimeMillis: s.timeMillis, Urgency: s.urgency,
	}
	if s.rules != (Rules{}) {
		m.Rules = new(s.rules)
	}
	return m
}

func (p *Replay) applyIDs(kind byte, r *reader) {
	q := p.queues[journal.Holder(r.number())]
	var end uint64
	for len(r.rest) > 0 && q != nil {
		first := end + r.number()
		end = first + r.number()
		for id, e := q.live.Seek(first); e != nil && id < end; id, e = q.live.Seek(id + 1) {
			if e.claimed = true; kind == ackRecord {
				q.live.Remove(id)
			}
		}
	}
}

func (p *Replay) queue(id journal.Holder) *replayedQueue {
	q := p.queues[id]
	if q == nil {
		if p.queues == nil {
			p.queues = map[journal.Holder]*replayedQueue{}
		}
		q = &replayedQueue{}
		p.queues[id] = q
	}
	return q
}
