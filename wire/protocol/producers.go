package protocol

import (
	"cmp"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/internal/frame"
)

const (
	// maxPooled is how many producers a connection's pools keep, unless they are busy.
	maxPooled = 256
	// A pooled producer is closed after one to two of these without use, so that its queue can fall idle.
	poolPatience = 5 * time.Second
)

// Producers is all those of one connection.
type Producers[T any] struct {
	conn            *Conn
	outcome         func(ticket T, err *fault.Error)
	open            frame.Table[Producer[T]]
	pooled, writers int
	tidying         bool
	// arrivingBytes is what they hold of bodies that are not yet whole.
	arrivingBytes int64
}

type tidy struct{}

// Init takes the function that is told each message's outcome: nil once it is
// confirmed. Outcomes of different producers come in any order.
func (all *Producers[T]) Init(conn *Conn, outcome func(ticket T, err *fault.Error)) {
	all.conn, all.outcome = conn, outcome
}

// ArrivingBytes is the memory of the bodies that are being written.
func (all *Producers[T]) ArrivingBytes() int64 { return all.arrivingBytes }

// Confirming reports whether any has a message whose outcome is yet to be told.
func (all *Producers[T]) Confirming() bool {
	for p := range all.open.All() {
		if p.Unconfirmed() > 0 {
			return true
		}
	}
	return false
}

// Open opens a producer, which may be used at once.
func (all *Producers[T]) Open(destination string, owner any) *Producer[T] {
	return all.openIn(nil, destination, owner)
}

func (all *Producers[T]) openIn(pool *Pool[T], destination string, owner any) *Producer[T] {
	p := &Producer[T]{Link: actors.LinkID(all.conn.NewID()), Owner: owner, all: all, destination: destination, pool: pool}
	all.open.Add(uint64(p.Link), p)
	all.conn.Batch.Add(actors.OpenProducer{Link: p.Link, Destination: destination, Overdraws: true, Pooled: pool != nil})
	return p
}

// Handle takes any event, and reports whether it was the producers'. Then it also
// returns the one that it was about, if any, for the codec to see to its owner.
func (all *Producers[T]) Handle(event any) (p *Producer[T], handled bool) {
	switch e := event.(type) {
	case actors.Confirmed:
		if p = all.open.Get(uint64(e.Link)); p != nil {
			p.account(p.usedBytes, e.GrantedBytes)
			p.answerThrough(e.Through, nil)
		}
	case actors.Refused:
		if p = all.open.Get(uint64(e.Link)); p != nil {
			p.noteRefusal(e)
		}
	case actors.LinkOpened:
		if p = all.open.Get(uint64(e.Link)); p == nil {
			return nil, false
		}
	case actors.LinkClosed:
		if p = all.open.Get(uint64(e.Link)); p == nil {
			return nil, false
		}
		all.open.Remove(uint64(e.Link))
		p.retire(cmp.Or(e.Err, p.err, &fault.Error{Code: fault.Internal}))
		p.account(0, 0)
		p.answerThrough(p.answered+uint64(p.tickets.Len()), cmp.Or(e.Err, errUnconfirmed))
	case actors.Unwanted:
		if unwanted := all.open.Get(uint64(e.Link)); unwanted != nil && unwanted.isIdle() {
			unwanted.Close()
		}
	case actors.Held: // The broker's log has it, and these protocols cannot say it.
	case tidy:
		all.tidying = false
		all.closeIdle(true)
	default:
		return nil, false
	}
	if all.conn.crowded {
		if p != nil && p.isIdle() {
			p.Close()
		}
		all.checkCrowd()
	}
	return p, true
}

var errUnconfirmed = fault.New(fault.OutcomeUnknown, "the link closed before the message was confirmed")

// isIdle is false of one with messages under way, which a new producer's could overtake.
func (p *Producer[T]) isIdle() bool { return p.pool != nil && p.tickets.Len() == 0 && !p.writing }

func (all *Producers[T]) closeIdle(spareRecent bool) {
	for p := range all.open.All() {
		switch {
		case !p.isIdle():
		case spareRecent && p.recent:
			p.recent = false
		default:
			p.Close()
		}
	}
	all.tidyLater()
}

// checkCrowd leaves out those that only more input can make idle.
func (all *Producers[T]) checkCrowd() { all.conn.crowded = all.pooled-all.writers > maxPooled }

func (all *Producers[T]) tidyLater() {
	if all.pooled > 0 && !all.tidying {
		all.tidying = true
		all.conn.After(poolPatience, tidy{})
	}
}

// A Pool is the producers of a sender that names a destination with each message. The zero value is ready.
type Pool[T any] struct {
	byDestination map[string]*Producer[T]
}

// Pooled returns the pool's producer for a destination. Use it at once, since it is closed when idle.
func (all *Producers[T]) Pooled(pool *Pool[T], destination string, owner any) *Producer[T] {
	if p := pool.byDestination[destination]; p != nil {
		return p
	}
	if all.pooled-all.writers >= maxPooled && !all.conn.crowded {
		all.closeIdle(false)
	}
	if pool.byDestination == nil {
		pool.byDestination = map[string]*Producer[T]{}
	}
	p := all.openIn(pool, destination, owner)
	pool.byDestination[destination] = p
	all.pooled++
	all.checkCrowd()
	all.tidyLater()
	return p
}

// Members returns the producers that are in a pool, oldest first.
func (all *Producers[T]) Members(pool *Pool[T]) (members []*Producer[T]) {
	if len(pool.byDestination) == 0 {
		return nil
	}
	for p := range all.open.All() {
		if p.pool == pool {
			members = append(members, p)
		}
	}
	return members
}

func (pool *Pool[T]) remove(p *Producer[T]) {
	delete(pool.byDestination, p.destination)
	p.pool = nil
	p.all.pooled--
}
