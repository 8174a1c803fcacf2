package paging

import (
	"math"
	"time"

	"github.com/troupemq/troupe/supervision"
)

const (
	// Extra credit stops at one part in extraShare of the limit, so producers
	// that sit on theirs can slow the others but never stop them.
	extraShare = 4

	// Requests are served in order, or a large one would starve. But what it
	// waits for may never be freed. So when a stallPeriod frees nothing, the
	// smaller ones behind it may pass for a passPeriod.
	stallPeriod = 100 * time.Millisecond
	passPeriod  = time.Second
)

// BudgetSpec declares the actor that rations limitBytes of memory, of which
// storedBytes are in use already, and readShareBytes are only for reading. It
// takes *[Request], [Cancel], [Spend], [Free], [CloseAccount] and [Inquiry].
func BudgetSpec(limitBytes, readShareBytes, storedBytes int64, holdups *Holdups) supervision.Spec {
	return supervision.Spec{Kind: "budget", New: func() supervision.Actor {
		return &budget{Usage: Usage{LimitBytes: limitBytes, StoredBytes: storedBytes}, readShareBytes: readShareBytes, holdups: holdups}
	}}
}

type budget struct {
	Usage
	// recallable are the open accounts that have been granted something since their last Recall,
	// which may never come. A closed one would keep all of its owner's memory.
	recallable    Index[*Account]
	lastRecallKey uint64

	readShareBytes int64
	readers        supervision.FIFO[*Request]
	// Lasting requests join the readers when their share has room, and count toward it from then.
	lasting      supervision.FIFO[*Request]
	lastingBytes int64

	caches      []*Account // those that have something cached, and some that had
	cachedBytes int64
	pruneAt     int

	waiting    Index[*Request] // by place
	lastPlace  uint64
	needBytes  int64 // of all that wait
	leastBytes int64 // no request that waits needs less

	holdups   *Holdups
	passing   bool
	reviewing bool // a review is due
}

// review carries how much was free, and who was first, when it was set.
type review struct {
	first     *Request
	freeBytes int64
}

func (b *budget) Receive(_ *supervision.Context, message any) {
	switch m := message.(type) {
	case *Request:
		switch {
		case m.Lasting:
			m.Account.lasting = true
			b.lasting.Push(m)
		case m.Reading:
			b.readers.Push(m)
		case m.NeedBytes == 0:
			b.grant(m, b.waiting.Len() == 0)
		default:
			b.enqueue(m)
		}
	case Cancel:
		if b.dequeue(m.Request) {
			m.Request.Account.owner.Post(Grant{Request: m.Request})
		}
	case Spend:
		b.debit(m.Account, m.CreditBytes)
		b.StoredBytes += m.StoredBytes
		b.noteCache(m.Account, m.CachedBytes)
	case Free:
		b.StoredBytes -= m.Bytes
	case CloseAccount:
		b.debit(m.Account, m.Account.creditBytes)
		b.noteCache(m.Account, 0)
		b.recallable.Remove(m.Account.recallKey)
		b.dropReaders(m.Account)
		for r := b.after(0); r != nil; r = b.after(r.place) {
			if r.Account == m.Account {
				b.dequeue(r)
			}
		}
	case Inquiry:
		m.ReplyTo.Post(b.Usage)
	case review:
		b.reviewing = false
		b.passing = !b.passing && b.after(0) == m.first && b.freeBytes() <= m.freeBytes
	}
}

func (b *budget) Flush(ctx *supervision.Context) {
	b.serveReaders()
	heldUp := b.serve()
	b.shed()
	b.noteHoldups()
	if b.waiting.Len() == 0 && b.readers.Len() == 0 {
		b.passing = false
		return
	}

	for b.recallable.Len() > 0 {
		key, _ := b.recallable.Seek(0)
		account, _ := b.recallable.Remove(key)
		account.recallKey = 0
		if account.creditBytes > 0 {
			account.owner.Post(Recall{})
		}
	}

	if b.passing = b.passing && b.waiting.Len() > 0; !b.reviewing && (heldUp || b.passing) {
		period := stallPeriod
		if b.passing {
			period = passPeriod
		}
		b.reviewing = true
		ctx.After(period, review{b.after(0), b.freeBytes()})
	}
}

// freeBytes is what there is for requests that are not for reading.
func (b *budget) freeBytes() int64 { return b.unusedBytes() - b.readShareBytes }

func (b *budget) debit(account *Account, bytes int64) {
	account.creditBytes -= bytes
	if b.CreditBytes -= bytes; account.lasting {
		b.lastingBytes -= bytes
	}
}

// serve grants what it may, and reports whether a request that fits is held up
// behind one that does not. It runs every turn, so it stops as soon as it knows.
func (b *budget) serve() (heldUp bool) {
	plenty := b.needBytes <= b.freeBytes()
	behind, leastBytes := false, int64(math.MaxInt64)
	for r := b.after(0); r != nil; r = b.after(r.place) {
		fits := r.NeedBytes <= b.freeBytes()
		switch {
		case fits && (!behind || b.passing):
			b.dequeue(r)
			b.grant(r, plenty)
		case fits, b.freeBytes() < b.leastBytes:
			return fits
		default:
			behind, leastBytes = true, min(leastBytes, r.NeedBytes)
		}
	}
	b.leastBytes = leastBytes
	return false
}

func (b *budget) enqueue(r *Request) {
	b.lastPlace++
	r.place = b.lastPlace
	b.waiting.Add(r.place, r)
	b.needBytes += r.NeedBytes
	b.leastBytes = min(b.leastBytes, r.NeedBytes)
}

// dequeue reports whether r was waiting.
func (b *budget) dequeue(r *Request) bool {
	_, waited := b.waiting.Remove(r.place)
	if waited {
		b.needBytes -= r.NeedBytes
	}
	return waited
}

// after is the first waiting request behind place, or nil.
func (b *budget) after(place uint64) *Request {
	if _, r := b.waiting.Seek(place + 1); r != nil {
		return *r
	}
	return nil
}

func (b *budget) grant(r *Request, withExtra bool) {
	bytes := r.NeedBytes
	if withExtra {
		spare := min(b.freeBytes(), b.LimitBytes/extraShare-b.CreditBytes) - r.NeedBytes
		bytes += max(0, min(r.ExtraBytes, spare))
	}
	b.CreditBytes += bytes
	r.Account.creditBytes += bytes
	if bytes > 0 && r.Account.recallKey == 0 {
		b.lastRecallKey++
		r.Account.recallKey = b.lastRecallKey
		b.recallable.Add(b.lastRecallKey, r.Account)
	}
	r.Account.owner.Post(Grant{r, bytes})
}
