package actors

import (
	"slices"
	"sync/atomic"

	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/supervision"
)

// A batch is a run of messages on its way from an address to the same queues:
// directly, or as the token of a [journal.Synced]. It carries one hold on each
// message for each of those queues.
type batch struct {
	messages []*Message
	kept     keeping
	// The ids of journalled messages are those of their records. The others
	// count up from firstID.
	firstID uint64
	tx      txNumber
	// formerIDs are those that they had in the queue that they come from, if they do.
	formerIDs []uint64

	// The rest belongs to the address.
	from      *address
	route     *route
	durable   bool
	costBytes int64
	marks     []mark // for each of messages, as far as any has one
	keyed     bool   // some have duplicate keys
	append    uint64 // which of from's appends it is, or 0
	producers []*producer
	authors   authors
}

// firstIDOf takes where the journal has put b, if it has.
func (b *batch) firstIDOf(first journal.ID) uint64 {
	if b.kept == journalled {
		return uint64(first)
	}
	return b.firstID
}

// keeping says where the messages of a batch are kept.
type keeping uint8

const (
	inMemory   keeping = iota
	spilled            // in the journal, but only for this run
	journalled         // in the journal, for the durable queues among theirs to find after a restart
)

// A route is a set of queues, in each of the forms that sending needs.
type route struct {
	queues []*queueInfo
	// holders has the address, then the queues that are journalled, of which there are replayed, and then the others.
	holders  []journal.Holder
	replayed int
	notify   []supervision.Recipient // every queue, and then the address
	// The stretch "queues... address" of a record.
	encoded, encodedSpill []byte

	// crowded is whether a queue had its share of pinned messages in this round of admission.
	crowded bool
	round   uint64
	// shadowed is the latest that has shadows after these queues.
	shadowed *route

	// These are set only by an inbox, and by an address that a rule names. The messages have come by rules to via, and have their part of the pools of pooled.
	address     string
	via         []*outlet
	pooled      []*queueInfo
	onlyShadows bool

	// intake is set for what another member moves to a queue. It isUngauged if it was sent to another address than the one that admits it.
	intake     *intake
	isUngauged bool
}

// newRoute puts the sender last, so that a message is in its queues' mailboxes
// before it is confirmed.
func newRoute(queues []*queueInfo, address string, sender party) *route {
	r := &route{queues: queues, holders: []journal.Holder{sender.holder}}
	var others []journal.Holder
	for _, q := range queues {
		if q.journalled {
			r.holders = append(r.holders, q.holder)
		} else {
			others = append(others, q.holder)
		}
		r.notify = append(r.notify, q.ref)
	}
	if sender.ref != nil {
		r.notify = append(r.notify, sender.ref)
	}
	r.encoded, r.encodedSpill = encodeRouting(r.holders[1:], address), encodeRouting(nil, address)
	r.replayed, r.holders = len(r.holders)-1, append(r.holders, others...)
	return r
}

// appendOf is what carries b through the journal. Only a message that comes alone may be long.
func (r *route) appendOf(b *batch, from origin) *journal.Append {
	request := &journal.Append{Notify: r.notify, Token: b}
	switch b.kept {
	case inMemory:
		return request
	case spilled:
		request.Records, request.Keepers = encodeMessages(b, r.encodedSpill, from), r.holders[1:]
	case journalled:
		request.Records, request.Holders, request.Keepers = encodeMessages(b, r.encoded, from), r.holders[:1+r.replayed], r.holders[1+r.replayed:]
		if b.marks == nil && !b.keyed {
			request.Holders = request.Holders[1:]
		}
	}
	if parts := b.messages[0].parts; parts != "" {
		request.Refers = slices.Collect(parts.all())
	}
	return request
}

// An idSource numbers the messages that have no record. Their ids start with a
// set bit and the journal's epoch, so they meet neither a record's id nor those
// of an earlier run.
type idSource struct{ last atomic.Uint64 }

const (
	unjournalledBit = 1 << 63
	idCounterBits   = 44
)

func newIDSource(epoch uint64) *idSource {
	s := &idSource{}
	s.last.Store(unjournalledBit | epoch<<idCounterBits)
	return s
}

// take returns the first of count consecutive ids.
func (s *idSource) take(count int) uint64 { return s.last.Add(uint64(count)) - uint64(count) + 1 }
