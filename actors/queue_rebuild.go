package actors

import (
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/supervision"
)

// A rebuild is a respawned queue's replay of the journal. Until it ends, the
// queue takes messages and consumers but delivers nothing.
type rebuild struct {
	replay  Replay
	barrier journal.ID
	lease   leased
}

func (q *queue) start(ctx *supervision.Context) {
	q.plain.wants, q.plain.scanned, q.emptySince = ready, true, ctx.Elapsed()
	if ctx.Epoch() == 1 {
		q.resumeLease(q.recovered)
		return
	}
	if suspect := q.store.entries.Get(q.inHand); suspect != nil {
		suspect.strikes++
	}
	q.inHand = 0
	for _, e := range q.store.entries.All() {
		if e.state == handed {
			e.fail()
		}
		e.state, e.counted = unfiled, false
	}
	if !q.info.journalled {
		return
	}
	q.rebuild = &rebuild{replay: Replay{only: q.info.id}}
	q.out.post(q.journal, &journal.Replay{Holder: q.info.id, To: ctx.Self(), Token: q.rebuild, Key: keyOf(leaseKey, q.info.id)})
}

// resumeLease takes over a lease whose count has been turned into marks.
// It is rewritten, or a second crash would mark that many messages more.
func (q *queue) resumeLease(l leased) {
	q.lease.through = l.through
	if l.count > 0 {
		q.entries = append(q.entries, leaseEntry(q.info.id, leased{through: l.through}))
	}
}

func (q *queue) onReplayBegun(ctx *supervision.Context, m journal.ReplayBegun) {
	r := q.rebuild
	if m.Token != any(r) {
		return
	}
	var err error
	if r.lease, err = decodeLease(m.Value); err != nil {
		ctx.Fail(err)
	}
	r.barrier = m.Barrier
	r.replay.known = make(map[uint64]*Message, q.store.entries.Len())
	for _, e := range q.store.entries.All() {
		r.replay.known[e.id] = e.msg
	}
	q.out.post(q.journal, journal.ReplayNext{Holder: q.info.id})
}

func (q *queue) onReplayed(ctx *supervision.Context, m journal.Replayed) {
	r := q.rebuild
	if m.Token != any(r) {
		return
	}
	for _, record := range m.Records {
		if err := r.replay.Visit(record.ID, record.Data); err != nil {
			ctx.Fail(err)
		}
	}
	if !m.Done {
		q.out.post(q.journal, journal.ReplayNext{Holder: q.info.id})
		return
	}
	r.lease.through, _ = q.store.restore(r.replay.queue(q.info.id), r.barrier, r.lease)
	q.resumeLease(r.lease)
	q.rebuild = nil
	ctx.Log().Info("queue rebuilt from the journal", "queue", q.info.name, "messages", q.store.entries.Len())
}
