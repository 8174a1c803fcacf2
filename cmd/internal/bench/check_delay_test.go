package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestTheDelayCheckerCatchesEachFault(t *testing.T) {
	// A digit delivers that message of three when it is due; e makes the rest early, x damaged.
	for script, want := range map[string]string{
		"201": "", "20": "lost", "2011": "repeated", "111": "as many repeated", "0e12": "early", "0x12": "damaged",
	} {
		c := &delayChecker{pattern: newPattern(64), longest: time.Second, lateness: newLatencies()}
		var early time.Duration
		var damage byte
		var err error
		for i := 0; i < len(script) && err == nil; i++ {
			switch script[i] {
			case 'e':
				early = 2 * clockGrain
			case 'x':
				damage = 1
			default:
				s, body := stamp{sequence: uint64(script[i] - '0'), sent: time.Minute}, make([]byte, 64)
				c.pattern.fill(body, s)
				body[63] ^= damage
				err = c.check(body, s.sent+c.delay(s.sequence)-early)
			}
		}
		if err == nil {
			err = c.finish(3)
		}
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", script, err, want)
		}
	}
}
