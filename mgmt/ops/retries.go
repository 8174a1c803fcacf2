package ops

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/internal/bare"
	"github.com/troupemq/troupe/supervision"
)

// The bounds on retries: how many may run, and how many that have ended are remembered.
const (
	MaxRunningRetries    = 16
	MaxRememberedRetries = 100
)

// RetryEnded is the type of the notification that each retry gives.
const RetryEnded actors.NoticeType = "RETRY_ENDED"

var onRetries = guard{"manage on the address of the retry's queue; it sees only such", onSome.permit}

// retryBook has the retries of this run of the broker. The actors write to it, so its lock is never held while waiting.
type retryBook struct {
	mu sync.Mutex
	// ended is in the order of their ends.
	running, ended []*retry
	lastNumber     int64
	totals         RetryTotals
}

// RetryTotals count from the broker's start.
type RetryTotals struct {
	Running int
	Retried int64
	// Ended is by state.
	Ended map[string]int64
}

type retry struct {
	admin.Retry // The book's lock guards it.
	who         Caller
	// These two are its queue's.
	address     string
	queueNumber uint64
	// expectedSkips is how many the plan knew, or could not rule out, that it would leave.
	expectedSkips int64
	// cancel may be called once begun is closed.
	cancel      func()
	begun, over chan struct{}
}

// RetryTotals is for the metrics.
func (m *Manager) RetryTotals() RetryTotals {
	b := &m.retries
	b.mu.Lock()
	defer b.mu.Unlock()
	totals := RetryTotals{len(b.running), b.totals.Retried, map[string]int64{admin.RetryDone: 0, admin.RetryCanceled: 0, admin.RetryFailed: 0}}
	maps.Copy(totals.Ended, b.totals.Ended)
	return totals
}

// refusal keeps two retries off the same messages, whose rates would add up. The caller holds the lock.
func (b *retryBook) refusal(queue actors.Queue, in admin.DeadLetterSelection) error {
	meet := func(a, b string) bool { return a == "" || b == "" || a == b }
	for _, r := range b.running {
		if r.queueNumber == queue.Number && meet(r.Origin, in.Origin) && meet(r.Reason, in.Reason) {
			return fault.New(fault.InUse, "the retry %s is at work on these messages; wait for it, cancel it, or choose another origin or reason", r.ID)
		}
	}
	if len(b.running) >= MaxRunningRetries {
		return fault.New(fault.LimitExceeded, "%d retries are running, which is the most; wait for one, or cancel it", MaxRunningRetries)
	}
	return nil
}

func (b *retryBook) locked(f func() error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return f()
}

func startRetry(c *call, in admin.RetrySpec) (out admin.Retry, err error) {
	if in.Rate != 0 && in.Rate < actors.MinRetryRate {
		return out, invalid("the rate is %v; give at least %v a second, or none for no limit", in.Rate, actors.MinRetryRate)
	}
	b := &c.retries
	if err := b.locked(func() error { return b.refusal(c.queue, in.DeadLetterSelection) }); err != nil { // Before a long count too.
		return out, err
	}
	p, err := c.planRetry(in.DeadLetterSelection)
	if err != nil {
		return out, err
	}
	r := &retry{who: c.Caller, address: c.queue.Address, queueNumber: c.queue.Number, expectedSkips: p.staying + p.Others, Retry: admin.Retry{
		Queue: in.Name, Origin: in.Origin, Reason: in.Reason, Filter: in.Filter, Rate: in.Rate, User: c.User,
		Started: c.Now().UTC(), State: admin.RetryRunning, Total: p.Count + p.Others,
	}}
	r.begun, r.over = make(chan struct{}), make(chan struct{})
	err = b.locked(func() error {
		if err := b.refusal(c.queue, in.DeadLetterSelection); err != nil {
			return err
		}
		// From the time, so that an id from before a restart names no other retry.
		b.lastNumber = max(b.lastNumber+1, r.Started.UnixMilli())
		r.ID, b.running = strconv.FormatInt(b.lastNumber, 36), append(b.running, r)
		out = r.Retry
		return nil
	})
	if err != nil {
		return out, err
	}
	p.selection.Through = p.census.Through
	order := actors.PacedRetry{ID: out.ID, Queue: c.queue, Selection: p.selection, After: p.census.After, Rate: in.Rate, By: c.Login}
	m := c.Manager
	r.cancel = c.Core.StartRetry(order, supervision.RecipientFunc(func(progress any) { m.onRetryProgress(r, progress.(actors.RetryProgress)) }))
	close(r.begun)
	return out, nil
}

