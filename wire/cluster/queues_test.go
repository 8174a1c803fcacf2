package cluster_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/clusterinfo"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/clientcore"
	"github.com/troupemq/troupe/wire/cluster"
	"github.com/troupemq/troupe/wire/internal/brokertest/fleet"
	"github.com/troupemq/troupe/wire/native"
)

// A worker is a consumer with a window, which settles each message after a delay. With a negative one it settles none.
type worker struct {
	*member
	session         supervision.Recipient
	window, settled uint64
	delay           time.Duration
	outcome         actors.Outcome
	got             []actors.Delivery
	drained, closed bool
}

func (m *member) work(open actors.OpenConsumer, window uint64, delay time.Duration) *worker {
	w := &worker{member: m, window: window, delay: delay}
	open.Link = 1
	w.session = m.Broker.Actors.OpenSession(&actors.Login{Trusted: true}, 1, w)
	w.session.Post(actors.Commands{open, w.credit()})
	return w
}

func (w *worker) credit() actors.Credit {
	return actors.Credit{Link: 1, LimitMessages: w.settled + w.window, LimitBytes: 1 << 40, PassedTag: uint64(len(w.got))}
}

func (w *worker) Post(event any) {
	switch e := event.(type) {
	case actors.Deliveries:
		w.got = append(w.got, e.Items...)
		w.session.Post(actors.Commands{w.credit()})
		if through := uint64(len(w.got)); w.delay >= 0 {
			w.Clock.AfterFunc(w.delay, func() {
				w.settled = through
				w.session.Post(actors.Commands{actors.Settle{Link: 1, First: 1, Last: through, Outcome: w.outcome}, w.credit()})
			})
		}
	case actors.Drained:
		w.drained = true
	case actors.SessionClosed:
		w.closed = true
	}
}

func (w *worker) close() {
	w.session.Post(actors.Commands{actors.CloseSession{}})
	w.Until("a worker has closed", func() bool { return w.closed })
}

func (w *worker) await(count int) *worker {
	w.Helper()
	w.Until(fmt.Sprintf("a worker has %d messages", count), func() bool { return len(w.got) >= count })
	return w
}

func (w *worker) bodies() (bodies []string) {
	for _, d := range w.got {
		bodies = append(bodies, string(d.Message.Body))
	}
	return bodies
}

func (m *member) queue(name string) actors.Queue {
	m.Helper()
	found, _ := m.Ask(func(replyTo supervision.Recipient) {
		m.Broker.Actors.Queues(actors.Query{Name: name, Limit: 1}, replyTo)
	}).([]actors.Queue)
	if len(found) != 1 {
		m.Fatalf("%s has no queue %q", m.address, name)
	}
	return found[0]
}

func (m *member) factsOfQ() actors.Facts { return m.Ask(m.queue("q").Examine).(actors.Facts) }

func (m *member) pause(name string, paused bool) {
	m.Ask(func(replyTo supervision.Recipient) { m.Broker.Actors.Pause(name, paused, replyTo) })
}

func (r *rig) moves() (total uint64) {
	for _, m := range r.members {
		total += m.status().Totals.Moved
	}
	return total
}

func (r *rig) encode(m clientcore.Message) *actors.Message {
	encoded, err := native.Encode(m)
	if err != nil {
		r.Fatal(err)
	}
	return encoded
}

// labelled makes messages whose bodies are "VALUE NUMBER".
func (r *rig) labelled(property string, from, count int, values ...string) (messages []*actors.Message) {
	for i := range count {
		for _, value := range values {
			messages = append(messages, r.encode(clientcore.Message{Body: fmt.Appendf(nil, "%s %d", value, from+i), Properties: map[string]any{property: value}}))
		}
	}
	return messages
}

func threeMembers(tb testing.TB, seed uint64, settings ...troupe.Setting) (r *rig, a, b, c *member) {
	r = newRig(tb, seed, 3, troupe.Config{Settings: settings})
	return r, r.members[0], r.members[1], r.members[2]
}

