package check

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"
)

// A Consumer is one link, from its opening to its end.
type Consumer struct {
	ledger                   *Ledger
	queue                    *queue
	opened                   time.Duration
	prefetch                 amount
	filter                   string
	user, address, queueName string
	closing, ended           bool
	failsOnClose, presettles bool
	run                      int // the broker's, when it was opened

	seen []*Sighting
	// The last of each producer's messages, and the last that was not marked.
	last, lastUnmarked map[stream]*Sighting
	// totalBytes[i] is the size of the first i bodies. buffers are to be checked against it.
	totalBytes []int64
	buffers    []buffer
}

// A stream is messages whose order is promised.
type stream struct {
	producer *Producer
	durable  bool
	priority int
	group    any
}

// A buffer says that seen[from:to] lay in the client's buffer together.
type buffer struct{ from, to int }

// A Delivery is what an application was given. Its ID is 0, and its Address empty, if the protocol does not tell.
type Delivery struct {
	Dialect
	Message    int64
	ID         uint64
	Address    string
	Body       []byte
	Properties map[string]any
	Durable    bool
	Rules
	Redelivered bool
	Failures    int
	Death       Death
	// Buffered is how many more the client had ready.
	Buffered int
}

// A Sighting is one delivery of a copy.
type Sighting struct {
	copy     *messageCopy
	consumer *Consumer
	number   int
	id       uint64 // the broker's, or 0
	// The broker dealt it between these times. A client can be slow to look at
	// what it holds, but the broker cannot send before it has the credit.
	earliest, seen     time.Duration
	marked             bool
	acking, acked      bool
	failures, buffered int

	settled         bool         // in any way, as far as its application goes
	tx              *Transaction // that has accepted it
	failing         time.Duration
	rejects, failed bool
	released, shuns bool
}

// after reports whether s was certainly dealt later than other.
func (s *Sighting) after(other *Sighting) bool {
	return s.consumer == other.consumer && s.number > other.number || s.earliest > other.seen
}

// Consuming notes a link that is being opened.
func (l *Ledger) Consuming(source string, prefetchMessages int, prefetchBytes int64) *Consumer {
	c := &Consumer{
		ledger: l, run: l.run, opened: l.Now(), prefetch: amount{int64(prefetchMessages), prefetchBytes},
		last: map[stream]*Sighting{}, lastUnmarked: map[stream]*Sighting{}, totalBytes: []int64{0},
	}
	var pattern string
	if pattern, c.queue = l.resolve(source); c.queue == nil {
		c.queue = l.addQueue(source, pattern, false)
	}
	c.address, c.queueName = pattern, queueNameIn(source)
	c.queue.links++
	c.queue.opened++
	c.queue.consumers++
	c.queue.consumedIn = l.run
	return c
}

// Refused notes that the source is of a bad name or kind.
func (c *Consumer) Refused() { c.ledger.refused(c.queue) }

// Opened notes that the queue or subscription exists.
func (c *Consumer) Opened() { c.queue.exists = min(c.queue.exists, c.ledger.Now()) }

// See judges a delivery. It returns nil if that is none of the messages sent.
func (c *Consumer) See(d Delivery) *Sighting {
	l := c.ledger
	m := l.messages[d.Message]
	if m == nil {
		stray := c.seeStray(d)
		if stray == nil {
			l.Report(Invented, 0, fmt.Sprintf("%q delivered %.40q, which nobody sent", c.queue.name, d.Body))
		}
		return stray
	}
	if !bytes.Equal(d.Body, m.Body) || !d.hasPropertiesOf(m) || d.Durable != m.Durable || !m.handled && d.Address != "" && d.Address != m.producer.address {
		l.violate(Altered, m, "came from %q with %d bytes, %v and durable=%v; it was sent with %d bytes, %v and durable=%v",
			d.Address, len(d.Body), d.Properties, d.Durable, len(m.Body), m.Properties, m.Durable)
	}
	if m.tx != nil {
		m.tx.delivered(m)
	}
	s := &Sighting{
		consumer: c, number: len(c.seen), id: d.ID, earliest: c.opened, seen: l.Now(),
		marked: d.Redelivered, failures: d.Failures, buffered: d.Buffered,
	}
	// The client takes a delivery a moment before its application looks at it: hence one more.
	if credited := s.number - int(max(c.prefetch.messages, 1)) - 1; credited >= 0 {
		s.earliest = c.seen[credited].seen
	}
	// A broker that has been overtaken deals from what it knew then.
	if c.run != l.run {
		s.earliest = min(s.earliest, l.ends[c.run])
	}
	if s.copy = c.follow(m, d.Priority, s.earliest); s.copy == nil {
		s.copy = c.copyOf(m, d.ID, d.Death)
	}
	l.oweSiblings(m)
	c.checkCard(s)
	c.checkRights(s)
	c.checkRepeat(s)
	c.checkOrder(s)
	c.checkRules(s, &d)
	c.checkLives(m, s)
	if m.seenBy = append(m.seenBy, s); c.run == l.run {
		l.noteID(m, d.ID)
	}
	c.seen, s.copy.sightings = append(c.seen, s), append(s.copy.sightings, s)
	c.checkWindow(m, d.Buffered)
	c.checkProfile(m)
	return s
}