func (m *Manager) onRetryProgress(r *retry, p actors.RetryProgress) {
	now := m.retries.note(r, p)
	if !p.Ended {
		return
	}
	var err error
	detail := fmt.Sprintf("the retry %s is %s: %d of %d returned, %d skipped", now.ID, now.State, now.Retried, now.Total, now.Skipped)
	if now.Error != "" {
		err, detail = &admin.Error{Message: now.Error}, fmt.Sprintf("the retry %s has failed: %d of %d returned; %s", now.ID, now.Retried, now.Total, now.Error)
	}
	m.Audit(r.who, "retry.end", plainJSON(map[string]any{
		"id": now.ID, "name": now.Queue, "state": now.State, "total": now.Total, "retried": now.Retried, "skipped": now.Skipped,
	}), err)
	m.Core.Notify(actors.Notice{Type: RetryEnded, Address: r.address, Queue: now.Queue, User: now.User, Detail: detail})
	close(r.over)
}

// note returns r as it is with p.
func (b *retryBook) note(r *retry, p actors.RetryProgress) admin.Retry {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.totals.Retried += p.Retried - r.Retried
	// One that was held when they were counted may have come free.
	r.Total, r.Retried, r.Skipped, r.Waiting = max(r.Total, p.Retried), p.Retried, p.Passed, p.Waiting
	switch unexpected := p.Passed - r.expectedSkips; {
	case !p.Ended:
		return r.Retry
	case p.Err != nil:
		r.State, r.Error = admin.RetryFailed, p.Err.Error()
	case p.Canceled:
		r.State = admin.RetryCanceled
	case unexpected > 0 && r.Retried < r.Total:
		r.State = admin.RetryFailed
		r.Error = fmt.Sprintf("%d stay in the queue, since their origin or the right to manage it went meanwhile; a preview says which", unexpected)
	default:
		r.State = admin.RetryDone
	}
	if b.totals.Ended == nil {
		b.totals.Ended = map[string]int64{}
	}
	b.totals.Ended[r.State]++
	b.running = slices.DeleteFunc(b.running, func(other *retry) bool { return other == r })
	if b.ended = append(b.ended, r); len(b.ended) > MaxRememberedRetries {
		b.ended = slices.Delete(b.ended, 0, 1)
	}
	return r.Retry
}

func (b *retryBook) describe(r *retry) admin.Retry {
	b.mu.Lock()
	defer b.mu.Unlock()
	return r.Retry
}

// visibleRetries are those of the queues that the caller may manage.
func (c *call) visibleRetries() []*retry {
	b := &c.retries
	b.mu.Lock()
	all := slices.Concat(b.running, b.ended)
	b.mu.Unlock()
	return slices.DeleteFunc(all, func(r *retry) bool { return c.mayManage(r.address) != nil })
}

func (c *call) findRetry(id string) (*retry, error) {
	for _, r := range c.visibleRetries() {
		if r.ID == id {
			return r, nil
		}
	}
	return nil, fault.New(fault.NotFound, "there is no retry %.80q; the broker keeps the last %d, and none over a restart", id, MaxRememberedRetries)
}

func listRetries(c *call, in admin.Page) (out admin.Retries, err error) {
	out.Retries, out.Next, err = pageOf(in, mapped(c.visibleRetries(), c.retries.describe), func(r admin.Retry) string { return r.ID })
	return out, err
}

func showRetry(c *call, in bare.RetryID) (admin.Retry, error) {
	r, err := c.findRetry(in.ID)
	if err != nil {
		return admin.Retry{}, err
	}
	return c.retries.describe(r), nil
}

func cancelRetry(c *call, in bare.RetryID) (out admin.Retry, _ error) {
	r, err := c.findRetry(in.ID)
	if err != nil {
		return out, err
	}
	if out = c.retries.describe(r); out.State != admin.RetryRunning {
		return out, fault.New(fault.WrongState, "the retry %s has ended already", out.ID)
	}
	<-r.begun
	r.cancel()
	select {
	case <-r.over:
		return c.retries.describe(r), nil
	case <-c.ctx.Done():
		return out, c.ctx.Err()
	case <-c.Stopped:
		return out, errStopping
	}
}
