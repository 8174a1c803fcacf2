package play

import (
	"fmt"
	"strings"
	"testing"

	"github.com/troupemq/troupe/sim/internal/script"
)

// work is what a member has done: its actors' turns, the bytes that it has sent, and its writes.
type work [3]float64

var workNames = [...]string{"turns", "bytes sent", "writes"}

const messagesPerMember = 60

// A load has the steps for member i of n: first those of its consumers, and then those that are measured.
type load struct {
	name                 string
	consumers, producers func(i, n int) string
}

func produce(i int, destination string) string {
	return fmt.Sprintf("producer p%d %s count=%d size=256 pause=10ms at=m%[1]d\n", i, destination, messagesPerMember)
}

func nextDoor(i, n int) string { return fmt.Sprintf("receiver r%d q%[1]d at=m%d\n", i, (i+1)%n) }

var loads = []load{
	{"a queue each, consumed elsewhere", nextDoor, func(i, _ int) string { return produce(i, fmt.Sprint("q", i)) }},
	{
		// Every third consumer is too slow for its own member's producer, and the rest have room.
		"one queue, consumed everywhere",
		func(i, _ int) string {
			return fmt.Sprintf("receiver r%d orders prefetch=5 work=%s at=m%[1]d\n", i, [...]string{"1ms", "1ms", "200ms"}[i%3])
		},
		func(i, _ int) string { return produce(i, "orders") },
	},
	{
		"a topic each, subscribed elsewhere",
		func(i, n int) string { return fmt.Sprintf("receiver r%d topic://t%[1]d at=m%d\n", i, (i+1)%n) },
		func(i, _ int) string { return produce(i, fmt.Sprint("topic://t", i)) },
	},
	{"idle", nextDoor, func(int, int) string { return "" }},
}

// measure returns the work of the average member and the most of any, and how many messages have changed members.
func (l load) measure(t *testing.T, n int) (mean, most work, moved uint64) {
	var text strings.Builder
	for _, part := range []func(i, n int) string{func(i, _ int) string { return fmt.Sprintf("broker m%d member\n", i) }, l.consumers, nil, l.producers, nil} {
		if part == nil {
			text.WriteString("advance 10s\n")
			continue
		}
		for i := range n {
			text.WriteString(part(i, n))
		}
	}
	parsed, err := script.Parse(l.name, text.String())
	if err != nil {
		t.Fatal(err)
	}
	program, err := Compile(parsed)
	if err != nil {
		t.Fatal(err)
	}
	p, done := newPlay(1, nil), make([]work, n)
	for i, step := range program.steps {
		if step.perform(p); step.Word != "advance" {
			continue
		}
		for j, b := range p.brokers {
			for k, count := range []int64{b.turns, b.host.machine.SentBytes, b.host.disk.Writes} {
				done[j][k] = float64(count) - done[j][k]
			}
		}
		if i == len(program.steps)-1 {
			for _, b := range p.brokers {
				status, _ := b.clusterStatus()
				moved += status.Totals.Moved
			}
		}
	}
	if owed, _ := p.cluster.checker.Owed(false); p.failed() || owed != nil || int64(p.cluster.checker.Accepted("")) != p.messages {
		t.Fatalf("%d members have not delivered %v: %+v", n, owed, p.outcome.Violations)
	}
	for _, one := range done {
		for k := range one {
			mean[k], most[k] = mean[k]+one[k]/float64(n), max(most[k], one[k])
		}
	}
	return mean, most, moved
}

// The counts are of the same simulated run every time, so the margins are for changes to the broker.
func TestEachMembersWorkStaysFlat(t *testing.T) {
	const meanGrowth, mostGrowth = 1.25, 3 // Several sources may happen to pick one sink.
	for _, l := range loads {
		t.Run(l.name, func(t *testing.T) {
			t.Parallel()
			var fewMean, fewMost work
			for _, n := range []int{3, 10, 30} {
				mean, most, moved := l.measure(t, n)
				t.Logf("%2d members: %.0f on average, at most %.0f, of %q; %d moves a member", n, mean, most, workNames, moved/uint64(n))
				if l.producers(0, n) != "" && moved < uint64(n*messagesPerMember/10) {
					t.Errorf("with %d members, only %d messages have crossed", n, moved)
				}
				if n == 3 {
					fewMean, fewMost = mean, most
				}
				for k, name := range workNames {
					if mean[k] > meanGrowth*fewMean[k] || most[k] > mostGrowth*fewMost[k] {
						t.Errorf("%s: %d members have %.0f each and at most %.0f, where 3 have %.0f and %.0f", name, n, mean[k], most[k], fewMean[k], fewMost[k])
					}
				}
			}
		})
	}
}
