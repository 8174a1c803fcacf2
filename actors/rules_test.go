package actors_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
)

func TestSubscriptionFilterDecidesWhatIsQueuedAndSurvivesACrash(t *testing.T) {
	r := newRig(t, actors.Config{})
	own := func(text string) func(*actors.OpenConsumer) {
		return func(o *actors.OpenConsumer) { o.QueueFilter = text }
	}
	r.consumer("t::reds", 0, own("colour = 'red'"))
	r.crash()
	urgent := r.consumer("topic://t", 10, where("JMSPriority > 4 AND JMSDeliveryMode = 'PERSISTENT'"))
	r.producer("t").note(note{body: "1", colour: "red"}, note{body: "2", urgency: 1}, note{body: "3", colour: "blue"})
	r.producer("t::reds").note(note{body: "4", colour: "blue"}, note{body: "5", colour: "red"})
	urgent.expect("2")
	urgent.ackAll()
	if c := r.consumer("t::reds", 10, own("colour = 'blue'")); c.err == nil || c.err.Code != fault.InvalidFilter {
		t.Errorf("another filter for the same queue: %v", c.err)
	}
	reds := r.consumer("reds", 10)
	reds.expect("1", "5")
	if reds.ackAll(); r.usage().StoredBytes != 0 {
		t.Error("a message that matched nothing is stored")
	}
}

func TestBadFilterGivesItsPositionAndCreatesNothing(t *testing.T) {
	r := newRig(t, actors.Config{})
	if c := r.consumer("x", 1, where("a == 1")); c.err == nil || c.err.Code != fault.InvalidFilter || !strings.Contains(c.err.Detail, "position 3") {
		t.Errorf("got %v", c.err)
	}
	if p := r.producer("topic://x"); !p.opened {
		t.Error(p.err)
	}
}

func TestFilterFindsAMatchBehindABacklogAndDoesNotLookAgain(t *testing.T) {
	r := newRig(t, actors.Config{})
	p := r.producer("q").send(numbered("m", 10_000, 8)...).note(note{body: "1", colour: "red"}, note{body: "2", colour: "red"})
	c := r.consumer("q", 1, where("colour LIKE 'r%'"))
	c.expect("1")
	r.reads = 0
	c.credit(3)
	p.note(note{body: "3", colour: "red"})
	if c.expect("1", "2", "3"); r.reads != 1 {
		t.Errorf("the next two took %d reads", r.reads)
	}
	r.crash()
	marked := strings.Count(strings.Join(r.consumer("q", 20_000).bodies(), ""), "!")
	if marked < 3 || marked > 3+16 {
		t.Errorf("%d are marked redelivered, where 3 were delivered", marked)
	}
}

func TestManyEqualityFiltersCostWhatOneDoes(t *testing.T) {
	for _, source := range []string{"q", "topic://t"} {
		r := newRig(t, actors.Config{})
		var consumers []*consumer
		for i := range 1000 {
			consumers = append(consumers, r.consumer(source, 10, where(fmt.Sprintf("colour = '%d'", i))))
		}
		r.reads = 0
		r.producer(source).note(note{body: "a", colour: "7"}, note{body: "b", colour: "999"})
		consumers[7].expect("a")
		if consumers[999].expect("b"); r.reads > 4 {
			t.Errorf("%s: two messages took %d reads", source, r.reads)
		}
	}
}

func TestConsumersWithDifferentFiltersTakeTurns(t *testing.T) {
	r := newRig(t, actors.Config{})
	all, reds, p := r.consumer("q", 10), r.consumer("q", 10, where("colour = 'red'")), r.producer("q")
	for _, body := range []string{"1", "2", "3", "4"} {
		p.note(note{body: body, colour: "red"})
	}
	if len(all.got) != 2 || len(reds.got) != 2 {
		t.Errorf("%v and %v", all.bodies(), reds.bodies())
	}
}

func TestMessageThatPassesOthersIsNotDeliveredUntilACrashWouldMarkIt(t *testing.T) {
	r := newRig(t, actors.Config{})
	r.producer("q").note(note{body: "usual"}, note{body: "urgent", urgency: 3})
	c := r.consumer("q", 0)
	r.disk.shut = true
	c.credit(1)
	c.expect()
	r.disk.open()
	r.settle()
	c.expect("urgent")
	r.crash()
	r.consumer("q", 1).expect("urgent!")
}

func TestDroppedMessagesDoNotUseUpTheLease(t *testing.T) {
	r := newRig(t, actors.Config{})
	var notes []note
	for range 40 {
		notes = append(notes, note{body: "brief", ttl: time.Minute})
	}
	r.producer("q").note(append(notes, note{body: "first", colour: "red", urgency: 1}, note{body: "kept"})...)
	c := r.consumer("q", 1)
	r.disk.shut = true
	r.world.Advance(2 * time.Minute)
	c.credit(2)
	c.expect("first") // Until the expiries are on disk.
	r.disk.open()
	r.settle()
	c.expect("first", "kept")
}

