package actors_test

import (
	"fmt"
	"testing"

	"github.com/troupemq/troupe/actors"
)

func TestNewcomerFindsLastValuesThatWereStillWaitingForTheirRound(t *testing.T) {
	t.Run("browser", func(t *testing.T) { joinDuringRounds(t, browsing) })
	t.Run("consumer", func(t *testing.T) { joinDuringRounds(t) })
}

func joinDuringRounds(t *testing.T, change ...func(*actors.OpenConsumer)) {
	config := withSetting(actors.Setting{LastValue: new(true)})
	config.MemoryLimitBytes = 8 << 10
	r := newRig(t, config)
	list := notes(200, func(i int, n *note) { n.key = fmt.Sprint(i) })
	list[199].urgency = 1
	p := r.producer("q")
	for _, n := range list {
		p.unsent = append(p.unsent, &actors.Message{
			Body: []byte(n.body), Format: actors.FormatNative, Durable: true, Urgency: n.urgency, Rules: &actors.Rules{LastValueKey: n.key},
		})
	}
	for p.pump(); p.confirmed < len(list); {
		if !r.world.Scheduler.Step() {
			r.Fatalf("%d confirmed", p.confirmed)
		}
	}
	r.consumer("q", 5000, change...).expect(bodiesOf(append(list[199:], list[:199]...), nil)...)
}
