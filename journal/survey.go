package journal

import "slices"

const (
	// maxAsked bounds the Surveys that are outstanding.
	maxAsked = 64
	// maxSurveyFiles is how many neighbours share a survey, so that surveys keep
	// up with a stream even when an Answer waits long behind other Appends.
	maxSurveyFiles = 4
	// surveysPerTurn bounds those that end at once, with nobody to ask.
	surveysPerTurn = 16
)

// surveyState finds out which records of a few archive files are needed. One
// survey runs at a time; upkeep.go says when, and what comes of it.
type surveyState struct {
	number      uint64
	files       []*segment // neighbours; empty between surveys
	first, last ID
	toAsk       []*hold
	asked       int // and not yet answered
	unweighed   int // answers
}

// asking is one holder's part in that.
type asking struct {
	asked bool
	// givenSince bounds its Answer's From: the first record that it was given
	// since it was asked, or 0 after Refers.
	givenSince ID
	// missed says that a survey had to do without it, as it had not enrolled.
	missed bool
}

func (a *journalActor) advanceSurveys() {
	s := &a.survey
	for range surveysPerTurn {
		if a.closing || a.due.frozen || len(s.files) == 0 && !a.beginSurvey() {
			return
		}
		if a.ask(); s.asked > 0 {
			return
		}
		a.notePendingRefers()
		for _, file := range s.files {
			a.conclude(file)
		}
		s.files = nil
		a.resumeDeferred()
	}
	a.ctx.Self().Post(&alarm{})
}

func (a *journalActor) beginSurvey() bool {
	s := &a.survey
	if s.files = slices.Clone(a.dueFiles()); len(s.files) == 0 {
		return false
	}
	s.number++
	s.first, s.last, s.unweighed = s.files[0].start.id, s.files[len(s.files)-1].end.id-1, 0
	for _, file := range s.files {
		file.stage, file.scheduled, file.deferred = surveying, false, false
		file.needed, file.claimedBytes, file.freedBytes = nil, 0, 0
	}
	for _, h := range a.holds.all {
		if s.concerns(h) {
			s.toAsk = append(s.toAsk, h)
		}
	}
	return true
}

func (s *surveyState) concerns(h *hold) bool { return h.last >= s.first && h.from <= s.last }

func (a *journalActor) ask() {
	s := &a.survey
	if s.unweighed >= maxAsked && len(s.toAsk) > 0 {
		s.unweighed = 0
		dense := true
		for _, file := range s.files { // Weighing also merges, which bounds the memory.
			dense = !file.sparse(file.weigh()) && dense
		}
		if dense {
			s.toAsk = nil
			s.need(Extent{First: s.first, Last: s.last})
		}
	}
	for ; len(s.toAsk) > 0 && s.asked < maxAsked; s.toAsk = s.toAsk[1:] {
		switch h := s.toAsk[0]; {
		case !s.concerns(h):
		case h.to == nil:
			h.missed = true
			s.need(Extent{First: h.from, Last: h.last})
		default:
			h.asked, h.givenSince = true, noID
			s.asked++
			h.to.Post(Survey{Number: s.number, First: s.first, Last: s.last})
		}
	}
	if len(s.toAsk) == 0 {
		s.toAsk = nil
	}
}

func (s *surveyState) need(e Extent) {
	for _, file := range s.files {
		if part, ok := file.share(e); ok {
			file.needed = append(file.needed, part)
			file.claimedBytes += part.SizeBytes
		}
	}
}

func (a *journalActor) takeAnswer(m *Answer) {
	s, h := &a.survey, a.holds.byHolder[m.Holder]
	if h == nil || !h.asked || m.Number != s.number {
		return
	}
	a.endAsking(h)
	for _, e := range m.Needed {
		s.need(e)
	}
	from := min(m.From, h.givenSince)
	if from <= h.from {
		return
	}
	// The files that it has left behind are worth a look, even if no hint says so.
	for _, file := range overlapping(a.archive, h.from, min(from-1, h.last)) {
		if file.stage != surveying && file.end.id <= from {
			a.schedule(file, a.soon())
		}
	}
	if h.from = from; from > h.last {
		h.from, h.last = 0, 0
	}
}

func (a *journalActor) endAsking(h *hold) {
	if h.asked {
		h.asked = false
		a.survey.asked--
		a.survey.unweighed++
	}
}

// noteRefers adds to what surveys have found: the new holder may have answered
// already, and the old one may answer without them.
func (a *journalActor) noteRefers(ids []ID) {
	for _, id := range ids {
		for _, file := range overlapping(a.archive, id, id) {
			if file.stage == surveying || file.stage == queued {
				file.needed = append(file.needed, Extent{First: id, Last: id})
			}
		}
	}
}

// notePendingRefers covers Appends that an Answer has passed while they wait for room.
func (a *journalActor) notePendingRefers() {
	for r := range a.pendingRefers() {
		a.noteRefers(r.append.Refers)
	}
}
