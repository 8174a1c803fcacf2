package native

import (
	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
)

// A session gathers the commands for one of the core's sessions into a batch,
// merging what it can without changing their meaning.
type session struct {
	number  uint64
	core    supervision.Recipient
	closing bool
	// used is set by its first command.
	used bool
	// identifying withholds the batch until the core has answered an Identify.
	identifying bool
	requests    map[uint64]request

	staged bool // in conn.staged
	batch  actors.Commands
	// At most one of these is under way. It belongs at the end of batch.
	publish actors.Publish
	accept  actors.Settle
	// holding lists links that may hold a Want or Credit, which a later one replaces.
	holding []*link

	scheduled  bool // in conn.delivering
	delivering supervision.FIFO[*link]
}

// stage has the session's batch posted at the end of this Input or Output.
func (c *conn) stage(s *session) *session {
	if !s.staged {
		s.staged = true
		c.staged = append(c.staged, s)
	}
	return s
}

func (c *conn) postStaged() {
	for _, s := range c.staged {
		s.staged = false
		s.post()
	}
	c.staged = emptied(c.staged)
}

// emptied keeps a short list's memory for next time, but not a burst's.
func emptied[T any](list []T) []T {
	if cap(list) > 32 {
		return nil
	}
	clear(list)
	return list[:0]
}

// dropWithheld is for a session that will never have its identity. With no credit and no deliveries, it has no run under way.
func (s *session) dropWithheld() {
	s.addHolding()
	s.batch, s.identifying, s.closing = nil, false, false
}

func (s *session) post() {
	if s.identifying {
		return
	}
	s.endRun()
	s.addHolding()
	if batch := s.batch; len(batch) > 0 {
		s.batch = nil
		s.core.Post(batch)
	}
}

func (s *session) add(command actors.Command) {
	s.endRun()
	s.batch, s.used = append(s.batch, command), true
}

func (s *session) endRun() {
	switch {
	case s.publish.Link != 0:
		s.batch, s.publish = append(s.batch, s.publish), actors.Publish{}
	case s.accept.Link != 0:
		s.batch, s.accept = append(s.batch, s.accept), actors.Settle{}
	}
}

// addMessage is told how many messages are likely to follow in this run.
func (s *session) addMessage(l *link, m *actors.Message, tx actors.TxID, likely int) {
	s.addHeld(l)
	if s.publish.Link != l.id || s.publish.Tx != tx {
		s.endRun()
		s.publish = actors.Publish{Link: l.id, Messages: make([]*actors.Message, 0, 1+likely), Tx: tx}
	}
	s.publish.Messages = append(s.publish.Messages, m)
}

func (s *session) addSettle(l *link, settle actors.Settle) {
	switch {
	case settle.Outcome != actors.Accepted:
		// This puts messages back, so the credit in force decides who gets them.
		s.addHeld(l)
		s.add(settle)
	case s.accept.Link == l.id && s.accept.Last+1 == settle.First && s.accept.Tx == settle.Tx:
		s.accept.Last, s.accept.Request = settle.Last, max(s.accept.Request, settle.Request)
	default:
		s.endRun()
		s.accept = settle
	}
}

// hold keeps a Want or Credit back, in place of any that the link holds.
func (s *session) hold(l *link, command actors.Command) {
	if l.held == nil {
		s.holding = append(s.holding, l)
	}
	l.held = command
}

func (s *session) addHeld(l *link) {
	if l.held != nil {
		s.add(l.held)
		l.held = nil
	}
}

func (s *session) addHolding() {
	for _, l := range s.holding {
		s.addHeld(l)
	}
	s.holding = emptied(s.holding)
}

func (s *session) close(err *fault.Error) {
	if !s.closing {
		s.closing = true
		s.addHolding()
		s.add(actors.CloseSession{Err: err})
	}
}
