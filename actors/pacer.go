package actors

import "time"

// burstPeriod is how much of its rate a pacer saves up. Without some, every
// late timer would cost throughput.
const burstPeriod = 20 * time.Millisecond

// A pacer is a token bucket that holds a link to a maximum rate.
type pacer struct {
	perSecond float64
	tokens    float64
	filled    time.Duration
	waking    bool // its owner has a timer set
}

// newPacer returns nil for a rate that sets no limit.
func newPacer(perSecond float64, now time.Duration) *pacer {
	if !(perSecond > 0) || perSecond > 1e9 {
		return nil
	}
	return &pacer{perSecond: perSecond, tokens: 1, filled: now}
}

// allowance is how many messages may pass now.
func (p *pacer) allowance(now time.Duration) uint64 {
	burst := 1 + p.perSecond*burstPeriod.Seconds()
	p.tokens = min(burst, p.tokens+p.perSecond*(now-p.filled).Seconds())
	p.filled = now
	return uint64(max(0, p.tokens))
}

func (p *pacer) take(messages int) { p.tokens -= float64(messages) }

// wait is how long to sleep before asking again.
func (p *pacer) wait() time.Duration {
	seconds := min((1-p.tokens)/p.perSecond, time.Hour.Seconds())
	return max(time.Millisecond, time.Duration(seconds*float64(time.Second))+time.Microsecond)
}