func (c *Consumer) copyOf(m *Message, id uint64, death Death) *messageCopy {
	q := c.queue
	dies := death.Reason != 0 && (!m.producer.sure || q.name == m.producer.redelivery.DeadLetterQueue)
	m.dead = m.dead || dies
	// Each of its queues may set a suspect aside or expire it, as a message with an id of its own.
	deadLetter := (dies || q.name == m.producer.redelivery.DeadLetterQueue && m.suspect || c.ledger.takesExpired(q, m)) && !m.reaches(q)
	switch {
	case m.impossible:
		c.ledger.violate(Invented, m, "was delivered after it was reported as not sent")
	case deadLetter:
	case !m.reaches(q):
		c.ledger.violate(Invented, m, "was delivered by %q, where it does not belong", q.name)
	case m.confirmed < q.asked && !m.repeated: // One that reached no queue left no key, so its repeat is new.
		c.ledger.violate(Invented, m, "was delivered by %q, which did not exist when it was confirmed", q.name)
	}
	seenWithNoID := func(known *messageCopy) bool { return known.queue == q && known.id == 0 && known.sightings != nil }
	if (id == 0 || slices.ContainsFunc(m.copies, seenWithNoID)) && c.ledger.mayHaveTwins(m, deadLetter) || slices.Contains(m.blurredIn, q) {
		return c.ledger.blur(m, q, deadLetter)
	}
	mayRepeat := c.ledger.mayRepeat(m)
	for _, known := range m.copies {
		same := known.id == id || id == 0 || known.id == 0 && known.sightings != nil
		if known.queue == q && (same || !deadLetter && (!mayRepeat || known.sightings == nil)) {
			switch {
			case known.sightings == nil || same:
			case m.remembered():
				c.ledger.violate(Duplicated, m, "is in %q twice, with the ids %d and %d", q.name, known.id, id)
			default:
				c.ledger.violate(Altered, m, "had the id %d, and now has %d", known.id, id)
			}
			known.id = cmp.Or(id, known.id)
			return known
		}
	}
	fresh := m.copyIn(q)
	fresh.id = id
	if deadLetter && dies {
		c.ledger.checkDeath(m, death)
	}
	if deadLetter {
		c.ledger.setAside(fresh)
	}
	return fresh
}

// setAside lets a dead letter stand for a copy that its queue still owes.
// Which queue it came from cannot be told, so it stands for any.
func (l *Ledger) setAside(letter *messageCopy) {
	m, sources, departures := letter.message, l.sourcesOf(letter.message), 0
	for _, c := range m.copies {
		if c.queue != letter.queue {
			l.excuse(c)
		}
		if c.queue == letter.queue || slices.ContainsFunc(c.sightings, func(s *Sighting) bool { return s.acked }) {
			departures++
		}
	}
	// One that expires and then crashes its new queue moves twice.
	if departures > sources && (m.TTL == 0 || !m.suspect && !m.dead) && !l.mayRepeat(m) {
		l.violate(Invented, m, "was in %d queues, and has been set aside or acknowledged %d times", sources, departures)
	}
	// Only a durable one is sure to be there still: this delivery may date from before a restart.
	if m.Durable && (m.TTL == 0 || !m.suspect) {
		letter.due, letter.owed = true, true
		l.owed++
	}
}

// sourcesOf counts the queues that m may have been sent to.
func (l *Ledger) sourcesOf(m *Message) (count int) {
	for _, q := range slices.Concat(l.queues, l.ended) {
		if m.reaches(q) {
			count++
		}
	}
	return count
}

func (c *Consumer) checkRepeat(s *Sighting) {
	m := s.copy.message
	if s.earliest >= s.copy.purged {
		c.ledger.violate(Returned, m, "was delivered by %q after its purge was confirmed", c.queue.name)
	}
	if s.earliest > s.copy.died {
		c.ledger.violate(DeadLetter, m, "was delivered by %q after it had left as a dead letter", c.queue.name)
	}
	for _, other := range s.copy.sightings {
		if other.tx != nil && s.after(other) {
			other.tx.cameBack(other)
		} else if other.acked && s.after(other) {
			c.ledger.violate(Returned, m, "was delivered again by %q after its ack was confirmed", c.queue.name)
		}
		if !s.marked && !other.released && !s.copy.isFollowed() && (!other.marked || s.after(other)) {
			c.ledger.violate(Unmarked, m, "was delivered again by %q, not marked redelivered", c.queue.name)
		}
		if s.after(other) {
			c.ledger.checkRedelivery(other, s)
		}
	}
}