var fromQ = actors.OpenConsumer{Source: "q"}

func TestMessagesFollowAConsumerInOrderAndTheLinkThenCloses(t *testing.T) {
	r, a, b, _ := threeMembers(t, 1)
	bodies := slices.Concat(fleet.Numbered(0, 1000, 10), fleet.Numbered(1000, 2, 3<<20), fleet.Numbered(1002, 100, 10))
	a.Send("q", fleet.Durable(bodies...)...)
	b.Consume("q").Expect(bodies...)
	if links := a.status().Links; len(links) != 1 || links[0].Peer != "b" || links[0].Moved != uint64(len(bodies)) || a.factsOfQ().Consumers != 0 {
		t.Fatalf("a has the links %+v, and %+v", links, a.factsOfQ())
	}
	r.eventually("the link has closed", func() bool { return len(a.status().Links) == 0 })
	if moves := r.moves(); moves != uint64(len(bodies)) {
		t.Fatalf("%d moves", moves)
	}
}

func TestALoneMessageCrossesQuicklyOnTheSimulatedClock(t *testing.T) {
	r, a, b, _ := threeMembers(t, 1)
	w := b.work(fromQ, 1, 0)
	r.Pass(time.Second)
	for i, limit := range []time.Duration{60 * time.Millisecond, 20 * time.Millisecond} {
		began := r.Clock.Elapsed()
		a.Send("q", fleet.Durable("m")...)
		if w.await(i + 1); r.Clock.Elapsed()-began > limit {
			t.Fatalf("message %d took %v", i, r.Clock.Elapsed()-began)
		}
		r.Pass(time.Second)
	}
}

func TestLocalConsumersComeFirstAndASlowMemberHoardsNothing(t *testing.T) {
	r, a, b, c := threeMembers(t, 2)
	here, slow := a.work(fromQ, 100, 0), b.work(fromQ, 1, time.Second)
	r.Pass(time.Second)
	a.Send("q", fleet.Durable(fleet.Numbered(0, 50, 0)...)...)
	here.await(50).Pass(time.Second)
	if here.close(); r.moves() != 0 {
		t.Fatal("messages moved from a consumer that had room")
	}
	a.Send("q", fleet.Durable(fleet.Numbered(0, 2000, 0)...)...)
	if slow.await(3); b.factsOfQ().Messages > 2 {
		t.Fatalf("the slow member holds %d", b.factsOfQ().Messages)
	}
	fast, faster := c.work(fromQ, 20, 5*time.Millisecond), b.work(fromQ, 20, 3*time.Millisecond)
	r.Until("all have come", func() bool { return len(slow.got)+len(fast.got)+len(faster.got) == 2000 })
	if len(fast.got) < 200 || len(faster.got) < 200 || r.moves() > 2010 {
		t.Fatalf("%d and %d were consumed, after %d moves", len(fast.got), len(faster.got), r.moves())
	}
}

func TestAStuckConsumerBesideAHungryOneDrawsNoMessages(t *testing.T) {
	r, a, b, c := threeMembers(t, 3)
	var blues []*worker
	for _, m := range []*member{b, c} {
		m.work(actors.OpenConsumer{Source: "q", Filter: "colour = 'red'"}, 1, -1)
		blues = append(blues, m.work(actors.OpenConsumer{Source: "q", Filter: "colour = 'blue'"}, 10, 0))
	}
	a.Send("q", r.labelled("colour", 0, 300, "red", "blue", "green")...)
	r.Until("the blue ones have come", func() bool { return len(blues[0].got)+len(blues[1].got) == 300 })
	r.Pass(5 * time.Second)
	before := r.moves()
	if r.Pass(20 * time.Second); r.moves() != before || a.factsOfQ().Messages < 500 {
		t.Fatalf("%d moves became %d, and %d messages stayed", before, r.moves(), a.factsOfQ().Messages)
	}
	a.work(actors.OpenConsumer{Source: "q", Filter: "colour = 'red'"}, 10, 0).await(298)
}

