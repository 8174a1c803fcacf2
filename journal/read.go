package journal

import (
	"fmt"
	"slices"

	"github.com/troupemq/troupe/supervision"
)

// maxReads bounds the disk reads in flight, and so their buffers.
const maxReads = 4

// readState serves Reads in turn, one disk read at a time.
type readState struct {
	turns    supervision.FIFO[*reading]
	inFlight int
	free     []*excerpt
}

type reading struct {
	*Read
	records  [][]byte
	next     int // the first of IDs that no disk read covers
	inFlight int
}

func (a *journalActor) acceptRead(m *Read) {
	if !slices.IsSorted(m.IDs) {
		panic(fmt.Sprintf("journal: a Read of %d IDs that are out of order", len(m.IDs)))
	}
	a.reads.turns.Push(&reading{Read: m, records: make([][]byte, len(m.IDs))})
}

func (a *journalActor) serveReads() {
	for s := &a.reads; s.turns.Len() > 0 && s.inFlight < maxReads && !a.closing; {
		r := s.turns.Pop()
		for ; r.next < len(r.IDs); r.next++ {
			if id := r.IDs[r.next]; id < a.durable.id {
				if file := fileOf(a.archive, a.segments, id); file != nil {
					a.readSpan(r, file)
					break
				}
			}
		}
		if r.next < len(r.IDs) {
			s.turns.Push(r)
		}
		r.answerIfDone()
	}
}

func (r *reading) answerIfDone() {
	if r.next == len(r.IDs) && r.inFlight == 0 {
		r.To.Post(Fetched{Token: r.Token, Records: r.records})
	}
}

// wanted moves next on to the first ID that is at least from.
func (r *reading) wanted(from ID) ID {
	for ; r.next < len(r.IDs); r.next++ {
		if r.IDs[r.next] >= from {
			return r.IDs[r.next]
		}
	}
	return noID
}

func (a *journalActor) readSpan(r *reading, file *segment) {
	s, first, limit := &a.reads, r.next, file.end
	if limit.segment == a.durable.segment {
		limit = a.durable
	}
	c := file.cursor(limit)
	span := c.span(r.IDs[first], r.wanted)
	ids, records := r.IDs[first:r.next], r.records[first:r.next]

	if len(s.free) == 0 {
		s.free = append(s.free, &excerpt{disk: a.disk, salt: a.seal.manifest.salt})
	}
	e := s.free[len(s.free)-1]
	s.free = s.free[:len(s.free)-1]
	s.inFlight++
	r.inFlight++
	file.readers++
	a.start(e.aim(file, span), func(err error) {
		a.must(err)
		a.must(e.pick(ids, records))
		s.inFlight--
		r.inFlight--
		file.readers--
		s.free = append(s.free, e)
		r.answerIfDone()
	})
}
