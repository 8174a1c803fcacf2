package journal

import "sort"

// A Hold says that Holder needs every record from First on, and that Last is
// the last one appended for it.
type Hold struct {
	Holder      Holder
	First, Last ID
}

// A hold pins the segment of its floor. Later ones need no pin, since only the
// oldest is ever reclaimed.
type hold struct {
	floor, last ID
	pin         pin
}

// A pin counts toward one segment's pins, or none.
type pin struct{ segment *segment }

func (p *pin) moveTo(s *segment) {
	if p.segment != nil {
		p.segment.pins--
	}
	if p.segment = s; s != nil {
		s.pins++
	}
}

// segmentOf finds the segment of a record, or the oldest if it is reclaimed.
func (a *journalActor) segmentOf(id ID) *segment {
	after := sort.Search(len(a.segments), func(i int) bool { return a.segments[i].start.id > id })
	return a.segments[max(after-1, 0)]
}

func (a *journalActor) hold(n Hold) {
	if n.Holder == 0 || n.First > n.Last {
		return
	}
	h := a.holds[n.Holder]
	if h == nil {
		h = &hold{}
		a.holds[n.Holder] = h
	}
	h.last = max(h.last, n.Last)
	if h.pin.segment == nil || n.First < h.floor {
		h.floor = n.First
		h.pin.moveTo(a.segmentOf(h.floor))
	}
}

func (a *journalActor) release(r Release) {
	switch h := a.holds[r.Holder]; {
	case h == nil || r.Below <= h.floor:
	case r.Below > h.last:
		h.pin.moveTo(nil)
		delete(a.holds, r.Holder)
	default:
		h.floor = r.Below
		h.pin.moveTo(a.segmentOf(h.floor))
	}
}