func TestAConsumerThatAsksForOneOrDrainsGetsItFromAnotherMember(t *testing.T) {
	r, a, b, c := threeMembers(t, 4)
	a.Send("q", fleet.Durable(fleet.Numbered(0, 6, 0)...)...)
	seen := map[string]bool{}
	for i := range 7 {
		w := []*member{b, c}[i%2].work(fromQ, 0, -1)
		w.session.Post(actors.Commands{actors.Credit{Link: 1, LimitMessages: 1, LimitBytes: 1 << 20, Drain: 1}})
		w.window = 1
		r.Until("a message or the drain's answer has come", func() bool { return w.drained || len(w.got) > 0 })
		if len(w.got) != min(1, 6-i) {
			t.Fatalf("try %d got %q", i, w.bodies())
		}
		for _, body := range w.bodies() {
			seen[body] = true
		}
		w.session.Post(actors.Commands{actors.Settle{Link: 1, First: 1, Last: 1}})
		w.close()
	}
	if len(seen) != 6 {
		t.Fatalf("got %v", seen)
	}
}

func TestAMovedMessageKeepsItsPastOverACrash(t *testing.T) {
	r, a, b, c := threeMembers(t, 5, troupe.Setting{Match: "q", MaxDeliveries: 3})
	sent := r.encode(clientcore.Message{Body: []byte("m"), Priority: clientcore.PriorityOf(7), TTL: time.Hour, DuplicateID: "once"})
	a.Send("q", sent)
	for i, m := range []*member{a, b, a} { // It comes back to where its duplicate id is known.
		w := m.work(fromQ, 1, -1).await(1)
		if d := w.got[0]; int(d.Failures) != i || d.Message.Priority() != 7 || d.Message.TimeMillis != sent.TimeMillis || d.Message.ExpiresMillis() != sent.ExpiresMillis() {
			t.Fatalf("delivery %d is %+v of %+v", i, d, d.Message)
		}
		w.session.Post(actors.Commands{actors.Settle{Link: 1, First: 1, Last: 1, Outcome: actors.Failed}})
		if w.close(); i == 0 { // It waits at b, where only its record has its count.
			c.setDraining(true)
			a.setDraining(true)
			b.untilSees(a, clusterinfo.Drained)
			a.setDraining(false)
			c.setDraining(false)
			b.crash()
		}
	}
	m := c.work(actors.OpenConsumer{Source: actors.DeadLetterQueue}, 1, 0).await(1).got[0].Message
	if d := m.DeadLetter; m.Address != "q" || d == nil || d.Queue != "q" || d.Failures != 3 || d.Reason != actors.ReasonFailed {
		t.Fatalf("the dead letter is %+v, %+v", m, d)
	}
}

func TestPausedQueuesMoveNothing(t *testing.T) {
	r, a, b, _ := threeMembers(t, 6)
	a.Send("q", &actors.Message{Body: []byte("transient"), Format: actors.FormatNative}, r.encode(clientcore.Message{Body: []byte("urgent"), Priority: clientcore.PriorityOf(9)}))
	a.pause("q", true)
	w := b.work(fromQ, 10, 0)
	r.Pass(3 * time.Second)
	b.pause("q", true)
	a.pause("q", false)
	if r.Pass(3 * time.Second); r.moves() != 0 {
		t.Fatal("a message has moved")
	}
	b.pause("q", false)
	if got := w.await(2).bodies(); got[0] != "urgent" || w.got[1].Message.Durable {
		t.Fatalf("got %q", got)
	}
}

