package bridge_test

import (
	"bytes"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/bridgeinfo"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/clientcore"
	"github.com/troupemq/troupe/wire/internal/brokertest/fleet"
	"github.com/troupemq/troupe/wire/native"
)

func (r *twoSites) awaitState(state bridgeinfo.State, cause string) {
	r.Helper()
	r.Until(fmt.Sprintf("the bridge is %s, for %q", state, cause), func() bool {
		return r.status().State == state && strings.Contains(r.status().LastError, cause)
	})
}

func TestEachMessageCrossesOnceAndInOrderWhateverBreaks(t *testing.T) {
	seeds, _ := strconv.Atoi(os.Getenv("TROUPE_BRIDGE_SEEDS"))
	bothWays(t, func(t *testing.T, pull bool) {
		for seed := range uint64(max(seeds, 4)) {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				// A delivery that counted as failed would send its message to the dead letters.
				config := troupe.Config{MemoryLimit: 256 << 10, Settings: []troupe.Setting{{Match: "out", MaxDeliveries: 1}}}
				r := newSites(t, seed, pull, config, troupe.Config{MemoryLimit: 128 << 10 << (seed % 3)})
				r.define()
				var want []string
				for range 12 {
					bodies := fleet.Numbered(len(want), 1+r.Random.IntN(60), r.Random.IntN(600))
					if r.Random.IntN(4) == 0 {
						bodies[r.Random.IntN(len(bodies))] += strings.Repeat("long", 10_000)
					}
					want = append(want, bodies...)
					r.source.Send("out", fleet.Durable(bodies...)...)
					// The second break may hit the recovery from the first.
					for range 1 + r.Random.IntN(2) {
						r.Pass(time.Duration(r.Random.Int64N(int64(120 * time.Millisecond))))
						[]func(){r.Cut, r.Cut, r.source.crash, r.sink.crash}[r.Random.IntN(4)]()
						connections := r.status().Connections
						if r.Random.IntN(2) == 0 {
							r.Until("it has a connection", func() bool {
								return slices.ContainsFunc(r.Cables, func(c *fleet.CableEnd) bool { return !c.Lost && !c.Closed && !c.Other.Closed })
							})
						} else {
							limit := r.Clock.Elapsed() + 10*time.Second
							r.Until("it runs again", func() bool { return r.status().Connections > connections || r.Clock.Elapsed() > limit })
						}
					}
				}
				r.sink.Consume("in").Expect(want...)
				r.expectNothingLeft()
				r.source.Consume(actors.DeadLetterQueue).Expect()
			})
		}
	})
}

func TestLatencyDoesNotCapTheRate(t *testing.T) {
	bothWays(t, func(t *testing.T, pull bool) {
		const count = 15_000
		r := newSites(t, 1, pull, troupe.Config{}, troupe.Config{})
		r.Latency = 25 * time.Millisecond
		r.source.Send("out", fleet.Durable(fleet.Numbered(0, count, 100)...)...)
		r.define()
		r.Until("some have crossed", func() bool { return r.status().Moved > 0 })
		from, moved := r.Clock.Elapsed(), r.status().Moved
		r.Until("all have crossed", func() bool { return r.status().Moved == count })
		if rate := float64(count-moved) / (r.Clock.Elapsed() - from).Seconds(); rate < 20_000 {
			t.Errorf("%.0f messages in a simulated second", rate)
		}
	})
}

