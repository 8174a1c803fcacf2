package actors

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/paging"
)

// loader is the part of a store that reads what its chores have found missing.
//
// It first gets an allowance from the budget, and then reads what the chores
// want in that turn. One allowance is good for a few reads in a row, during
// which nothing that they use leaves memory. That is enough for the first chore
// to get the two pages and the message that any one step needs.
type loader struct {
	wants []want // this turn's, most pressing first

	asking, reading bool
	request         *paging.Request // to be posted once the budget has heard what is free
	readsLeft       int
	allowanceBytes  int64
	whole           bool // the allowance is as much as can be asked for
	// Since it was last idle: the largest page, and the last message, that an allowance was too small for.
	pageBytes, messageBytes int64
	// spentBytes is allowance used or given back that the budget has yet to hear of.
	spentBytes int64
}

const readsPerAllowance = 3

// A want is a page, or else the message of the entry at place.
type want struct {
	page      *page
	place     uint64
	record    journal.ID
	costBytes int64
}

// A load is the token of a read: what it is for, in the order of its records.
type load []want

func (l *loader) hasAllowance() bool { return l.readsLeft > 0 || l.reading }

// listening reports whether there is any point in wanting more than one thing in this turn.
func (l *loader) listening() bool { return !l.asking && !l.reading }

// use reports whether p is in memory, and otherwise wants it.
func (s *store) use(p *page) bool {
	if !p.resident && p.used != s.turn {
		s.wants = append(s.wants, want{page: p, record: p.image, costBytes: p.costBytes})
	}
	p.used = s.turn
	return p.resident
}

// unwant takes back all but the first count of this turn's wants.
func (s *store) unwant(count int) {
	for _, w := range s.wants[count:] {
		w.page.used = 0
	}
	s.wants = s.wants[:count]
}

// useBody reports whether e's message is in memory, and otherwise wants it.
func (s *store) useBody(e *entry) bool {
	if e.msg == nil {
		s.wants = append(s.wants, want{place: e.place, record: e.record, costBytes: e.bodyBytes()})
	}
	return e.msg != nil
}

// wantPages reads ahead for a walk that has stopped at place for want of its page.
func (s *store) wantPages(place uint64, worth func(*page) bool) {
	if p := s.pageOf(place); p == nil || p.resident || !s.listening() {
		return
	}
	roomBytes := s.sizes.idlePagesBytes / 4
	for _, p := range s.pages[s.search(place):] {
		if p.held.messages == 0 || !worth(p) {
			continue
		}
		if roomBytes -= p.costBytes; roomBytes < 0 {
			return
		}
		s.use(p)
	}
}

// wantBodies reads ahead, from place to last, for a chore that needs the messages that pick chooses.
func (s *store) wantBodies(place, last uint64, worth func(*page) bool, pick func(*entry) bool) {
	if !s.listening() {
		return
	}
	roomBytes := s.sizes.readAheadBytes / 2
	s.walk(&place, last, worth, func(e *entry) bool {
		if roomBytes -= entryBytes; pick(e) {
			s.useBody(e)
			roomBytes -= e.bodyBytes()
		}
		return roomBytes > 0
	})
}

func (s *store) onGrant(grant paging.Grant) {
	s.asking, s.allowanceBytes, s.readsLeft = false, grant.Bytes, readsPerAllowance
	s.whole = grant.Bytes >= s.sizes.readShareBytes
}

// load ends a turn by acting on what was wanted in it.
func (s *store) load(out *outbox) {
	wants := slices.DeleteFunc(s.wants, func(w want) bool { return w.page != nil && w.page.dropped })
	s.wants = s.wants[:0]
	defer clear(wants)
	switch {
	case !s.listening():
		return
	case len(wants) > 0 && s.readsLeft > 0 && (wants[0].costBytes <= s.allowanceBytes || s.whole):
		s.read(wants, out)
		return
	}
	s.spentBytes += s.allowanceBytes
	s.allowanceBytes, s.readsLeft = 0, 0
	if len(wants) == 0 {
		s.wants, s.pageBytes, s.messageBytes = nil, 0, 0
		return
	}
	// A page closes only once it is past its size.
	if s.pageBytes = max(s.pageBytes, s.sizes.pageBytes); wants[0].page == nil {
		s.messageBytes = wants[0].costBytes
	} else {
		s.pageBytes = max(s.pageBytes, wants[0].costBytes)
	}
	var allBytes int64
	for _, w := range wants {
		allBytes += w.costBytes
	}
	s.asking = true
	s.request = &paging.Request{
		Account: s.account, Reading: true,
		NeedBytes: min(2*s.pageBytes+s.messageBytes, s.sizes.readShareBytes), ExtraBytes: min(allBytes, s.sizes.readAheadBytes),
	}
}