func TestDelayIsNeitherCutShortNorStartedAgain(t *testing.T) {
	r := newRig(t, actors.Config{})
	r.producer("q").note(note{body: "later", delay: 30 * time.Minute}, note{body: "now"})
	r.world.Advance(29 * time.Minute)
	r.crash()
	c := r.consumer("q", 10)
	r.world.Advance(59 * time.Second)
	c.expect("now")
	r.world.Advance(time.Second)
	c.expect("now", "later")
}

func TestUnreadMessagesExpireAndMakeRoom(t *testing.T) {
	r := newRig(t, withSetting(actors.Setting{MaxMessages: 3000}))
	notes := make([]note, 3001)
	for i := range 3000 {
		notes[i].ttl = time.Hour
	}
	p := r.producer("q").note(notes...)
	r.world.Clock.Jump(time.Hour)
	if r.world.Advance(time.Minute); p.confirmed != 3001 || r.usage().StoredBytes != actors.OverheadBytes {
		t.Errorf("%d confirmed; %+v", p.confirmed, r.usage())
	}
}

func TestGroupStaysWithItsConsumerAndAStalledOneBlocksNoOther(t *testing.T) {
	r := newRig(t, actors.Config{})
	stalled, live := r.consumer("q", 1), r.consumer("q", 10)
	p := r.producer("q")
	for _, body := range []string{"a1", "b1", "a2", "b2", "c1", "a3", "c2"} {
		p.note(note{body: body, group: body[:1]})
	}
	p.send("none")
	stalled.expect("a1")
	live.expect("b1", "b2", "c1", "c2", "none")
	stalled.credit(2)
	stalled.expect("a1", "a2")
	stalled.lose()
	live.expect("b1", "b2", "c1", "c2", "none", "a1!", "a2!", "a3")
}

func TestOneConsumerDoesNotClaimEveryGroupOfABacklog(t *testing.T) {
	r := newRig(t, actors.Config{})
	r.producer("q").note(note{body: "a", group: "a"}, note{body: "b", group: "b"}, note{body: "c", group: "c"})
	r.consumer("q", 1).expect("a")
	r.consumer("q", 5).expect("b", "c")
}

func TestBusyGroupIsRememberedAmongVeryMany(t *testing.T) {
	r := newRig(t, actors.Config{Volatile: true})
	owner, p := r.consumer("q", 1), r.producer("q").note(note{body: "1", group: "busy"})
	other, notes := r.consumer("q", 1<<20), make([]note, 10_000)
	for round := range 7 {
		for i := range notes {
			notes[i].group = fmt.Sprint(round, i)
		}
		p.note(notes...)
		other.ackAll()
	}
	p.note(note{body: "2", group: "busy"})
	owner.credit(2)
	if owner.expect("1", "2"); len(other.got) != 70_000 {
		t.Errorf("the other got %d", len(other.got))
	}
}

func TestExclusiveConsumerGetsEverythingUntilItLeaves(t *testing.T) {
	r := newRig(t, actors.Config{})
	usual, first, second := r.consumer("q", 10), r.consumer("q", 1, exclusive), r.consumer("q", 10, exclusive)
	r.producer("q").send("1", "2")
	first.expect("1")
	second.expect()
	r.consumer("q", 10, browsing).expect("2")
	first.lose()
	second.expect("1!", "2")
	usual.expect()
	second.close(2)
	usual.expect("1!", "2!")
}

func TestLowerPriorityConsumerGetsOnlyTheOverflow(t *testing.T) {
	r := newRig(t, actors.Config{})
	low, high := r.consumer("q", 10), r.consumer("q", 2, func(o *actors.OpenConsumer) { o.Priority = 1 })
	r.producer("q").send("1").send("2", "3")
	high.expect("1", "2")
	low.expect("3")
}

func TestWhenFull(t *testing.T) {
	for policy, want := range map[actors.WhenFull][]string{
		actors.Fail: {"2", "3"}, actors.DropNewest: {"2", "3"}, actors.DropOldest: {"4", "5"},
	} {
		r := newRig(t, withSetting(actors.Setting{MaxMessages: 3, WhenFull: policy}))
		holder, p := r.consumer("q", 1), r.producer("q").send("1").send("2", "3", "4", "5")
		if refused := p.refused[4] != nil && p.refused[5].Code == fault.Full; p.confirmed != 5 || refused != (policy == actors.Fail) {
			t.Errorf("%s: confirmed through %d, refused %v", policy, p.confirmed, p.refused)
		}
		holder.ackAll()
		r.crash()
		c := r.consumer("q", 10)
		if got := strings.ReplaceAll(fmt.Sprint(c.bodies()), "!", ""); got != fmt.Sprint(want) {
			t.Errorf("%s: kept %v, want %v", policy, got, want)
		}
	}
}