func TestMessagesKeepWhatTheyHave(t *testing.T) {
	bothWays(t, func(t *testing.T, pull bool) {
		r := newSites(t, 1, pull, troupe.Config{MemoryLimit: 256 << 10}, troupe.Config{MemoryLimit: 128 << 10})
		labelled, err := native.Encode(clientcore.Message{
			Body: []byte("native"), TTL: time.Hour, DuplicateID: "key", ReplyTo: "replies", Transient: true,
			Properties: map[string]any{actors.GroupProperty: "g", actors.LastValueProperty: "v", "n": int16(7)},
		})
		if err != nil {
			t.Fatal(err)
		}
		labelled.Urgency = 3
		long := bytes.Repeat([]byte("long"), 10_000)
		dataSection := []byte{0, 0x53, 0x75, 0xb0, 0, 0, byte(len(long) >> 8), byte(len(long))}
		r.source.Send("out", labelled,
			&actors.Message{Format: actors.FormatSTOMP, Durable: true, Head: []byte("colour:red\n_AMQ_DUPL_ID:other\n"), Body: []byte("stomp")},
			&actors.Message{Format: actors.FormatAMQP, Durable: true, Head: dataSection, Body: long},
			&actors.Message{Format: actors.FormatNative, Durable: true})
		expires := labelled.ExpiresMillis()
		r.Pass(time.Minute)
		r.define()
		r.Until("all have crossed", func() bool { return r.status().Moved == 4 })
		for _, key := range []string{"key", "other"} {
			r.sink.Send("in", &actors.Message{Format: actors.FormatNative, Duplicate: actors.KeyOf([]byte(key))})
		}
		u := r.sink.Consume("in")
		u.Expect("native", "stomp", string(long), "")
		var formats []actors.Format
		for _, d := range u.Received {
			formats = append(formats, d.Message.Format)
		}
		if !reflect.DeepEqual(formats, []actors.Format{actors.FormatNative, actors.FormatSTOMP, actors.FormatAMQP, actors.FormatNative}) {
			t.Errorf("the formats are %v", formats)
		}
		m := u.Received[0].Message
		if !bytes.Equal(m.Head, labelled.Head) || m.Durable || m.Urgency != 3 || m.ExpiresMillis() != expires || m.Rules.Group != "g" || m.Rules.LastValueKey != "v" {
			t.Errorf("got %+v with %+v, want it to expire at %d", m, m.Rules, expires)
		}
		if m := u.Received[2].Message; !bytes.Equal(m.Head, dataSection) || !m.Durable {
			t.Errorf("got %+v", m)
		}
	})
}

func TestALongBodyReachesABrokerThatTakesNoPieces(t *testing.T) {
	bothWays(t, func(t *testing.T, pull bool) {
		r := newSites(t, 1, pull, troupe.Config{MemoryLimit: 256 << 10}, troupe.Config{MemoryLimit: 1 << 20, Journal: "memory"})
		want := fleet.Numbered(0, 3, 100_000)
		r.source.Send("out", fleet.Durable(want...)...)
		r.define()
		r.sink.Consume("in").Expect(want...)
	})
}

func TestWhatIsRefusedIsDeadLetteredAndTheRestGoOn(t *testing.T) {
	bothWays(t, func(t *testing.T, pull bool) {
		sink := troupe.Config{MemoryLimit: 256 << 10, MaxMessageSize: 30_000, Settings: []troupe.Setting{{Match: "in", MaxSize: 5000}}}
		r := newSites(t, 1, pull, troupe.Config{MemoryLimit: 256 << 10}, sink)
		overQueue, longOverQueue, overBroker := strings.Repeat("q", 6000), strings.Repeat("l", 20_000), strings.Repeat("b", 100_000)
		messages := fleet.Durable("1", overQueue, "2", longOverQueue, overBroker, "3")
		messages = append(messages, &actors.Message{Format: actors.FormatSTOMP, Durable: true, Head: []byte("no colon"), Body: []byte("malformed")})
		r.source.Send("out", append(messages, fleet.Durable("4")...)...)
		r.define()
		r.sink.Consume("in").Expect("1", "2", "3", "4")
		dead := r.source.Consume(actors.DeadLetterQueue)
		r.Until("four are dead letters", func() bool { return dead.Whole == 4 })
		if s := r.status(); s.Moved != 4 || s.Refused != 4 || s.Failures != 0 || s.LastError == "" {
			t.Errorf("%+v", s)
		}
		r.expectNothingLeft()
	})
}

