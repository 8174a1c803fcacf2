package check

import (
	"encoding/base64"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"time"
)

// A Dialect is what a protocol does to the messages that it carries. The zero value leaves them whole.
type Dialect struct {
	// Textual has every property as text, and none that is null.
	Textual bool
	// Untimed does not tell a time to live or a delay as it was given.
	Untimed bool
}

// TextOf is a property as a textual protocol has it.
func TextOf(value any) string {
	switch v := value.(type) {
	case []byte:
		return base64.StdEncoding.EncodeToString(v)
	case float32:
		return strconv.FormatFloat(float64(v), 'f', -1, 32)
	}
	return fmt.Sprint(value)
}

func (d *Delivery) hasPropertiesOf(m *Message) bool {
	if !d.Textual && !m.Textual {
		return reflect.DeepEqual(d.Properties, m.Properties)
	}
	texts := map[string]any{}
	for name, value := range m.Properties { // Any order: it fills a map.
		if value != nil {
			texts[name] = TextOf(value)
		}
	}
	return reflect.DeepEqual(d.Properties, texts)
}

func (d *Delivery) hasRulesOf(m *Message) bool {
	return d.Rules == m.Rules || (d.Untimed || m.Untimed) && d.Priority == m.Priority
}

// SlowToNotice notes a client whose silence the broker puts up with for up to 75 s.
func (l *Ledger) SlowToNotice() { l.noticePeriod = 80 * time.Second }

// WaitsOnOthers notes that the link's answers may be held up by those of its connection's other links.
func (p *Producer) WaitsOnOthers() { p.paced = true }

// FailsOnClose notes that even a close in good order counts against the messages that the link held.
func (c *Consumer) FailsOnClose() { c.failsOnClose = true }

// Presettles notes that a message is consumed as it is sent to the link, and so may be lost with that.
func (c *Consumer) Presettles(hasWindow bool) {
	l := c.ledger
	if c.presettles, c.queue.everPresettled = true, true; !hasWindow {
		c.prefetch = amount{messages: math.MaxInt32}
	}
	for _, m := range l.sent {
		for _, held := range m.copies {
			if held.queue == c.queue {
				l.unhold(held)
			}
		}
	}
}

// A leak is a presettled link that has ended, and may take messages with it until the broker knows.
type leak struct {
	Purge
	until time.Duration
}

func (l *Ledger) leak(q *queue, closed bool) {
	k := &leak{Purge{ledger: l, queue: q}, l.Now()}
	if !closed {
		k.until += l.noticePeriod
	}
	l.leaks = append(l.leaks, k)
	for _, m := range l.sent {
		k.excuse(m)
	}
}

// Releasing notes that the delivery is about to be given back, as if it had not been seen.
func (s *Sighting) Releasing() {
	s.settled, s.released = true, true
	s.consumer.Withdrew()
}

// Shunning notes that the failure which follows asks never to have the message on this link again.
func (s *Sighting) Shunning() { s.shuns = true }

// mayHaveTwins reports whether q can hold m more than once, under different ids.
func (l *Ledger) mayHaveTwins(m *Message, deadLetter bool) bool {
	return l.mayRepeat(m) || deadLetter && (l.sourcesOf(m) > 1 || m.TTL > 0)
}

// blur gives up on m's copies in q, since a delivery with no id could be any of them.
func (l *Ledger) blur(m *Message, q *queue, deadLetter bool) *messageCopy {
	if !slices.Contains(m.blurredIn, q) {
		m.blurredIn = append(m.blurredIn, q)
	}
	for _, c := range m.copies {
		if c.queue == q || deadLetter {
			l.excuse(c)
		}
	}
	return &messageCopy{message: m, queue: q, purged: never, died: never}
}

// RanDry judges a drain that has left credit unused, when so many messages in all had arrived on the link.
// It objects only where this consumer is the queue's only one, and no rule can hold a message back.
func (c *Consumer) RanDry(asked time.Duration, arrived int) {
	l, q, buffered := c.ledger, c.queue, arrived-len(c.seen)
	if c.run != l.run || c.filter != "" || q.consumers > 1 || q.everExclusive || l.panics > 0 || max(q.returning, l.returning) >= asked {
		return
	}
	if l.profiles != nil || l.changes != nil || q.members != nil || l.anyCard(q, func(c *card) bool { return c != nil && c.paused.ever(asked, never, is(true)) }) {
		return
	}
	if lost := q.opened - q.closed - 1; lost >= suspectLosses { // A suspect may bar the way.
		return
	}
	var waiting []*Message
	for _, m := range l.sent {
		for _, held := range m.copies {
			switch {
			case held.queue != q:
			case l.mayDie(held): // It may be held alone, and bar the way.
				return
			case held.owed && held.sightings == nil && m.confirmed < asked && m.TTL == 0 && m.Delay == 0 && m.producer.redelivery.Delay <= 0:
				waiting = append(waiting, m)
			}
		}
	}
	if len(waiting) > buffered {
		l.violate(Protocol, waiting[len(waiting)-1], "was one of %d that waited in %q, when a drain brought %d and left credit unused", len(waiting), q.name, buffered)
	}
}
