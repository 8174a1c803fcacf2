package play

import (
	"errors"
	"slices"
	"time"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/sim/internal/check"
	"github.com/troupemq/troupe/sim/internal/guest"
)

// A sender sends to a cluster in transactions, one at a time.
type sender struct {
	*client
	name            string
	destinations    []string
	left, give      int
	rollbackPercent int
	pause           time.Duration
	supply          func() *check.Message
	// replies is nil unless it asks for them. It reads a temporary queue, which ends with the connection.
	replies   *receiver
	temporary guest.Temporary

	errands
	accounts map[string]*check.Producer
	sleeping bool
}

func (s *sender) busy() bool { return s.left > 0 || len(s.open) > 0 }

func (s *sender) abandon(error) {
	s.errands, s.temporary, s.accounts, s.sleeping = errands{}, nil, nil, false
	if s.replies != nil {
		s.replies.wish.Source = ""
	}
}

func (s *sender) step() {
	for more := true; more; {
		more = s.follow() || s.advance()
	}
}

func (s *sender) advance() bool {
	switch {
	case s.left == 0 || len(s.open) > 0 || s.sleeping || s.conn.Err() != nil || s.isStranded():
		return false
	case s.replies != nil && s.temporary == nil:
		s.temporary = s.conn.OpenTemporary(false, s.add(s.client, func(err error) {
			if err != nil {
				s.temporary = nil
				s.sleep(&s.sleeping, retryDelay)
			} else {
				s.replies.wish.Source = s.temporary.Destination()
				s.poke()
			}
		}))
	case s.replies != nil && !s.replies.opened:
		return false
	default:
		s.left--
		s.send(s.conn.Begin(transactionLimit), nil, 1+s.world.Rand.IntN(s.give))
	}
	return true
}

// send adds more messages to those that tx has sent, and ends it.
func (s *sender) send(tx guest.Tx, sent []posting, more int) {
	if more == 0 {
		s.end(tx, sent)
		return
	}
	to, m := s.destinations[s.world.Rand.IntN(len(s.destinations))], s.supply()
	if s.accounts[to] == nil {
		s.accounts = setDefault(s.accounts, to, s.broker.ledgerFor(to).Producing(to, maxCount, 0, true))
	}
	s.accounts[to].Offer(m)
	s.note(s.name, m.ID, "sends to %s at %s, in a transaction", to, s.broker.name)
	outgoing := s.outgoing(m)
	if s.replies != nil {
		outgoing.ReplyTo = s.temporary.Destination()
	}
	tx.Send(to, outgoing, s.add(s.client, func(err error) {
		if err != nil {
			more = 1 // The transaction is doomed, which its commit must say.
		}
		s.send(tx, append(slices.Clip(sent), posting{to, m}), more-1)
	}))
}

func (s *sender) end(tx guest.Tx, sent []posting) {
	var messages []*check.Message
	for _, one := range sent {
		messages = append(messages, one.message)
	}
	s.cluster.checker.Together(messages)
	conclude := func(err error) {
		for _, one := range sent {
			if s.note(s.name, one.message.ID, "is told of its transaction: %v", err); err == nil {
				s.accounts[one.destination].Confirmed(one.message)
			} else {
				s.accounts[one.destination].Failed(one.message, errors.Is(err, fault.RolledBack))
			}
		}
		if s.pause > 0 {
			s.sleep(&s.sleeping, s.pause)
		}
	}
	if s.world.Rand.IntN(100) < s.rollbackPercent {
		tx.Rollback(s.add(s.client, func(error) { conclude(errChangedMind) }))
	} else {
		tx.Commit(s.add(s.client, conclude))
	}
}
