package actors_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/supervision/seeded"
)

// plainQueue is the rules written the slow and obvious way.
type plainQueue struct {
	items   []*item // in order of arrival
	expired []note
}

type item struct {
	note
	sent     time.Time
	holder   *puller
	tag      uint64
	failed   bool
	losses   int
	doubtful bool // it has been through a crash
	replaced bool
}

type puller struct {
	*consumer
	colour  string
	shunned []*item
}

func (q *plainQueue) tidy(now time.Time) {
	q.items = slices.DeleteFunc(q.items, func(it *item) bool {
		expired := it.holder == nil && !it.replaced && it.ttl > 0 && now.Sub(it.sent) >= it.ttl
		if expired {
			q.expired = append(q.expired, it.note)
		}
		return expired || it.holder == nil && it.replaced
	})
}

func (q *plainQueue) line(now time.Time, colour string) (line []*item) {
	q.tidy(now)
	for _, it := range q.items {
		if it.holder == nil && now.Sub(it.sent) >= it.delay && (colour == "" || colour == it.colour) {
			line = append(line, it)
		}
	}
	slices.SortStableFunc(line, func(a, b *item) int { return cmp.Compare(b.urgency, a.urgency) })
	return line
}

// deal cuts a line short at a message that two lost consumers have held, since that is only ever held alone.
func (q *plainQueue) deal(line []*item, to *puller) []*item {
	suspect := func(it *item) bool { return it.losses >= 2 }
	held := slices.DeleteFunc(slices.Clone(q.items), func(it *item) bool { return it.holder != to })
	for i, it := range line {
		if held = append(held, it); len(held) > 1 && slices.ContainsFunc(held, suspect) {
			return line[:i]
		}
	}
	return line
}

// giveBack is for a lost consumer, or with nil for a crash, which counts against no message.
func (q *plainQueue) giveBack(from *puller) {
	for _, it := range q.items {
		if it.holder != nil && (from == nil || it.holder == from) {
			if it.holder, it.failed = nil, true; from != nil {
				it.losses++
			}
		}
	}
}