func TestWhatIsRefusedAndHasNowhereToGoStaysBehind(t *testing.T) {
	bothWays(t, func(t *testing.T, pull bool) {
		r := newSites(t, 1, pull, troupe.Config{}, troupe.Config{Settings: []troupe.Setting{{Match: "in", MaxSize: 5}}})
		r.source.Send(actors.DeadLetterQueue, fleet.Durable("too large", "1")...)
		r.define(func(b *actors.Bridge) { b.Queue = actors.DeadLetterQueue })
		r.sink.Consume("in").Expect("1")
		if s := r.status(); s.Refused != 1 {
			t.Errorf("%+v", s)
		}
		r.source.Consume(actors.DeadLetterQueue).Expect("too large")
	})
}

func TestABatchNeverDeadlocksAgainstAHardLimit(t *testing.T) {
	for name, limit := range map[string]troupe.Setting{
		"one message": {MaxMessages: 1},
		"messages":    {MaxMessages: 10},
		"size":        {MaxSize: 1000},
		"fail":        {MaxMessages: 10, WhenFull: "fail"},
	} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, func(t *testing.T, pull bool) {
				limit.Match = "in"
				source := troupe.Config{Settings: []troupe.Setting{{Match: "out", MaxDeliveries: 1, AckTimeout: time.Second, WhenAckOverdue: "disconnect"}}}
				r := newSites(t, 1, pull, source, troupe.Config{Settings: []troupe.Setting{limit}})
				want := fleet.Numbered(0, 80, 100)
				r.source.Send("out", fleet.Durable(want...)...)
				r.define()
				r.awaitState(bridgeinfo.Blocked, "full")
				r.Pass(10 * time.Second)
				r.sink.Consume("in").Expect(want...)
				if s := r.status(); s.State != bridgeinfo.Running || s.Failures != 0 || s.Refused != 0 {
					t.Errorf("%+v", s)
				}
			})
		})
	}
}

func TestABatchNeverDeadlocksAgainstAFullDisk(t *testing.T) {
	bothWays(t, func(t *testing.T, pull bool) {
		r := newSites(t, 1, pull, troupe.Config{}, troupe.Config{MinFreeDisk: -1})
		r.Pass(time.Second)
		r.sink.Drive.SetCapacity(r.sink.Drive.UsedBytes() + 4<<20)
		want := fleet.Numbered(0, 1500, 6000)
		r.source.Send("out", fleet.Durable(want...)...)
		r.define()
		r.awaitState(bridgeinfo.Blocked, "disk")
		r.sink.Consume("in").Expect(want...)
	})
}

func TestATopicsMessagesWaitInASubscriptionThatGoesWithTheBridge(t *testing.T) {
	bothWays(t, func(t *testing.T, pull bool) {
		r := newSites(t, 1, pull, troupe.Config{}, troupe.Config{})
		define := func(url, filter string) {
			r.define(func(b *actors.Bridge) { b.Queue, b.URL, b.Filter = "topic://prices", url, filter })
			r.Pass(time.Second)
		}
		publish := func(colours ...string) {
			for _, colour := range colours {
				r.source.Send("topic://prices", &actors.Message{Format: actors.FormatSTOMP, Durable: true, Head: []byte("colour:" + colour + "\n"), Body: []byte(colour)})
			}
		}
		if pull {
			define("troupe://far", "colour = 'red'")
		}
		define("troupe://nowhere", "colour = 'red'")
		publish("red", "blue")
		r.awaitState(bridgeinfo.Retrying, "no route")
		define("troupe://nowhere,far", "colour = 'green'")
		publish("red", "green")
		r.sink.Consume("in").Expect("red", "green")

		r.near.running.Set(nil)
		r.Pass(time.Second)
		found := r.source.NewUser().Request(actors.FindSubscription{Request: 1, Name: "bridge-" + r.bridges[0].ID})
		if found.Err == nil || len(r.Cables) > 0 {
			t.Errorf("%+v and %d ends of connections are left", found.Subscription, len(r.Cables))
		}
	})
}

func TestAFilterLeavesTheOthersInTheQueue(t *testing.T) {
	bothWays(t, func(t *testing.T, pull bool) {
		r := newSites(t, 1, pull, troupe.Config{}, troupe.Config{})
		r.source.Send("out", append(fleet.Durable("plain"), &actors.Message{Format: actors.FormatSTOMP, Head: []byte("colour:red\n"), Body: []byte("red")})...)
		r.define(func(b *actors.Bridge) { b.Filter = "colour = 'red'" })
		r.sink.Consume("in").Expect("red")
		r.source.Consume("out").Expect("plain")
	})
}