func TestDropNewestSparesTheSubscriptionsThatHaveRoom(t *testing.T) {
	r := newRig(t, withSetting(actors.Setting{MaxMessages: 1, WhenFull: actors.DropNewest}))
	slow, quick := r.consumer("topic://t", 10), r.consumer("topic://t", 10)
	p := r.producer("t").send("1")
	quick.ackAll()
	p.send("2")
	slow.expect("1")
	quick.expect("1", "2")
}

func TestAutoCreateCanBeOff(t *testing.T) {
	r := newRig(t, actors.Config{})
	r.producer("old")
	r.config.Settings = withSetting(actors.Setting{AutoCreate: new(false)}).Settings
	r.crash()
	r.world.Advance(2 * time.Hour)
	for _, destination := range []string{"new", "topic://new", "new::sub"} {
		if p := r.producer(destination); p.err == nil || p.err.Code != fault.NotFound {
			t.Errorf("%s: %v", destination, p.err)
		}
	}
	if p := r.producer("old"); !p.opened {
		t.Error(p.err)
	}
}

func TestIdleNamesAreDeletedAfterAnHour(t *testing.T) {
	r := newRig(t, actors.Config{})
	// Asking for the other kind works only once the name is free, and is no use of it.
	exists := func(otherKind string) bool { return !r.producer(otherKind).opened }
	r.producer("holds").send("1").lose()
	r.producer("linked")
	r.consumer("subscribed::sub", 0).lose()
	r.producer("topic://quiet").lose()
	r.producer("drained").send("1").lose()
	r.world.Advance(30 * time.Minute)
	c := r.consumer("drained", 1)
	c.ackAll()
	c.lose()
	r.world.Advance(59 * time.Minute)
	if !exists("topic://drained") {
		t.Error("a queue went before its hour")
	}
	r.world.Advance(2 * time.Minute)
	r.crash()
	for name, want := range map[string]bool{
		"topic://holds": true, "topic://linked": true, "queue://subscribed": true, "topic://sub": true, "queue://quiet": false, "topic://drained": false,
	} {
		if exists(name) != want {
			t.Errorf("%s: exists is not %v", name, want)
		}
	}
	r.consumer("holds", 1).expect("1")
	r.producer("quiet").send("new")
	r.crash()
	r.consumer("quiet", 5).expect("new")
}

func TestLaterValueWinsEvenIfItArrivesFirst(t *testing.T) {
	r := newRig(t, withSetting(actors.Setting{LastValue: new(true)}))
	p := r.producer("q")
	r.disk.shut = true
	p.note(note{body: "old", key: "k"})
	p.unsent = append(p.unsent, &actors.Message{Body: []byte("new"), Rules: &actors.Rules{LastValueKey: "k"}})
	p.send()
	r.disk.open()
	r.settle()
	r.consumer("q", 5).expect("new")
}

func TestQueueIsNotDeletedWhileAMessageMovesToIt(t *testing.T) {
	r := newRig(t, withSetting(actors.Setting{ExpiryAddress: "expired", AutoDeleteAfter: time.Second}))
	p := r.producer("q").note(note{body: "1", ttl: time.Millisecond})
	r.settle()
	c := r.consumer("expired", 1)
	c.ackAll()
	c.lose()
	p.note(note{body: "2", ttl: 500 * time.Millisecond}).lose()
	r.disk.shut = true
	r.world.Advance(10 * time.Second)
	r.disk.open()
	r.consumer("expired", 5).expect("2")
}

func TestBrowsingCreatesNothingAndExpiryAddressesAreReserved(t *testing.T) {
	r := newRig(t, withSetting(actors.Setting{ExpiryAddress: "expired"}))
	if c := r.consumer("t::typo", 1, browsing); c.err == nil || c.err.Code != fault.NotFound {
		t.Errorf("browsing: %v", c.err)
	}
	for _, source := range []string{"topic://expired", "t::expired"} {
		if c := r.consumer(source, 1); c.err == nil || c.err.Code != fault.WrongKind {
			t.Errorf("%s: %v", source, c.err)
		}
	}
}

func TestUrgentMessagePassesThoseThatWaitForTheirGroupsOwner(t *testing.T) {
	r := newRig(t, actors.Config{})
	owner, other, p := r.consumer("q", 1), r.consumer("q", 1), r.producer("q")
	p.note(note{body: "a1", group: "a"}, note{body: "a2", group: "a"}, note{body: "a3", group: "a"}, note{body: "none"})
	other.expect("none")
	p.note(note{body: "urgent", urgency: 5}, note{body: "urgent a", urgency: 5, group: "a"})
	owner.credit(10)
	owner.expect("a1", "urgent", "urgent a", "a2", "a3")
}