func TestASinkAtItsLimitLosesNothing(t *testing.T) {
	for _, limit := range []troupe.Setting{{MaxMessages: 5, WhenFull: "drop-oldest"}, {MaxSize: 600, WhenFull: "drop-oldest"}, {MaxSize: 600, WhenFull: "drop-newest"}, {MaxSize: 600, WhenFull: "fail"}} {
		limit.Match = "q"
		r := newRig(t, 7, 1, troupe.Config{})
		a, b := r.members[0], r.add(troupe.Config{Settings: []troupe.Setting{limit}})
		b.boot()
		bodies, large := fleet.Numbered(0, 40, 100), strings.Repeat("x", 1000)
		if a.Send("q", fleet.Durable(bodies...)...); limit.MaxSize > 0 {
			a.Send("q", fleet.Durable(large, "last")...)
			bodies = append(bodies, "last")
		}
		w := b.work(fromQ, 100, 300*time.Millisecond).await(len(bodies))
		if !slices.Equal(w.bodies(), bodies) {
			t.Fatalf("under %+v, got %.5q", limit, w.bodies())
		}
		if limit.MaxSize > 0 { // What can never fit there stays where it is.
			a.Consume("q").Expect(large)
		}
	}
}

func TestAPatternsSubscriptionAtItsLimitDropsNothingThatIsMoved(t *testing.T) {
	r := newRig(t, 7, 2, troupe.Config{})
	sink := r.add(troupe.Config{Settings: []troupe.Setting{{Match: "#", MaxSize: 600, WhenFull: "drop-oldest"}}})
	sink.boot()
	r.untilJoined()
	open := actors.OpenConsumer{Source: "topic://news.*", Subscription: "s", Durable: true, Shared: true}
	for _, m := range r.members[:2] {
		idle := m.work(open, 0, 0)
		r.Pass(time.Second)
		idle.close()
		m.Send("topic://news.one", fleet.Durable(slices.Concat(fleet.Numbered(0, 3, 0), fleet.Numbered(3, 17, 200))...)...)
	}
	sink.work(open, 100, 300*time.Millisecond).await(40)
}

func TestASinkThatIsShortOfDiskKeepsNoMessageFromOthers(t *testing.T) {
	r := newRig(t, 7, 2, troupe.Config{MinFreeDisk: 8 << 20})
	a, b := r.members[0], r.members[1]
	w := b.work(fromQ, 100, 0)
	a.Send("q", fleet.Durable("0")...)
	w.await(1)
	b.Drive.SetCapacity(b.Drive.UsedBytes() + 4<<20)
	for !b.Broker.Actors.DiskIsLow() { // This keeps the link open.
		a.Send("q", fleet.Durable("0")...)
		r.Pass(time.Second)
	}
	before := len(w.got)
	a.Send("q", fleet.Durable("1", "2")...)
	if r.Pass(3 * time.Second); len(w.got) != before || a.status().Links[0].State != clusterinfo.LinkBlocked || a.factsOfQ().Delivering != 0 {
		t.Fatalf("%d came, over %+v, and a has %+v", len(w.got)-before, a.status().Links, a.factsOfQ())
	}
	b.Drive.SetCapacity(1 << 40)
	r.Until("the last has come", func() bool { return slices.Contains(w.bodies(), "2") })
}

func expectGroups(t *testing.T, workers []*worker, next map[string]int) {
	t.Helper()
	owners := map[string]*worker{}
	for _, w := range workers {
		for _, body := range w.bodies() {
			group, _, _ := strings.Cut(body, " ")
			if owner := owners[group]; owner != nil && owner != w || body != fmt.Sprintf("%s %d", group, next[group]) {
				t.Fatalf("%s got %q, when %d was next and its owner was %p", w.address, body, next[group], owner)
			}
			owners[group], next[group] = w, next[group]+1
		}
	}
}

