package bench

import (
	"errors"
	"fmt"
	"time"
)

// clockGrain is how finely a broker keeps time.
const clockGrain = time.Millisecond

// scramble maps numbers one to one onto others that look random (SplitMix64).
func scramble(n uint64) uint64 {
	n += 0x9E3779B97F4A7C15
	n = (n ^ n>>30) * 0xBF58476D1CE4E5B9
	n = (n ^ n>>27) * 0x94D049BB133111EB
	return n ^ n>>31
}

// A delayChecker makes sure that delayed messages come once, intact and not
// early. They have no order to check, so it compares a sum over their scrambled
// numbers, which takes no memory.
type delayChecker struct {
	pattern    *pattern
	longest    time.Duration
	lateness   latencies
	count, sum uint64
}

// delay is from a fifth of the longest up to it.
func (c *delayChecker) delay(sequence uint64) time.Duration {
	return c.longest - time.Duration(scramble(sequence)%uint64(c.longest-c.longest/5))
}

func (c *delayChecker) check(body []byte, now time.Duration) error {
	s, intact := c.pattern.read(body)
	if !intact {
		return fmt.Errorf("a message is damaged: its %d bytes are not any that were sent", len(body))
	}
	late := now - s.sent - c.delay(s.sequence)
	if late < -clockGrain {
		return fmt.Errorf("message %d came %v early", s.sequence, -late)
	}
	c.lateness.record(late)
	c.count, c.sum = c.count+1, c.sum+scramble(s.sequence)
	return nil
}

func (c *delayChecker) finish(sent uint64) error {
	if c.count != sent {
		return fmt.Errorf("messages are lost or repeated: %d were confirmed, and %d came", sent, c.count)
	}
	var sum uint64
	for sequence := range sent {
		sum += scramble(sequence)
	}
	if sum != c.sum {
		return errors.New("some messages are lost, and as many repeated")
	}
	return nil
}