func TestQueueAgreesWithAPlainOne(t *testing.T) {
	colours := rapid.SampledFrom([]string{"", "red", "blue"})
	// Each step takes less than a second, and no time falls near another.
	times := rapid.SampledFrom([]time.Duration{0, 0, 0, 500 * time.Second, 1500 * time.Second})
	selector := func(colour string) string {
		if colour == "" {
			return ""
		}
		return "colour = '" + colour + "'"
	}
	seeded.Check(t, func(t *rapid.T) {
		// With the least memory a page has four entries, a view four ranks, and the table four keys.
		config := withSetting(actors.Setting{ExpiryAddress: "expired", LastValue: new(true), AutoDeleteAfter: -1, MaxDeliveries: -1})
		config.MemoryLimitBytes = rapid.SampledFrom([]int64{8 << 10, 8 << 10, 32 << 10, 64 << 20}).Draw(t, "memory")
		var (
			r       = newRig(t, config)
			p       = r.producer("q")
			model   plainQueue
			pullers []*puller
			sent    int
		)
		now := func() time.Time { return r.world.Clock.Now() }
		t.Repeat(map[string]func(*rapid.T){
			"send": func(t *rapid.T) {
				var notes []note
				for range rapid.IntRange(1, 40).Draw(t, "count") {
					sent++
					n := note{body: fmt.Sprint(sent), colour: colours.Draw(t, "colour"), transient: rapid.IntRange(0, 3).Draw(t, "durability") == 3}
					if rapid.Bool().Draw(t, "rules") {
						n.urgency, n.ttl, n.delay = rapid.Int8Range(-1, 1).Draw(t, "urgency"), times.Draw(t, "ttl"), times.Draw(t, "delay")
						n.key = rapid.SampledFrom([]string{"", "", "", "a", "b", "c", "d", "e", "f", "g"}).Draw(t, "key")
					}
					model.tidy(now())
					for _, it := range model.items {
						it.replaced = it.replaced || n.key != "" && it.key == n.key
					}
					model.items = append(model.items, &item{note: n, sent: now()})
					notes = append(notes, n)
				}
				p.note(notes...)
			},
			"subscribe": func(t *rapid.T) {
				colour := colours.Draw(t, "colour")
				pullers = append(pullers, &puller{consumer: r.consumer("q", 0, where(selector(colour))), colour: colour})
			},
			"pull": func(t *rapid.T) {
				if len(pullers) == 0 {
					t.Skip()
				}
				c, count := rapid.SampledFrom(pullers).Draw(t, "puller"), rapid.IntRange(1, 20).Draw(t, "count")
				want, before := model.line(now(), c.colour), len(c.got)
				want = slices.DeleteFunc(want, func(it *item) bool { return slices.Contains(c.shunned, it) })
				want = model.deal(want[:min(count, len(want))], c)
				drains := rapid.Bool().Draw(t, "drains")
				if drains {
					c.window.Drain++
				}
				c.credit(uint64(before + count))
				if drains && len(want) < count {
					c.expectDrained(before + len(want))
				}
				c.credit(uint64(len(c.got)))
				if len(c.got)-before != len(want) {
					t.Fatalf("got %v, want %d", c.bodies()[before:], len(want))
				}
				for i, it := range want {
					d := c.got[before+i]
					if marked := d.Failures > 0; string(d.Message.Body) != it.body || it.failed && !marked || marked && !it.failed && !it.doubtful {
						t.Fatalf("got %v, want %+v", c.bodies()[before+i], it)
					}
					it.holder, it.tag = c, uint64(before+i+1)
				}
			},
			"settle": func(t *rapid.T) {
				held := slices.DeleteFunc(slices.Clone(model.items), func(it *item) bool { return it.holder == nil })
				if len(held) == 0 {
					t.Skip()
				}
				it, outcome := rapid.SampledFrom(held).Draw(t, "item"), actors.Outcome(rapid.IntRange(0, 2).Draw(t, "outcome"))
				elsewhere := rapid.Bool().Draw(t, "elsewhere")
				if elsewhere {
					it.holder.shunned = append(it.holder.shunned, it)
				}
				it.holder.post(actors.Settle{First: it.tag, Last: it.tag, Outcome: outcome, Elsewhere: elsewhere})
				r.settle()
				if it.holder, it.failed = nil, it.failed || outcome == actors.Failed; outcome == actors.Accepted {
					it.replaced = true
				}
			},
			"lose": func(t *rapid.T) {
				if len(pullers) == 0 {
					t.Skip()
				}
				pullers[0].lose()
				model.giveBack(pullers[0])
				pullers = pullers[1:]
			},
			"browse": func(t *rapid.T) {
				colour := colours.Draw(t, "colour")
				var want, got []string
				for _, it := range model.line(now(), colour) {
					want = append(want, it.body)
				}
				c := r.consumer("q", 1000, browsing, where(selector(colour)))
				for _, body := range c.bodies() {
					got = append(got, strings.TrimSuffix(body, "!"))
				}
				if c.lose(); !slices.Equal(got, want) || !c.browsed {
					t.Fatalf("saw %v, want %v; ended: %v", got, want, c.browsed)
				}
			},
			"purge": func(t *rapid.T) {
				if rapid.IntRange(0, 3).Draw(t, "really") < 3 {
					t.Skip()
				}
				model.tidy(now())
				before := len(model.items)
				model.items = slices.DeleteFunc(model.items, func(it *item) bool { return it.holder == nil })
				if done := r.order((*actors.Broker).Purge, "q"); done.Err != nil || done.Messages != int64(before-len(model.items)) {
					t.Fatalf("%+v, want %d removed", done, before-len(model.items))
				}
			},
			"wait": func(*rapid.T) {
				model.tidy(now())
				r.world.Advance(1000 * time.Second)
			},
			"crash": func(t *rapid.T) {
				model.tidy(now())
				// A value that was replaced while held may or may not come back, so its holder acks it first.
				for _, it := range model.items {
					if it.doubtful = true; it.replaced {
						it.holder.ack(it.tag, it.tag)
					}
					it.replaced = it.replaced || it.transient
				}
				model.expired = slices.DeleteFunc(model.expired, func(n note) bool { return n.transient })
				model.giveBack(nil)
				if rapid.Bool().Draw(t, "through an export") {
					r.migrate()
				} else {
					r.crash()
				}
				p, pullers = r.producer("q"), nil
			},
		})
		model.tidy(now())
		got := r.consumer("expired", 10_000).bodies()
		var want []string
		for _, n := range model.expired {
			want = append(want, n.body)
		}
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Fatalf("%v expired, want %v", got, want)
		}
	})
}
