package play

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/sim/internal/check"
	"github.com/troupemq/troupe/sim/internal/guest"
	"github.com/troupemq/troupe/wire/clientcore"
)

// transactionLimit is the time-out of a sender's or a receiver's transaction.
const transactionLimit = 20 * time.Second

// errands are the calls that a role has under way, each with what follows it.
type errands struct{ open []errand }

type errand struct {
	call *clientcore.Call
	then func(error)
}

func (e *errands) add(c *client, then func(error)) *clientcore.Call {
	e.open = append(e.open, errand{c.newCall(), then})
	return e.open[len(e.open)-1].call
}

// follow goes on from one that is done, and reports whether there was any.
func (e *errands) follow() bool {
	i := slices.IndexFunc(e.open, func(one errand) bool { return one.call.Done() })
	if i < 0 {
		return false
	}
	done := e.open[i]
	e.open = slices.Delete(e.open, i, i+1)
	done.then(done.call.Err)
	return true
}

// A receiver is a consumer of a cluster. It answers each message that names where to.
type receiver struct {
	*client
	wish   check.Wish
	config clientcore.SubscriptionConfig
	work   time.Duration
	// After stay messages it closes its link and opens another, and if it roams at another member.
	stay                         int
	roams, transacted            bool
	failPercent, rollbackPercent int

	stalled, quitting bool
	// bound is the member that it is to move to.
	bound *broker

	link    guest.Subscription
	account *check.Reader
	errands
	taking                    *clientcore.Call
	taken, received           int
	opened, closing, sleeping bool
}

func (r *receiver) wanted() bool { return !r.leaving && !r.quitting && r.wish.Source != "" }

func (r *receiver) busy() bool { return r.wanted() || r.link != nil }

func (r *receiver) abandon(error) {
	if r.account != nil {
		r.account.Left()
	}
	r.link, r.account, r.taking, r.errands = nil, nil, nil, errands{}
	r.opened, r.closing, r.sleeping, r.taken = false, false, false, 0
}

func (r *receiver) step() {
	for more := true; more; {
		more = r.follow() || r.advance()
	}
}

// advance does the next thing, and reports whether there may be more.
func (r *receiver) advance() bool {
	switch {
	case r.link == nil:
		return r.open()
	case r.closing:
		return false
	case r.link.Err() != nil:
		if err := r.link.Err(); !errors.Is(err, fault.InUse) { // Its last member may not yet have said that it has left.
			r.judge(err)
		}
		r.abandon(nil)
		r.sleep(&r.sleeping, 5*retryDelay)
		return false
	case !r.opened:
		return false
	case !r.wanted() || r.bound != nil || r.stay > 0 && r.taken >= r.stay && !r.finishing:
		if len(r.errands.open) > 0 {
			return false
		}
		r.close()
	case r.sleeping || r.stalled:
		return false
	case r.taking == nil:
		r.taking = r.newCall()
		r.link.Take(r.taking)
	case r.taking.Done():
		r.see()
	default:
		return false
	}
	return true
}

func (r *receiver) open() bool {
	if !r.wanted() || r.sleeping || r.conn == nil || r.conn.Err() != nil || r.isStranded() {
		return false
	}
	if to := r.bound; to != nil {
		if r.bound = nil; to != r.broker {
			r.moveTo(to)
			return false
		}
	}
	r.wish.Member = r.broker.name
	r.note(r.wish.Consumer, 0, "subscribes to %s at %s", r.wish.Source, r.wish.Member)
	source, config := r.wish.Source, r.config
	if topic, name, named := strings.Cut(source, "::"); named && (config.Shared || config.Durable) {
		source, config.Name = "topic://"+topic, strings.TrimPrefix(name, r.clientID+".")
	}
	account := r.cluster.checker.Reading(r.wish)
	r.account, r.link = account, r.conn.Subscribe(source, guest.SubscriptionConfig{SubscriptionConfig: config}, r.add(r.client, func(err error) {
		if r.opened = err == nil; r.opened {
			account.Opened()
		}
	}))
	return true
}

func (r *receiver) close() {
	r.note(r.wish.Consumer, 0, "closes its subscription")
	r.account.Left()
	if r.closing = true; r.roams && r.bound == nil {
		r.bound = r.cluster.anyMember()
	}
	r.link.Close(r.add(r.client, r.abandon))
}

func (r *receiver) chance(percent int) bool { return !r.finishing && r.world.Rand.IntN(100) < percent }

func (r *receiver) see() {
	d, err := r.taking.Delivery, r.taking.Err
	if r.taking = nil; err != nil {
		return
	}
	seen := r.incoming(&d, 0)
	r.note(r.wish.Consumer, seen.Message, "receives from %s at %s (count %d)", r.wish.Source, r.wish.Member, d.Failures)
	receipt := r.account.See(seen)
	if r.taken, r.received = r.taken+1, r.received+1; receipt == nil {
		return
	}
	if d.ReplyTo != "" {
		r.reply(d.ReplyTo)
	}
	if r.settle(d.Tag, seen.Message, receipt); r.work > 0 && !r.finishing {
		r.sleep(&r.sleeping, r.work)
	}
}

func (r *receiver) settle(tag uint64, message int64, receipt *check.Receipt) {
	accepted := func(err error) {
		switch r.note(r.wish.Consumer, message, "is told of its accept: %v", err); {
		case err == nil:
			receipt.Accepted()
		case errors.Is(err, fault.RolledBack):
			receipt.RolledBack()
		}
	}
	switch {
	case r.chance(r.failPercent):
		r.link.Settle(tag, guest.Failed, r.add(r.client, func(err error) {
			if err == nil {
				receipt.Failed()
			}
		}))
	case r.transacted:
		if tx := r.conn.Begin(transactionLimit); tx.Ack(r.link, tag) != nil || r.chance(r.rollbackPercent) {
			tx.Rollback(r.add(r.client, func(error) {}))
		} else {
			receipt.Accepting()
			tx.Commit(r.add(r.client, accepted))
		}
	default:
		receipt.Accepting()
		r.link.Settle(tag, guest.Accepted, r.add(r.client, accepted))
	}
}

// reply sends on a link of its own. The destination may have gone.
func (r *receiver) reply(to string) {
	m, account := r.newMessage(r.randomBody(16), true, false), r.broker.ledgerFor(to).Producing(to, 1, 0, true)
	account.Offer(m)
	r.note(r.wish.Consumer, m.ID, "replies to %s", to)
	link := r.conn.OpenProducer(to, clientcore.ProducerConfig{}, nil)
	answered := func(err error) {
		if r.note(r.wish.Consumer, m.ID, "is told of its reply: %v", err); err == nil {
			account.Confirmed(m)
		}
		account.Ended()
		link.Close(nil)
	}
	link.SendAsync(r.outgoing(m), r.add(r.client, func(err error) {
		if err != nil {
			answered(err)
		} else {
			link.Await(1, r.add(r.client, answered))
		}
	}))
}

// moveTo has a client that has no links close its connection, and dial another member.
func (c *client) moveTo(b *broker) {
	c.conn.Close(c.newCall())
	c.broker, c.conn, c.at = b, nil, nil
	c.poke()
}
