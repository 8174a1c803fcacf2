package journal

import (
	"sort"

	"github.com/troupemq/troupe/supervision"
)

// holdState is what each holder needs, as of the last Append confirmed.
type holdState struct {
	byHolder map[Holder]*hold
	all      []*hold // in an order that depends only on the messages received
}

type hold struct {
	to    supervision.Recipient // nil until it enrols
	index int                   // in all

	// It needs the window replayed from floor on, if that is pinned. Later
	// segments need no pin, since only the oldest ever leaves.
	floor, lastHeld ID
	pin             pin

	// It needs nothing kept outside [from, last], and nothing at all if last is 0.
	from, last ID

	nudging
	asking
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

// segmentOf finds the segment of a record in the window, or the oldest if it lies before.
func (a *journalActor) segmentOf(id ID) *segment {
	after := sort.Search(len(a.segments), func(i int) bool { return a.segments[i].start.id > id })
	return a.segments[max(after-1, 0)]
}

func (s *holdState) introduce(holder Holder) *hold {
	h := s.byHolder[holder]
	if h == nil {
		h = &hold{index: len(s.all)}
		s.byHolder[holder], s.all = h, append(s.all, h)
	}
	return h
}

func (a *journalActor) restoreHold(n Hold) {
	if n.Holder == 0 {
		return
	}
	h, last := a.holds.introduce(n.Holder), a.durable.id-1
	if n.ReplayFrom != 0 && n.ReplayFrom <= last {
		a.pinRecords(h, n.ReplayFrom, last)
		h.keep(n.ReplayFrom, last)
	}
	if n.Keep && last > 0 {
		h.keep(1, last)
	}
}

func (a *journalActor) enrol(m Enrol) {
	if m.Holder == 0 {
		return
	}
	h := a.holds.introduce(m.Holder)
	if h.to == nil {
		a.nudges.review = a.nudges.review || h.pin.segment != nil
		if h.missed {
			a.surveyRange(h.from, h.last, a.soon())
		}
	}
	h.to = m.To
}

func (h *hold) keep(first, last ID) {
	if h.last == 0 || first < h.from {
		h.from = first
	}
	h.last = max(h.last, last)
}

func (a *journalActor) pinRecords(h *hold, first, last ID) {
	h.lastHeld = max(h.lastHeld, last)
	if h.pin.segment == nil || first < h.floor {
		h.floor = first
		h.pin.moveTo(a.segmentOf(first))
	}
}

// takeEffect applies what a confirmed Append says about holders.
func (a *journalActor) takeEffect(r *request) {
	m := r.append
	a.chargeNudge(r)
	for _, holder := range m.Holders {
		if h := a.give(holder, r); h != nil && len(m.Records) > 0 {
			a.pinRecords(h, r.first, r.first+ID(len(m.Records))-1)
		}
	}
	for _, holder := range m.Keepers {
		a.give(holder, r)
	}
	a.noteRefers(m.Refers)
	if m.Release.Holder != 0 {
		a.release(m.Release)
	}
	if m.Answer != nil {
		a.takeAnswer(m.Answer)
	}
	if m.Dismiss != 0 {
		a.dismiss(m.Dismiss)
	}
	for _, e := range m.Freed {
		a.takeHint(e)
	}
}

// give widens a holder's range to the records and Refers of r. It returns nil for a stranger.
func (a *journalActor) give(holder Holder, r *request) *hold {
	h := a.holds.byHolder[holder]
	if h == nil {
		return nil
	}
	if count := ID(len(r.append.Records)); count > 0 {
		h.keep(r.first, r.first+count-1)
		h.givenSince = min(h.givenSince, r.first)
	}
	for _, id := range r.append.Refers {
		h.keep(id, id)
		h.givenSince = 0
	}
	return h
}

func (a *journalActor) release(r Release) {
	h := a.holds.byHolder[r.Holder]
	if h == nil {
		return
	}
	h.nudged = false
	switch {
	case h.pin.segment == nil || r.Below <= h.floor:
	case r.Below > h.lastHeld:
		h.pin.moveTo(nil)
	default:
		h.floor = r.Below
		h.pin.moveTo(a.segmentOf(h.floor))
	}
}

func (a *journalActor) dismiss(holder Holder) {
	s := &a.holds
	h := s.byHolder[holder]
	if h == nil {
		return
	}
	h.pin.moveTo(nil)
	a.endAsking(h)
	a.surveyRange(h.from, h.last, a.soon())
	h.from, h.last = 0, 0 // A survey may still have it on its list.

	last := len(s.all) - 1
	s.all[h.index], s.all[last].index = s.all[last], h.index
	s.all[last], s.all = nil, s.all[:last]
	delete(s.byHolder, holder)
}