func (s *store) read(wants []want, out *outbox) {
	count, roomBytes := 1, s.allowanceBytes-wants[0].costBytes
	if wants[0].page != nil { // Reading ahead must leave room for the rest of the step.
		roomBytes -= s.pageBytes + s.messageBytes
	}
	for ; count < len(wants) && wants[count].costBytes <= roomBytes; count++ {
		roomBytes -= wants[count].costBytes
	}
	l := load(slices.Clone(wants[:count]))
	slices.SortFunc(l, func(a, b want) int { return cmp.Compare(a.record, b.record) })
	l = slices.CompactFunc(l, func(a, b want) bool { return a.record == b.record })
	ids := make([]journal.ID, len(l))
	for i, w := range l {
		ids[i] = w.record
	}
	s.reading = true
	s.readsLeft--
	out.post(s.journal, &journal.Read{IDs: ids, To: s.info.ref, Token: l})
}

var errAbsent = errors.New("the journal does not have it")

func (s *store) onFetched(f journal.Fetched) error {
	s.reading, s.grew = false, true
	before := s.cachedBytes
	for i, w := range f.Token.(load) {
		var err error
		if w.page == nil {
			err = s.loadBody(w.place, f.Records[i])
		} else if w.page.held.messages > 0 {
			err = s.loadPage(w.page, f.Records[i])
		}
		if err != nil {
			return fmt.Errorf("queue %q cannot use record %d: %w", s.info.ref.Name(), w.record, err)
		}
	}
	usedBytes := min(s.cachedBytes-before, s.allowanceBytes)
	s.allowanceBytes -= usedBytes
	s.spentBytes += usedBytes
	return nil
}

func (s *store) loadBody(place uint64, data []byte) error {
	p := s.pageOf(place)
	if p == nil || !p.resident {
		return nil
	}
	i := p.search(place)
	if i == len(p.entries) || p.entries[i].place != place || p.entries[i].state == gone || p.entries[i].msg != nil {
		return nil
	}
	if data == nil {
		return errAbsent
	}
	e := &p.entries[i]
	var stored storedMessage
	if err := stored.decode(data, nil); err != nil {
		return err
	}
	e.msg = stored.message(e.source.address)
	p.bodies++
	s.cachedBytes += e.bodyBytes()
	s.freedBytes -= hold(e.msg, 1) - entryBytes
	return nil
}

// loadPage brings the states in an image up to date. It does so in the same way
// each time, so the page stays clean.
func (s *store) loadPage(p *page, data []byte) error {
	if data == nil {
		return errAbsent
	}
	entries, err := decodeImage(make([]entry, 0, p.held.messages), data, s.sourceOf)
	if err != nil {
		return err
	}
	if p.stamp == 0 {
		entries = slices.DeleteFunc(entries, func(e entry) bool { return !e.durable() })
	}
	for i := range entries {
		e := &entries[i]
		if (p.stamp == 0 || p.stamp != s.incarnation) && e.taken() {
			e.untake(p.stamp != 0)
		}
		if p.stamp == 0 {
			s.revive(e)
		}
		s.admitEntry(p, e)
	}
	if len(p.entries) > 0 {
		entries = append(entries, p.entries...)
		slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.place, b.place) })
	}
	if int64(len(entries)) != p.held.messages {
		return fmt.Errorf("it has %d entries, and should have %d", len(entries), p.held.messages)
	}
	p.entries, p.resident, s.inMemory = entries, true, append(s.inMemory, p)
	s.summarize(p)
	return nil
}

// revive leaves an entry with what a restart keeps of it.
func (s *store) revive(e *entry) {
	e.claimed = e.claimed || e.inTurn() && e.id <= s.markedThrough
	if e.state == leaving && Reason(e.until) == ReasonCrashed { // It gets another chance, lest it have nowhere to go.
		e.state, e.until = ready, 0
	}
	if e.strikes = 0; e.claimed {
		e.mark()
	}
	if e.extra != nil {
		e.extra.order = 0
	}
}
