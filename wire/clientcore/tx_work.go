package clientcore

import (
	"cmp"
	"errors"
	"slices"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/internal/frame"
)

// work is what a transaction has under way on one link. The broker answers for
// all that reaches it, so this only has to see that everything does, before the commit.
type work struct {
	tx   *Tx
	link *link
	// linkID is the id that the link had, which changes if it is opened again.
	linkID uint64

	// blocked counts the sends that have yet to get their place in the window.
	blocked int
	// number is that of the last message, which is written once the outbox has written so many segments.
	number, segments uint64
}

// Send ends call as [Producer.SendAsync] does. If that is with an error, the transaction is doomed.
func (t *Tx) Send(destination string, m Message, call *Call) {
	if err := t.Err(); err != nil {
		call.start()
		call.finish(err)
		return
	}
	p := t.producerFor(destination)
	if !p.prepare(m, int64(len(m.Body)), call) {
		t.doom(call.Err)
		return
	}
	t.follow(p, call)
	p.block(call)
}

// Upload is [Producer.Upload] in the transaction, which is doomed if that fails.
// The producer that it returns is only for [Producer.Await], and closes by itself.
func (t *Tx) Upload(destination string, m Message, sizeBytes int64) (*Upload, *Producer) {
	if err := t.Err(); err != nil {
		return failedUpload(t.conn, err), nil
	}
	p := t.producerFor(destination)
	u := p.Upload(m, sizeBytes)
	if u.place.done {
		t.doom(u.Err())
		return u, p
	}
	t.follow(p, &u.place)
	p.unshare() // So that a slow body holds up no other transaction.
	p.retired = true
	return u, p
}

func failedUpload(c *Conn, err error) *Upload {
	return &Upload{producer: &Producer{link: link{conn: c}}, place: Call{Err: err, done: true}}
}

// producerFor keeps to one producer while that has messages of the transaction under way, and so keeps their order.
func (t *Tx) producerFor(destination string) *Producer {
	for _, w := range t.work {
		if p, ok := w.link.role.(*Producer); ok && p.destination == destination && !w.linkEnded() && !w.arrived() {
			return p
		}
	}
	return t.conn.sharedProducer(sharedKey{destination, true})
}

func (t *Tx) follow(p *Producer, call *Call) {
	w := t.workOn(&p.link)
	w.blocked++
	call.message.tx, call.follower = t.id, w
}

// maxIdleWork keeps the list short in a transaction that goes through many links.
const maxIdleWork = 16

func (t *Tx) workOn(l *link) *work {
	for _, w := range t.work {
		if w.link == l && w.linkID == l.id {
			return w
		}
	}
	if len(t.work) >= maxIdleWork {
		t.work = slices.DeleteFunc(t.work, (*work).arrived)
	}
	w := &work{tx: t, link: l, linkID: l.id}
	t.work = append(t.work, w)
	return w
}

// ended follows a send.
func (w *work) ended(call *Call, err error) error {
	if w.blocked--; err != nil {
		w.tx.doom(err)
		w.tx.conn.wake() // Its end may have been waiting for this.
		return err
	}
	outbox := &w.link.role.(*Producer).outbox
	w.number, w.segments = call.Number, outbox.writtenSegments+uint64(outbox.segments.Len())
	return nil
}

// Ack makes the acknowledgement of one of s's deliveries part of the transaction.
// An error means that nothing has changed, unless the transaction is doomed by it:
// that is when the delivery was the program's, and has gone back with its link.
func (t *Tx) Ack(s *Subscription, tag uint64) error {
	if err := t.Err(); err != nil {
		return err
	}
	if s.conn != t.conn {
		return fault.New(fault.NotHeld, "it came on another connection than the transaction's")
	}
	if err := s.checkHeld(tag); err != nil {
		if s.wasLost(tag) || s.acks.unsettled.Covers(tag, tag) {
			t.doom(err)
			return t.doomed
		}
		return err
	}
	t.workOn(&s.link)
	s.settle(tag, frame.Settle{Outcome: frame.Accepted, Tx: t.id})
	return nil
}

// linkEnded reports whether the link will write nothing more that it has been given.
func (w *work) linkEnded() bool { return w.link.gone || w.link.closeSent || w.link.id != w.linkID }

// arrived reports whether nothing can keep the work from the broker but the end of the session.
func (w *work) arrived() bool {
	if w.link.id != w.linkID {
		return false
	}
	if s, ok := w.link.role.(*Subscription); ok {
		return !slices.ContainsFunc(s.acks.unwritten, func(f frame.Settle) bool { return f.Tx == w.tx.id })
	}
	return w.blocked == 0 && w.link.ledger.answered >= w.number
}

// workIsWritten reports whether the frame that ends the transaction may go. It dooms one whose work never will.
func (t *Tx) workIsWritten() bool {
	written := true
	for _, w := range t.work {
		switch p, sends := w.link.role.(*Producer); {
		case w.arrived():
		case w.linkEnded():
			t.doom(cmp.Or(w.link.err, errors.New("a link that it used has ended")))
		case !sends || w.blocked > 0 && t.doomed == nil || p.outbox.writtenSegments < w.segments:
			written = false
		}
	}
	return written
}

// withdrawSends ends the blocked sends of a doomed transaction.
func (t *Tx) withdrawSends() {
	if t.doomed == nil {
		return
	}
	for _, w := range t.work {
		if w.blocked == 0 {
			continue
		}
		p := w.link.role.(*Producer)
		for call := p.blocked.front; call != nil; {
			next := call.next
			if call.follower == w {
				call.finish(t.doomed)
			}
			call = next
		}
		p.advance()
	}
}