func TestAGroupStaysWithOneConsumerWhoeverIsSenior(t *testing.T) {
	r, a, b, c := threeMembers(t, 8)
	senior := a.work(fromQ, 5, time.Millisecond)
	r.Pass(time.Second)
	workers := []*worker{senior, b.work(fromQ, 5, time.Millisecond), c.work(fromQ, 5, time.Millisecond), c.work(fromQ, 5, time.Millisecond)}
	r.Pass(time.Second)
	groups, sent := fleet.Numbered(0, 20, 0), 0
	sendAt := func(m *member) {
		m.Send("q", r.labelled(actors.GroupProperty, sent, 10, groups...)...)
		sent += 10
		r.Until("all have come", func() bool {
			return len(workers[0].got)+len(workers[1].got)+len(workers[2].got)+len(workers[3].got) == sent*len(groups)
		})
	}
	for _, m := range r.members {
		sendAt(m)
	}
	next := map[string]int{}
	if expectGroups(t, workers, next); len(senior.got) == 0 || len(workers[1].got) == 0 || b.factsOfQ().Cluster.BucketsElsewhere == 0 {
		t.Fatal("the groups were not spread")
	}
	r.Pass(time.Second)
	senior.close()
	r.Pass(time.Second)
	sendAt(a)
	// Those of the senior go on elsewhere from where it stopped, and the others stay.
	for group := range next {
		if next[group] = 0; slices.Contains(senior.bodies(), group+" 0") {
			next[group] = 30
		}
	}
	expectGroups(t, workers[1:], next)
}

func TestAGroupGoesToAMemberWhoseFilterMatchesIt(t *testing.T) {
	r, a, b, c := threeMembers(t, 9)
	picky := b.work(actors.OpenConsumer{Source: "q", Filter: "JMSXGroupID = 'none'"}, 5, 0)
	r.Pass(time.Second)
	a.Send("q", r.labelled(actors.GroupProperty, 0, 5, "g")...)
	if r.Pass(3 * time.Second); r.moves() != 0 {
		t.Fatal("a message has moved to a member that has no use for it")
	}
	expectGroups(t, []*worker{picky, c.work(fromQ, 5, 0).await(5)}, map[string]int{})
}

func TestTheMostSeniorExclusiveConsumerGetsEverything(t *testing.T) {
	r, a, b, c := threeMembers(t, 10)
	exclusive := actors.OpenConsumer{Source: "q", Exclusive: true}
	plain, idle := a.work(fromQ, 5, 0), c.work(fromQ, 5, 0)
	r.Pass(time.Second)
	first := b.work(exclusive, 5, 0)
	r.Pass(time.Second)
	second := c.work(exclusive, 5, 0)
	for _, m := range r.members {
		m.Send("q", fleet.Durable(fleet.Numbered(0, 20, 0)...)...)
	}
	if first.await(60); a.factsOfQ().Cluster.Sole != b.status().Self.ID {
		t.Fatalf("a's facts are %+v", a.factsOfQ().Cluster)
	}
	r.Pass(time.Second)
	first.close()
	r.Pass(time.Second) // What is on its way to the last owner may be overtaken.
	a.Send("q", fleet.Durable(fleet.Numbered(0, 20, 0)...)...)
	if second.await(20); len(plain.got)+len(idle.got) > 0 || !slices.Equal(second.bodies(), fleet.Numbered(0, 20, 0)) {
		t.Fatalf("the others got %d, %d and %q", len(plain.got), len(idle.got), second.bodies())
	}
}

func TestADrainHandsOverEverythingInOrder(t *testing.T) {
	r, a, b, c := threeMembers(t, 11)
	bodies := fleet.Numbered(0, 500, 10)
	a.Send("q", r.encode(clientcore.Message{Body: []byte("late"), Delay: time.Minute}))
	due := r.Clock.Elapsed() + time.Minute - 10*time.Millisecond
	a.Send("q", fleet.Durable(bodies...)...)
	a.Send("paused", fleet.Durable("p")...)
	a.pause("paused", true)
	a.setDraining(true)
	r.Pass(5 * time.Second)
	if s := a.status(); len(s.Blockers) != 1 || s.Blockers[0].Queue != "paused" || s.Blockers[0].Messages != 1 {
		t.Fatalf("the blockers are %+v", s.Blockers)
	}
	a.pause("paused", false)
	b.untilSees(a, clusterinfo.Drained)
	a.stop()
	w := c.work(fromQ, 100, 0).await(501)
	if !slices.Equal(w.bodies(), append(bodies, "late")) || r.Clock.Elapsed() < due {
		t.Fatalf("at %v, got %.5q", r.Clock.Elapsed(), w.bodies())
	}
	b.Consume("paused").Expect("p")
}

