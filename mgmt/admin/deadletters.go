package admin

import (
	"context"
	"time"

	"github.com/troupemq/troupe/mgmt/internal/bare"
)

// DeadLetters are those of one queue, by origin and reason, with the largest group first.
type DeadLetters struct {
	Queue  string            `json:"queue"`
	Groups []DeadLetterGroup `json:"groups"`
	// Others counts the messages that are in no listed group.
	Others int64 `json:"others"`
}

// A DeadLetterGroup is the messages that have left one queue for one reason.
type DeadLetterGroup struct {
	Origin    string    `json:"origin"`
	Reason    string    `json:"reason"`
	Count     int64     `json:"count"`
	SizeBytes int64     `json:"sizeBytes"`
	Oldest    time.Time `json:"oldest"`
	Newest    time.Time `json:"newest"`
	// Sample is the first of them, with the start of its body.
	Sample WholeMessage `json:"sample"`
}

// A DeadLetterSelection picks those of a queue's dead letters that fit all that it gives.
type DeadLetterSelection struct {
	Name   string `json:"name" is:"required" doc:"the queue that holds the dead letters"`
	Origin string `json:"origin,omitempty" doc:"only those that came from this queue"`
	Reason string `json:"reason,omitempty" enum:"expired,failed,rejected,poison,crashed,operator" doc:"only those that left for this reason"`
	Filter string `json:"filter,omitempty" doc:"only those that match this filter"`
}

// A RetryPreview says what a retry would do.
type RetryPreview struct {
	Queue string `json:"queue"`
	// Count is how many would go back.
	Count   int64         `json:"count"`
	Targets []RetryTarget `json:"targets"`
	// Held would stay, since consumers or transactions have them.
	Held int64 `json:"held"`
	// Others would be tried too, but have more origins than a preview looks into. They are not in Count.
	Others int64 `json:"others"`
	// Messages are the first few, with the start of their bodies.
	Messages []WholeMessage `json:"messages"`
}

// A RetryTarget is a queue that dead letters would go back to.
type RetryTarget struct {
	Queue         string `json:"queue"`
	Count         int64  `json:"count"`
	ConsumerCount int    `json:"consumerCount"`
	// Problem says why these would stay where they are, if they would.
	Problem string `json:"problem,omitempty"`
	// Note is what else to know before they go back, such as that the queue is paused.
	Note string `json:"note,omitempty"`
}

// A RetrySpec starts a retry of the dead letters that the queue has now.
type RetrySpec struct {
	DeadLetterSelection
	Rate float64 `json:"rate,omitempty" doc:"at most this many a second; no limit by default"`
}

// The states of a [Retry].
const (
	RetryRunning  = "running"
	RetryDone     = "done"
	RetryCanceled = "canceled"
	RetryFailed   = "failed"
)

// A Retry returns dead letters, each to the one queue or subscription that it failed in.
type Retry struct {
	ID      string    `json:"id"`
	Queue   string    `json:"queue"`
	Origin  string    `json:"origin"`
	Reason  string    `json:"reason"`
	Filter  string    `json:"filter"`
	Rate    float64   `json:"rate"`
	User    string    `json:"user"`
	Started time.Time `json:"started"`
	State   string    `json:"state"`
	// Total is how many it set out to return, and Retried how many it has.
	Total   int64 `json:"total"`
	Retried int64 `json:"retried"`
	// Skipped is how many it has left, since their origins have gone or are not the user's to manage.
	Skipped int64 `json:"skipped"`
	// Waiting says what holds a running one up, other than its rate.
	Waiting string `json:"waiting,omitempty"`
	Error   string `json:"error,omitempty"`
}

// Retries are those that are running, and the latest that have ended.
type Retries struct {
	Retries []Retry `json:"retries"`
	Next    *string `json:"next"`
}

// DeadLetters groups those of a queue by origin and reason.
func (c *Client) DeadLetters(ctx context.Context, in DeadLetterSelection) (DeadLetters, error) {
	return call[DeadLetters](ctx, c, "dead-letter.list", in)
}

// PreviewRetry says what [Client.StartRetry] would do, and changes nothing.
func (c *Client) PreviewRetry(ctx context.Context, in DeadLetterSelection) (RetryPreview, error) {
	return call[RetryPreview](ctx, c, "dead-letter.preview", in)
}

// StartRetry returns once the retry has begun. It goes on without its caller, but not over a restart.
func (c *Client) StartRetry(ctx context.Context, in RetrySpec) (Retry, error) {
	return call[Retry](ctx, c, "dead-letter.retry", in)
}

// Retries lists them in the order of their starts.
func (c *Client) Retries(ctx context.Context, in Page) (Retries, error) {
	return call[Retries](ctx, c, "retry.list", in)
}

// Retry says how far one has come.
func (c *Client) Retry(ctx context.Context, id string) (Retry, error) {
	return call[Retry](ctx, c, "retry.show", bare.RetryID{ID: id})
}

// CancelRetry returns once the retry has ended. What it has not returned stays in its queue.
func (c *Client) CancelRetry(ctx context.Context, id string) (Retry, error) {
	return call[Retry](ctx, c, "retry.cancel", bare.RetryID{ID: id})
}
