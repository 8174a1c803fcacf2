package actors

import "github.com/troupemq/troupe/supervision"

// An outbox holds a turn's effects until its logic has run to the end. A turn
// that panics thus has no effect at all, and never half of one.
type outbox struct{ postings []posting }

type posting struct {
	to      supervision.Recipient
	message any
}

func (o *outbox) post(to supervision.Recipient, message any) {
	o.postings = append(o.postings, posting{to, message})
}

func (o *outbox) flush() {
	for _, p := range o.postings {
		p.to.Post(p.message)
	}
	o.postings = emptied(o.postings)
}

// emptied readies a slice for reuse, without keeping what it pointed to alive.
func emptied[T any](s []T) []T {
	clear(s)
	return s[:0]
}
