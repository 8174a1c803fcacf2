package check

import (
	"fmt"
	"slices"
	"time"
)

const (
	// fairnessGrace is how long a calm world gives a message to reach the broker and take its place in line.
	fairnessGrace = time.Second
	// fairnessSlack is how many later messages of one rival may pass a waiting one.
	fairnessSlack = 8
	// syncGrace is how long the waiting one may then take, since it may have been let in first and be syncing.
	syncGrace = 200 * time.Millisecond
)

// A Message is one that a producer has tried to send.
type Message struct {
	ID         int64
	Body       []byte
	Properties map[string]any
	Durable    bool
	Rules
	// Dialect is that of its sender.
	Dialect

	producer   *Producer
	offered    time.Duration
	sent       bool // it has left its client's hands
	confirmed  time.Duration
	impossible bool // it was refused, or never sent
	suspect    bool // it may be set aside
	dead       bool // it has been seen as a dead letter
	repeated   bool // its application has sent it again
	run        int  // the broker's, when it was offered
	belated    bool // it was sent to a broker that a later one had replaced
	tx         *Transaction
	// A change may have met a handled one. Where an untraceable one is, the clients no longer know.
	handled, untraceable bool
	copies               []*messageCopy
	blurredIn            []*queue
	// So many orders may have taken it. A rerouted one may have been put in a queue that it had not left.
	orders   int
	rerouted bool
	seenBy   []*Sighting // of all its copies
	names    names
	// seenInCluster is in place of seenBy, for a [Cluster].
	seenInCluster bool
}

func (m *Message) String() string {
	return fmt.Sprintf("message %d (to %q)", m.ID, m.producer.destination)
}

// costBytes is never more than m takes of its producer's window. It leaves out
// the properties, and a long body, whose pieces leave the window as they are stored.
func (m *Message) costBytes() int64 {
	if int64(len(m.Body)) > m.producer.pieceBytes {
		return OverheadBytes
	}
	return int64(len(m.Body)) + OverheadBytes
}

// A messageCopy is a message in one queue.
type messageCopy struct {
	message *Message
	queue   *queue
	id      uint64 // the broker's, once seen
	// due: once confirmed, it has to be delivered. owed: it is confirmed and due.
	// held: it is owed, and nothing but an ack could have removed it.
	due, owed, held bool
	sightings       []*Sighting
	purged          time.Duration // when the broker said that it was, or never
	died            time.Duration // when its dead letter was seen, or never
	// A consumer has rejected it; has failed it, or accepted it in a transaction.
	rejected, displaced bool
	whereabouts
}

// A Producer is one link, from its opening to its end.
type Producer struct {
	ledger      *Ledger
	destination string
	address     string
	user        string
	only        *queue // nil for a whole topic
	window      amount
	pieceBytes  int64 // of its broker
	paced       bool
	stale       bool // its broker has stopped
	resends     bool
	run         int // the broker's, when it was opened
	redelivery  Redelivery
	sure        bool // of redelivery

	waiting []*Message // offered and not answered, in order
	sent    amount     // of those
	passed  map[*Producer]int
	outrun  time.Duration // when a rival first had more than its slack
	// answered is when the last answer came, before which the next message may have lacked credit.
	answered time.Duration
	opened   time.Duration
	confirms int
}

// Producing notes a link that is being opened. A window of 0 bytes is not checked.
func (l *Ledger) Producing(destination string, windowMessages int, windowBytes int64, paced bool) *Producer {
	p := &Producer{ledger: l, destination: destination, window: amount{int64(windowMessages), windowBytes}, pieceBytes: l.pieceBytes(), paced: paced, opened: l.Now(), run: l.run}
	if p.address, p.only = l.resolve(destination); p.only != nil {
		p.only.links++
	}
	p.redelivery, p.sure = l.redeliveryOf(p.address)
	l.producers = append(l.producers, p)
	return p
}

// Resends notes that the link outlasts its connection, and then sends again what was not confirmed.
func (p *Producer) Resends() { p.resends = true }

// Roams notes that the link may come to a broker that has been overtaken.
func (p *Producer) Roams() { p.stale = true }

// Opened notes that the destination exists.
func (p *Producer) Opened() {
	if p.only != nil {
		p.only.exists = min(p.only.exists, p.ledger.Now())
	}
}

// Refused notes that the destination is of a bad name or kind.
func (p *Producer) Refused() { p.ledger.refused(p.only) }

