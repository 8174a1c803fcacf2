package actors

import (
	"sync/atomic"

	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/supervision"
)

// A batch is a run of messages on its way from an address to the same queues:
// directly, or as the token of a [journal.Synced]. It carries one hold on each
// message for each of those queues.
type batch struct {
	messages []*Message
	// The ids of journalled messages are those of their records. The others
	// count up from firstID.
	journalled bool
	firstID    uint64

	// The rest belongs to the address.
	from      *address
	route     *route
	durable   bool
	append    uint64 // which of from's appends it is, or 0
	producers []*producer
}

// A route is a set of queues, in each of the forms that sending needs.
type route struct {
	queues  []*queueInfo
	holders []journal.Holder        // the queues that the journal keeps messages for
	notify  []supervision.Recipient // every queue, and then the address
	encoded []byte
}

// newRoute puts the address last, so that a message is in its queues' mailboxes
// before it is confirmed.
func newRoute(queues []*queueInfo, address *addressInfo) *route {
	r := &route{queues: queues}
	for _, q := range queues {
		if q.journalled {
			r.holders = append(r.holders, q.id)
		}
		r.notify = append(r.notify, q.ref)
	}
	r.notify = append(r.notify, address.ref)
	r.encoded = encodeRouting(r.holders, address.name)
	return r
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
