package actors

import (
	"slices"

	"github.com/troupemq/troupe/supervision"
)

// A Session is the way to ask one what it is doing. A question to this or a
// [Link] gets an empty answer if that has ended, and none if it fails meanwhile.
type Session struct {
	Connection, Number uint64
	ref                *supervision.Ref
}

// Sessions posts a []Session of those whose [Login.Connection] is among connections, which is sorted.
func (b *Broker) Sessions(connections []uint64, replyTo supervision.Recipient) {
	b.top.Post(sessionsOf{connections, replyTo})
}

// SessionState answers [Session.Describe].
type SessionState struct {
	ClientID     string
	Transactions int
	Links        []Link
}

// Describe posts a [SessionState].
func (s Session) Describe(replyTo supervision.Recipient) { s.ref.Post(describeSession{replyTo}) }

// A Link is an open producer or consumer.
type Link struct {
	ID          LinkID
	Producer    bool
	Destination string

	to       *supervision.Ref
	producer *producerLink
}

// LinkState answers [Link.Describe].
type LinkState struct {
	// Messages counts those that were admitted or delivered.
	Messages uint64
	// The credit that is unused. A producer has none in messages.
	CreditMessages, CreditBytes int64
	MaxRate                     float64
	// These are a producer's. Waiting counts the messages that its address has yet to admit.
	WindowBytes, UnconfirmedBytes int64
	Waiting                       int
	// These are a consumer's.
	Queue, Filter string
	Browsing      bool
}

// Describe posts a [LinkState].
func (l Link) Describe(replyTo supervision.Recipient) { l.to.Post(describeLink{l.producer, replyTo}) }

type (
	sessionsOf struct {
		connections []uint64
		replyTo     supervision.Recipient
	}
	describeSession struct{ replyTo supervision.Recipient }
	describeLink    struct {
		producer *producerLink
		replyTo  supervision.Recipient
	}
)

func answerForEnded(message any) {
	switch m := message.(type) {
	case describeSession:
		m.replyTo.Post(SessionState{})
	case describeLink:
		m.replyTo.Post(LinkState{})
	case examineAddress:
		m.replyTo.Post(AddressFacts{})
	}
}

func (t *top) sessionsOf(connections []uint64) (found []Session) {
	for _, s := range t.sessions.All() {
		if _, wanted := slices.BinarySearch(connections, (*s).connection); wanted {
			found = append(found, Session{(*s).connection, (*s).number, (*s).ref})
		}
	}
	return found
}

func (s *session) describe() SessionState {
	state := SessionState{ClientID: s.scope(false), Transactions: len(s.bindings)}
	for _, id := range supervision.SortedKeys(&s.links) {
		if l := s.links.Get(id); l.to != nil {
			state.Links = append(state.Links, Link{ID: id, Producer: l.producer != nil, Destination: l.destination, to: l.to, producer: l.producer})
		}
	}
	return state
}

func (p *producer) describe() LinkState {
	if p == nil {
		return LinkState{}
	}
	return LinkState{
		Messages: p.admitted, CreditBytes: p.unusedBytes(), MaxRate: tighter(p.maxRate, p.limits.ProducerMaxRate),
		WindowBytes: p.maxBytes, UnconfirmedBytes: p.usedBytes - p.doneBytes, Waiting: p.waiting.Len(),
	}
}

func (c *consumer) describe() LinkState {
	state := LinkState{
		Messages: c.sentMessages, MaxRate: tighter(c.MaxRate, c.limits.ConsumerMaxRate), Filter: c.wishes.filter.String(), Browsing: c.Browse,
	}
	state.CreditMessages, state.CreditBytes = c.credit.beyond(c.sentMessages, c.sentBytes)
	if c.queue != nil {
		state.Queue = c.queue.name
	}
	return state
}