// Offer notes a message that is about to be handed to the client. One with a duplicate key may be offered again.
func (p *Producer) Offer(m *Message) {
	l := p.ledger
	if m.producer != nil {
		m.repeated, m.sent, m.impossible, p.waiting = true, false, false, append(p.waiting, m)
		l.noteValueAgain(m)
		return
	}
	m.producer, m.offered, m.confirmed, m.run = p, l.Now(), never, l.run
	if !p.resends && p.run != l.run {
		m.run, m.belated = p.run, true
	}
	l.messages[m.ID], l.sent, p.waiting = m, append(l.sent, m), append(p.waiting, m)
	contested := l.noteValue(m)
	j := journey{p.address: true}
	if m.mayBeRouted() {
		j = l.journeyOf(m, true)
	}
	for _, q := range l.queues {
		if (q == p.only || q.exists != never) && j.endsIn(m, q) {
			matches, _ := judge(q.filter, m)
			m.copyIn(q).due = matches && l.keeps(q, m) && !contested && !l.mayVanish(m) && (!p.stale || m.Durable && l.outlastsRun(q))
		}
	}
	for _, k := range l.leaks {
		if k.until >= l.Now() {
			k.excuse(m)
		}
	}
	for _, purge := range l.purges {
		if !purge.over {
			purge.excuse(m)
		}
	}
}

func (p *Producer) reaches(q *queue) bool {
	return q == p.only || p.only == nil && q.pattern != "" && fits(q.pattern, p.address)
}

func (m *Message) copyIn(q *queue) *messageCopy {
	c := &messageCopy{message: m, queue: q, purged: never, died: never}
	if m.copies = append(m.copies, c); !q.durable {
		q.copies = append(q.copies, c)
	}
	return c
}

// Sent notes that m has its place in the window. Call it after the answers that came before.
func (p *Producer) Sent(m *Message) {
	m.sent = true
	p.sent.messages++
	p.sent.bytes += m.costBytes()
	if p.sent.messages > p.window.messages || p.window.bytes > 0 && p.sent.bytes > p.window.bytes && p.sent.messages > 1 {
		p.ledger.violate(Window, m, "makes %d messages and %d bytes unconfirmed, in a window of %d and %d",
			p.sent.messages, p.sent.bytes, p.window.messages, p.window.bytes)
	}
}

// Failed notes that m has had an error. If certain, it cannot have reached a queue.
func (p *Producer) Failed(m *Message, certain bool) {
	p.answer(m)
	if m.impossible = certain && !m.repeated; m.impossible && m.seen() {
		p.ledger.violate(Invented, m, "was delivered, and then reported as not sent")
	}
}

// Confirmed notes the broker's promise to deliver m.
func (p *Producer) Confirmed(m *Message) {
	l := p.ledger
	if p.answer(m); m.confirmed != never {
		return
	}
	m.confirmed = l.Now()
	if m.belated && m.Durable && !m.repeated && slices.ContainsFunc(m.copies, func(c *messageCopy) bool { return c.due }) {
		l.violate(Leader, m, "was confirmed by a broker that another had replaced before it was sent")
	}
	l.checkSender(m)
	l.checkTaps(m)
	p.checkProfile(m)
	for _, c := range m.copies {
		if c.due {
			if !c.owed {
				c.owed = true
				l.owed++
			}
			l.hold(c)
		}
	}
	l.checkFairness(m)
}

func (p *Producer) answer(m *Message) {
	if p.answered = p.ledger.Now(); p.waiting[0] == m {
		p.waiting, p.passed = p.waiting[1:], nil
	} else {
		p.waiting = slices.DeleteFunc(p.waiting, func(other *Message) bool { return other == m })
	}
	if m.sent {
		p.sent.messages--
		p.sent.bytes -= m.costBytes()
	}
}

// Ended notes that the link is gone, and with it any answer still awaited.
func (p *Producer) Ended() {
	p.ledger.producers = slices.DeleteFunc(p.ledger.producers, func(other *Producer) bool { return other == p })
}

// checkFairness counts m against every producer that was waiting, in a calm
// world, for the same room well before m was offered.
func (l *Ledger) checkFairness(m *Message) {
	for _, p := range l.producers {
		if p == m.producer || p.paced || l.profiles != nil || l.routes != nil || len(p.waiting) == 0 || l.calmSince == never {
			continue
		}
		first := p.waiting[0]
		if p.address != m.producer.address || p.only != m.producer.only ||
			m.offered < max(first.offered, l.calmSince)+fairnessGrace || m.confirmed < p.answered+fairnessGrace ||
			!first.sent && len(m.Body) < len(first.Body)+OverheadBytes && len(m.Body) != len(first.Body) {
			continue // The last: a smaller message may pass one that waits for memory.
		}
		if p.passed == nil {
			p.passed, p.outrun = map[*Producer]int{}, never
		}
		if p.passed[m.producer]++; p.passed[m.producer] <= fairnessSlack {
			continue
		}
		if p.outrun = min(p.outrun, m.confirmed); m.confirmed >= p.outrun+syncGrace {
			l.violate(Unfair, first, "has waited since %v, while another producer had %d later messages confirmed", first.offered, p.passed[m.producer])
		}
	}
}