func (c *Consumer) checkOrder(s *Sighting) {
	m, q := s.copy.message, c.queue
	// What disturbed the broker's last run is forgotten, though a slow client may still be reading its deliveries.
	if !m.reaches(q) || c.run != c.ledger.run || m.Delay > 0 || m.repeated || s.copy.isFollowed() {
		return
	}
	key := stream{m.producer, m.Durable, m.Priority, m.Properties[GroupProperty]}
	check := func(last *Sighting, disturbedUntil time.Duration) {
		if last != nil && last.copy.message.ID >= m.ID && q.closers == 0 && disturbedUntil < last.earliest {
			c.ledger.violate(Reordered, m, "was delivered by %q after message %d, which the same producer sent no earlier", q.name, last.copy.message.ID)
		}
	}
	if !s.marked || !s.copy.displaced && m.producer.redelivery.Delay <= 0 {
		check(c.last[key], max(q.returning, c.ledger.returning))
	}
	if c.last[key] = s; !s.marked {
		check(c.lastUnmarked[key], q.releasing)
		c.lastUnmarked[key] = s
	}
}

func (c *Consumer) checkWindow(m *Message, buffered int) {
	n := len(c.seen)
	c.totalBytes = append(c.totalBytes, c.totalBytes[n-1]+int64(len(m.Body)))
	if int64(buffered) > c.prefetch.messages {
		c.ledger.violate(Window, m, "had %d more behind it, in a window of %d", buffered, c.prefetch.messages)
	}
	if buffered > 1 && c.prefetch.bytes > 0 {
		c.buffers = append(c.buffers, buffer{n, n + buffered})
	}
	for ; len(c.buffers) > 0 && c.buffers[0].to <= n; c.buffers = c.buffers[1:] {
		b := c.buffers[0]
		if sum := c.totalBytes[b.to] - c.totalBytes[b.from]; sum > c.prefetch.bytes {
			c.ledger.violate(Window, m, "was one of %d buffered together: %d bytes, in a window of %d", b.to-b.from, sum, c.prefetch.bytes)
		}
	}
}

// Acking notes an ack that may take effect from now on.
func (s *Sighting) Acking() {
	s.acking, s.settled = true, true
	s.consumer.ledger.excuse(s.copy)
}

// AckFailed notes that the ack has had an error, after which nothing vouches for it.
func (s *Sighting) AckFailed() { s.acking = false }

// Doubted notes an error that stands for all acks so far, and that a close will not report again.
func (c *Consumer) Doubted() {
	for _, s := range c.seen {
		s.AckFailed()
	}
}

// Acked notes the broker's promise never to deliver the message again.
func (s *Sighting) Acked() {
	if s.copy.died != never {
		s.consumer.ledger.violate(DeadLetter, s.copy.message, "had an ack confirmed by %q, and is a dead letter too", s.copy.queue.name)
	}
	for _, other := range s.copy.sightings {
		if other != s && (other.acked || other.after(s)) {
			s.consumer.ledger.violate(Returned, s.copy.message, "had an ack confirmed by %q for a delivery that was not its last", s.copy.queue.name)
		}
	}
	s.acked = true
}

// Withdrew notes that a receive was cancelled, which may send a message back unseen.
func (c *Consumer) Withdrew() { c.disturb(c.ledger.noticePeriod, true) }

// Closing notes that the link is being closed in good order.
func (c *Consumer) Closing() {
	if c.closing = true; c.run == c.ledger.run {
		c.queue.closers++
	}
	c.endSubscription()
}

// Ended notes that the link is gone. A close that succeeded vouches for every ack.
func (c *Consumer) Ended(closed bool) {
	if c.ended = true; c.closing && c.run == c.ledger.run {
		c.queue.closers--
	}
	if c.run == c.ledger.run {
		c.queue.consumers--
	}
	if c.presettles {
		c.ledger.leak(c.queue, closed)
	}
	if closed && !c.failsOnClose {
		c.queue.closed++
	}
	if closed {
		c.disturb(0, true)
	} else {
		c.disturb(c.ledger.noticePeriod, c.closing)
	}
	c.endSubscription()
	for _, s := range c.seen {
		if closed && s.acking && !s.acked {
			s.Acked()
		}
	}
}

// disturb notes that messages may go back to their places within d.
func (c *Consumer) disturb(d time.Duration, unseen bool) {
	if q := c.queue; c.run == c.ledger.run {
		if q.returning = max(q.returning, c.ledger.Now()+d); unseen {
			q.releasing = max(q.releasing, c.ledger.Now()+d)
		}
	}
}

func (c *Consumer) endSubscription() {
	l, q := c.ledger, c.queue
	if q.durable || q.ended {
		return
	}
	q.ended, l.ended = true, append(l.ended, q)
	l.queues = slices.DeleteFunc(l.queues, func(other *queue) bool { return other == q })
	for _, owed := range q.copies {
		l.excuse(owed)
	}
}
