package paging

import "github.com/troupemq/troupe/supervision"

// An Account holds credit: memory that is promised but holds no stored message.
// Its owner only names it; its contents belong to the budget actor.
type Account struct {
	owner       supervision.Recipient
	creditBytes int64
	recallKey   uint64 // among the budget's recallable, or 0
	lasting     bool
	cachedBytes int64
	listed      bool // among the budget's caches
}

// NewAccount returns an empty account. Owner gets its [Grant], [Recall] and [Shed] messages.
func NewAccount(owner supervision.Recipient) *Account { return &Account{owner: owner} }

// A Request asks the budget for credit, and gets exactly one [Grant].
// It is posted by pointer.
type Request struct {
	Account *Account
	// NeedBytes is granted whole, however long that takes. It must not exceed
	// the limit, less the read share unless Reading is set.
	NeedBytes int64
	// Reading is for memory that drains queues. It goes before the other
	// requests, may use the read share, and is never recalled.
	Reading bool
	// Lasting is for reading whose end is up to a client. The accounts that make
	// such requests make no others, and together get a quarter of the limit.
	Lasting bool
	// ExtraBytes is granted as far as there is memory to spare.
	ExtraBytes int64
	// Tag is the requester's own.
	Tag any

	place uint64 // in the budget's line, from 1; only the budget touches it
}

// A Grant answers a [Request].
type Grant struct {
	Request *Request
	Bytes   int64
}

// Cancel has a [Request] that still waits answered at once, with nothing.
type Cancel struct{ Request *Request }

// Recall asks an account's owner to give back what it is not about to use.
type Recall struct{}

// Spend takes credit out of an account, and adds to what is stored.
type Spend struct {
	Account                  *Account
	CreditBytes, StoredBytes int64
	// CachedBytes is how much the account's owner could now free if it were asked to.
	CachedBytes int64
}

// Shed asks an account's owner to free what it has cached beyond KeepBytes. The
// budget takes it to have none until its next [Spend].
type Shed struct{ KeepBytes int64 }

// Free subtracts from what is stored. A negative amount adds to it, limit or no.
type Free struct{ Bytes int64 }

// CloseAccount takes back all of an account's credit and drops its requests.
type CloseAccount struct{ Account *Account }

// An Inquiry has the budget post its [Usage] to ReplyTo.
type Inquiry struct{ ReplyTo supervision.Recipient }

// Usage is the state of the budget. Nothing is granted that would take
// CreditBytes + StoredBytes past LimitBytes.
type Usage struct {
	LimitBytes, CreditBytes, StoredBytes int64
}

func (u Usage) unusedBytes() int64 { return u.LimitBytes - u.CreditBytes - u.StoredBytes }
