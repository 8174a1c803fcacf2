package journal

// nudgeState keeps the window short, by asking holders to let go of its oldest segments.
type nudgeState struct {
	review  bool   // there may be someone to nudge
	idle    bool   // and writing has stopped
	segment uint64 // the durable one at the last review
	charged uint64 // tells the last batch whose padding a holder was charged for
}

// nudging is one holder's part in that.
type nudging struct {
	nudged bool // and it has not released since
	// As of its last Nudge, and what it wrote in response.
	nudgedSegment uint64
	nudgedFloor   ID
	costBytes     int64
}

// payoff is how many times its cost a move of the window has to gain. Anything
// above one keeps what is written for a move from bringing about the next.
func (a *journalActor) payoff() int64 {
	if a.short() {
		return 2
	}
	return 4
}

func (a *journalActor) nudge() {
	n := &a.nudges
	if a.closing || !n.review && n.segment == a.durable.segment {
		return
	}
	idle := n.idle
	n.review, n.idle, n.segment = false, false, a.durable.segment
	stay := a.durable.segment // the first segment that may remain
	if !a.short() {
		stay--
	}
	if a.segments[0].start.segment >= stay {
		return
	}

	var due []*hold
	var costBytes, gainBytes int64
	oldest := stay
	for _, h := range a.holds.all {
		if h.to == nil || h.nudged || h.pin.segment == nil || h.pin.segment.start.segment >= stay {
			continue
		}
		// One that released too little is asked again only when something has changed.
		if h.nudgedSegment < n.segment || idle && h.floor > h.nudgedFloor {
			due, costBytes, oldest = append(due, h), costBytes+h.costBytes, min(oldest, h.pin.segment.start.segment)
		}
	}
	for _, s := range a.segments {
		if oldest <= s.start.segment && s.start.segment < stay {
			gainBytes += s.usedBytes()
		}
	}
	if gainBytes < a.payoff()*costBytes {
		return
	}
	var message any = Nudge{Below: a.unconfirmedID()}
	for _, h := range due {
		h.nudging = nudging{nudged: true, nudgedSegment: n.segment, nudgedFloor: h.floor}
		h.to.Post(message)
	}
}

// chargeNudge counts an Append toward the cost of a Nudge, if it looks like the response.
func (a *journalActor) chargeNudge(r *request) {
	m := r.append
	holder := m.Release.Holder
	switch {
	case holder != 0 || m.Mark.Key == "":
	case len(m.Keepers) > 0:
		holder = m.Keepers[0]
	case len(m.Holders) > 0:
		holder = m.Holders[0]
	}
	if holder == 0 || r.sizeBytes == 0 {
		return
	}
	if h := a.holds.byHolder[holder]; h != nil && h.nudged {
		h.costBytes += r.sizeBytes
		if a.nudges.charged != r.needs {
			h.costBytes, a.nudges.charged = h.costBytes+BlockBytes, r.needs
		}
	}
}