func TestASubscriptionToAPatternIsMovedWithItsTopics(t *testing.T) {
	r, a, b, _ := threeMembers(t, 12)
	open := actors.OpenConsumer{Source: "topic://news.*", Subscription: "s", Durable: true, Shared: true}
	idle := a.work(open, 0, 0)
	r.Pass(time.Second)
	idle.close()
	a.Send("topic://news.one", fleet.Durable("1")...)
	a.Send("topic://news.two", fleet.Durable("2")...)
	w := b.work(open, 5, 0).await(2)
	if one, two := w.got[0].Message, w.got[1].Message; one.Destination() != "topic://news.one" || two.Destination() != "topic://news.two" {
		t.Fatalf("got %+v and %+v", one, two)
	}
}

// Once the consumer has gone no link is wanted, so either end must find by itself what is in doubt.
func TestFaultsLoseAndDoubleNothingAndLeaveNoBranch(t *testing.T) {
	for seed := range uint64(24) {
		r := newRig(t, seed, 2, troupe.Config{})
		a, b := r.members[0], r.members[1]
		bodies := fleet.Numbered(0, 60, 0)
		a.Send("q", fleet.Durable(bodies...)...)
		w := b.work(fromQ, 100, -1)
		r.Until("the first have crossed", func() bool { return len(w.got) > 0 })
		r.Pass(time.Duration(r.Random.IntN(12_000)) * time.Microsecond)
		switch seed % 3 {
		case 0:
			a.crash()
			w.close()
		case 1:
			b.crash()
		default:
			r.cutLines()
			w.close()
		}
		r.untilJoined()
		r.eventually("no branch is left", func() bool { return len(a.Branches())+len(b.Branches()) == 0 })
		w = a.work(fromQ, 100, 0).await(len(bodies))
		r.Pass(3 * time.Second)
		if got := slices.Sorted(slices.Values(w.bodies())); !slices.Equal(got, slices.Sorted(slices.Values(bodies))) {
			t.Fatalf("seed %d: got %q", seed, got)
		}
	}
}

func TestMoreQueuesThanLinksTakeTurns(t *testing.T) {
	defer cluster.LimitLinks(8)()
	r := newRig(t, 13, 2, troupe.Config{})
	var workers []*worker
	for _, name := range fleet.Numbered(0, 20, 0) {
		r.members[0].Send(name, fleet.Durable("first", "stays")...)
		workers = append(workers, r.members[1].work(actors.OpenConsumer{Source: name}, 1, -1))
	}
	for _, w := range workers {
		w.await(1)
	}
	running := slices.DeleteFunc(r.members[0].status().Links, func(l clusterinfo.Link) bool { return l.State == clusterinfo.LinkWaiting })
	if len(running) > 8 {
		t.Fatalf("%d links run", len(running))
	}
}

// BenchmarkLink has both members, their disks and the network on one thread.
func BenchmarkLink(b *testing.B) {
	r := newRig(b, 1, 2, troupe.Config{})
	for left := b.N; left > 0; left -= 10_000 {
		r.members[0].Send("q", fleet.Durable(fleet.Numbered(0, min(left, 10_000), 100)...)...)
	}
	b.ResetTimer()
	w := r.members[1].work(fromQ, 10_000, 0)
	for len(w.got) < b.N {
		r.Step()
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "messages/s")
}
