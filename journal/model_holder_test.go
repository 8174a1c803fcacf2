package journal_test

import (
	"fmt"
	"maps"
	"slices"

	"github.com/troupemq/troupe/journal"
)

// A modelHolder keeps, lets go, refers and responds, each in its own time.
type modelHolder struct {
	m      *model
	number journal.Holder
	// needs is its state in memory, and durable what a crash takes it back to.
	needs, durable  map[journal.ID]bool
	floor, lastHeld journal.ID // for replay, as of the last Synced; 0 for none

	mail          []any
	nudged, asked bool
	dismissed     bool // and that is Synced
	forgetful     bool // it keeps nothing any more
}

// addressed is a holder's message, in sequence with all others.
type addressed struct {
	to      *modelHolder
	message any
}

func (m *model) newHolder() *modelHolder {
	m.number++
	return &modelHolder{m: m, number: m.number, needs: map[journal.ID]bool{}, durable: map[journal.ID]bool{}}
}

// replace dismisses a holder, and enrols another.
func (m *model) replace(i int) {
	old := m.holders[i]
	clear(old.needs)
	m.holders[i] = m.newHolder()
	m.post(journal.Enrol{Holder: m.holders[i].number, To: m.holders[i]})
	m.submit(&posted{Append: &journal.Append{Dismiss: old.number}, holder: old})
}

func (h *modelHolder) present() bool { return slices.Contains(h.m.holders[:], h) }

func (h *modelHolder) Post(message any) { h.m.Post(addressed{h, message}) }

func (h *modelHolder) restart() journal.Hold {
	h.needs, h.mail, h.nudged, h.asked = maps.Clone(h.durable), nil, false, false
	if h.floor != 0 {
		h.lastHeld = h.m.nextID() - 1
	}
	return journal.Hold{Holder: h.number, ReplayFrom: h.floor, Keep: len(h.needs) > 0}
}

func (h *modelHolder) gain(id journal.ID) {
	if h.present() && !h.forgetful {
		h.needs[id], h.durable[id] = true, true
	}
}

func (h *modelHolder) synced(p *posted, first journal.ID) {
	for id := first; id < first+journal.ID(len(p.Records)) && len(p.Holders)+len(p.Keepers) > 0; id++ {
		if h.gain(id); len(p.Holders) > 0 {
			if h.lastHeld = id; h.floor == 0 {
				h.floor = id
			}
		}
	}
	for _, id := range p.drops {
		if !h.needs[id] {
			delete(h.durable, id)
		}
	}
	for _, id := range p.Refers {
		p.heir.gain(id)
	}
	if p.Release.Holder != 0 && h.floor != 0 {
		if h.floor = max(h.floor, p.Release.Below); h.floor > h.lastHeld {
			h.floor = 0
		}
	}
	h.nudged = h.nudged && p.Release.Holder == 0
	h.asked = h.asked && p.Answer == nil
	h.dismissed = h.dismissed || p.Dismiss != 0
}

func (h *modelHolder) receive(message any) {
	nudge, isNudge := message.(journal.Nudge)
	if h.dismissed || isNudge && (h.nudged || nudge.Below != h.m.nextID()) || !isNudge && h.asked {
		h.m.t.Fatalf("holder %d got %T%+v out of turn", h.number, message, message)
	}
	h.nudged, h.asked, h.mail = h.nudged || isNudge, h.asked || !isNudge, append(h.mail, message)
}

func (h *modelHolder) ids() []journal.ID { return slices.Sorted(maps.Keys(h.needs)) }

// respond reports whether there was anything to respond to.
func (h *modelHolder) respond() bool {
	if len(h.mail) == 0 {
		return false
	}
	m, p := h.m, &posted{Append: &journal.Append{}, holder: h}
	switch message := h.mail[0].(type) {
	case journal.Nudge:
		if !h.forgetful && m.chance(2) {
			p.Records, p.Keepers = []journal.Record{{m.someBytes()}}, []journal.Holder{h.number}
		}
		m.serial++
		p.Mark = journal.Entry{Key: fmt.Sprint("mark", h.number%4), Value: payload(m.serial, 10)}
		p.Release = journal.Release{Holder: h.number, Below: message.Below}
	case journal.Survey:
		p.Answer = &journal.Answer{Holder: h.number, Number: message.Number, From: m.nextID() << m.random.IntN(2)}
		for _, id := range slices.Backward(h.ids()) {
			p.Answer.From = id
			if message.First <= id && id <= message.Last || m.chance(10) {
				p.Answer.Needed = append(p.Answer.Needed, m.extent(id))
			}
		}
	}
	h.mail, p.Lazy = h.mail[1:], m.chance(2)
	m.submit(p)
	return true
}

// extent is as rough as the contract allows.
func (m *model) extent(id journal.ID) journal.Extent {
	e := journal.Extent{First: id, Last: id, SizeBytes: int64(len(m.records[id-1].Data))}
	if m.chance(10) {
		e.Last, e.SizeBytes = id+journal.ID(m.random.IntN(5)), int64(m.random.IntN(2000))
	}
	return e
}

// letGo keeps about one in oneIn of its records.
func (h *modelHolder) letGo(oneIn int) {
	h.drop(slices.DeleteFunc(h.ids(), func(journal.ID) bool { return h.m.chance(oneIn) }), !h.m.chance(5))
}

func (h *modelHolder) drop(ids []journal.ID, hint bool) {
	p := &posted{Append: &journal.Append{Lazy: true}, holder: h, drops: ids}
	for _, id := range ids {
		if delete(h.needs, id); hint {
			p.Freed = append(p.Freed, h.m.extent(id))
		}
	}
	h.m.submit(p)
}

// bequeath hands a record over, and lets go of it at once.
func (h *modelHolder) bequeath(heir *modelHolder) {
	ids := h.ids()
	if len(ids) == 0 || heir == h {
		return
	}
	ids = ids[h.m.random.IntN(len(ids)):][:1]
	delete(h.needs, ids[0])
	a := &journal.Append{Keepers: []journal.Holder{heir.number}, Refers: ids, Growth: h.m.chance(2), Lazy: h.m.chance(2)}
	h.m.submit(&posted{Append: a, holder: h, drops: ids, heir: heir})
}

// forgetAll needs nothing from now on, and hints far too little.
func (h *modelHolder) forgetAll() {
	h.forgetful = true
	h.drop(h.ids(), false)
	h.m.submit(&posted{holder: h, Append: &journal.Append{
		Release: journal.Release{Holder: h.number, Below: h.m.nextID()}, Freed: []journal.Extent{{First: 1, Last: h.m.nextID()}},
	}})
}