func TestPausingFinishesWhatIsUnderWay(t *testing.T) {
	bothWays(t, func(t *testing.T, pull bool) {
		r := newSites(t, 1, pull, troupe.Config{MemoryLimit: 256 << 10}, troupe.Config{MemoryLimit: 256 << 10})
		want := fleet.Numbered(0, 1000, 100)
		r.source.Send("out", fleet.Durable(want...)...)
		r.define()
		r.Until("a batch is prepared", func() bool { return len(r.sink.Branches()) > 0 || r.passes(time.Millisecond) })
		r.define(func(b *actors.Bridge) { b.Paused = true })
		r.awaitState(bridgeinfo.Paused, "")
		moved := int(r.status().Moved)
		if left := len(r.source.Branches()) + len(r.sink.Branches()); left > 0 || moved == 0 || moved == len(want) {
			t.Fatalf("%d branches are left, and %d messages have crossed", left, moved)
		}
		r.sink.Consume("in").Expect(want[:moved]...)
		rest := r.source.Consume("out")
		rest.Expect(want[moved:]...)
		if i := slices.IndexFunc(rest.Received, func(d actors.Delivery) bool { return d.Failures > 0 }); i >= 0 {
			t.Errorf("message %d is marked as redelivered", moved+i)
		}
	})
}

func TestARefusedDestinationIsAStatusAndMessagesWait(t *testing.T) {
	bothWays(t, func(t *testing.T, pull bool) {
		r := newSites(t, 1, pull, troupe.Config{}, troupe.Config{Settings: []troupe.Setting{{Match: "closed", AutoCreate: new(false)}}})
		r.source.Send("out", fleet.Durable("1")...)
		r.define(func(b *actors.Bridge) { b.To = "closed" })
		r.awaitState(bridgeinfo.Retrying, "not found")
		if r.Pass(time.Minute); r.status().Failures > 40 {
			t.Errorf("it does not back off: %+v", r.status())
		}
		r.define()
		r.sink.Consume("in").Expect("1")
	})
}

func TestABridgeFromAQueueToItselfDoesNotSpin(t *testing.T) {
	r := newSites(t, 1, false, troupe.Config{}, troupe.Config{})
	r.near.Send("out", fleet.Durable("1")...)
	r.define(func(b *actors.Bridge) { b.URL, b.To = "troupe://near", "queue://out" })
	r.awaitState(bridgeinfo.Retrying, "leads back to this broker")
	r.define(func(b *actors.Bridge) { b.URL = "troupe://near" })
	r.near.Consume("in").Expect("1")

	// A copy of its data has its identity, but is another broker.
	r.define(func(b *actors.Bridge) { b.Paused = true })
	r.awaitState(bridgeinfo.Paused, "")
	r.far.Drive = r.near.Drive.Clone(r.Random)
	r.far.crash()
	r.near.Send("out", fleet.Durable("2")...)
	r.define(func(b *actors.Bridge) { b.To = "out" })
	r.far.Consume("out").Expect("2")
}

func TestABatchNeverDeadlocksAgainstWhereARuleTakesIt(t *testing.T) {
	r := newSites(t, 1, false, troupe.Config{}, troupe.Config{Settings: []troupe.Setting{{Match: "audit", MaxMessages: 10}}})
	audit := r.sink.Consume("audit")
	r.Until("the queue exists", func() bool { return len(audit.Opened) > 0 })
	defined := r.sink.Broker.Actors.Definitions().Clone()
	defined.Rules = []actors.Rule{{Name: "audit", From: "in", To: "audit"}}
	r.sink.Broker.Actors.Declare(actors.Declaration{Definitions: actors.NewDefinitions(defined)}, supervision.RecipientFunc(func(any) {}))
	want := fleet.Numbered(0, 80, 100)
	r.source.Send("out", fleet.Durable(want...)...)
	r.define()
	audit.Expect(want...)
}
