package play

import (
	"fmt"
	"slices"
	"strings"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/paging"
	"github.com/troupemq/troupe/supervision"
)

// injected is in every panic that the simulator causes.
const injected = "simulated panic"

// A trap makes an actor panic.
type trap struct {
	kind, name string // an empty name is any
	skip       int    // points to let pass first
	times      int
}

// Observe implements [supervision.Observer].
func (n *node) Observe(ref *supervision.Ref, point supervision.Point, subject any) {
	b := n.broker
	if point == supervision.Receiving {
		if b.trace != nil {
			n.noteReceipt(ref, subject)
		}
		if b.isMember() {
			b.cluster.observe(b, ref, subject)
		}
		switch subject.(type) {
		case paging.Spend, paging.Free:
			b.inquire()
		}
		return
	}
	m, _ := subject.(*actors.Message)
	if m != nil && b.poisoned && ref.Kind() == "queue" && ref.Name() != actors.DeadLetterQueue {
		if _, poison := identify(m); poison {
			n.panicIn(ref, m)
		}
	}
	for i, t := range b.traps {
		if t.kind != ref.Kind() || t.name != "" && t.name != ref.Name() {
			continue
		}
		// Chance must not strike the dead letter queue with a message in hand, which it would withhold.
		if t.skip--; t.skip < 0 && (m == nil || ref.Name() != actors.DeadLetterQueue) {
			if t.times--; t.times == 0 {
				b.traps = slices.Delete(b.traps, i, i+1)
			}
			b.sprung++
			n.panicIn(ref, m)
		}
	}
}

// inquire has the budget's count checked, once that has taken in what it is being told.
func (b *broker) inquire() {
	if b.inquiring || b.assembly == nil {
		return
	}
	b.inquiring = true
	b.assembly.Actors.Inquire(b.whileItServes(func(answer any) {
		usage := answer.(paging.Usage)
		b.inquiring = false
		b.ledger.Uses(usage.CreditBytes, usage.StoredBytes)
	}))
}

func (n *node) panicIn(ref *supervision.Ref, m *actors.Message) {
	b := n.broker
	b.panics++
	b.fault("actor-panic", n.name+" "+ref.String())
	b.ledger.Panicked()
	if m != nil && ref.Kind() == "queue" {
		id, _ := identify(m)
		b.ledger.Suspect(id)
	}
	panic(injected)
}

func (n *node) noteReceipt(ref *supervision.Ref, message any) {
	if _, own := message.(paging.Inquiry); own {
		return
	}
	what := fmt.Sprintf("%T", message)
	note := Note{Kind: ActorNote, Who: n.name + " " + ref.String(), What: "gets " + what[strings.LastIndexByte(what, '.')+1:]}
	if down, ok := message.(supervision.Down); ok {
		note.What += " of " + down.Ref.String()
	}
	for _, m := range actors.Carried(message) {
		id, _ := identify(m)
		note.Messages = append(note.Messages, id)
	}
	n.emit(note)
}
