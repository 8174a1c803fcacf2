package paging

import (
	"slices"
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
// storedBytes are in use already. It takes *[Request], [Cancel], [Spend],
// [Free], [CloseAccount] and [Inquiry].
func BudgetSpec(limitBytes, storedBytes int64) supervision.Spec {
	return supervision.Spec{Kind: "budget", New: func() supervision.Actor {
		return &budget{Usage: Usage{LimitBytes: limitBytes, StoredBytes: storedBytes}}
	}}
}

type budget struct {
	Usage
	waiting    []*Request
	recallable []*Account // granted something since their last Recall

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
		if m.NeedBytes == 0 {
			b.grant(m, len(b.waiting) == 0)
		} else {
			b.waiting = append(b.waiting, m)
		}
	case Cancel:
		if i := slices.Index(b.waiting, m.Request); i >= 0 {
			b.waiting = slices.Delete(b.waiting, i, i+1)
			m.Request.Account.owner.Post(Grant{Request: m.Request})
		}
	case Spend:
		m.Account.creditBytes -= m.CreditBytes
		b.CreditBytes -= m.CreditBytes
		b.StoredBytes += m.StoredBytes
	case Free:
		b.StoredBytes -= m.Bytes
	case CloseAccount:
		b.CreditBytes -= m.Account.creditBytes
		m.Account.creditBytes = 0
		b.waiting = slices.DeleteFunc(b.waiting, func(r *Request) bool { return r.Account == m.Account })
	case Inquiry:
		m.ReplyTo.Post(b.Usage)
	case review:
		b.reviewing = false
		b.passing = !b.passing && len(b.waiting) > 0 && b.waiting[0] == m.first && b.freeBytes() <= m.freeBytes
	}
}

func (b *budget) Flush(ctx *supervision.Context) {
	var needBytes int64
	for _, r := range b.waiting {
		needBytes += r.NeedBytes
	}
	plenty := needBytes <= b.freeBytes()

	kept, heldUp := b.waiting[:0], false
	for _, r := range b.waiting {
		fits := r.NeedBytes <= b.freeBytes()
		if fits && (len(kept) == 0 || b.passing) {
			b.grant(r, plenty)
			continue
		}
		heldUp = heldUp || fits
		kept = append(kept, r)
	}
	clear(b.waiting[len(kept):])
	b.waiting = kept
	if len(kept) == 0 {
		b.passing = false
		return
	}

	for _, account := range b.recallable {
		account.recallable = false
		if account.creditBytes > 0 {
			account.owner.Post(Recall{})
		}
	}
	b.recallable = nil

	if !b.reviewing && (heldUp || b.passing) {
		period := stallPeriod
		if b.passing {
			period = passPeriod
		}
		b.reviewing = true
		ctx.After(period, review{kept[0], b.freeBytes()})
	}
}

func (b *budget) grant(r *Request, withExtra bool) {
	bytes := r.NeedBytes
	if withExtra {
		spare := min(b.freeBytes(), b.LimitBytes/extraShare-b.CreditBytes) - r.NeedBytes
		bytes += max(0, min(r.ExtraBytes, spare))
	}
	b.CreditBytes += bytes
	r.Account.creditBytes += bytes
	if bytes > 0 && !r.Account.recallable {
		r.Account.recallable = true
		b.recallable = append(b.recallable, r.Account)
	}
	r.Account.owner.Post(Grant{r, bytes})
}
