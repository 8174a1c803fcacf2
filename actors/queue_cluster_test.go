package actors_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
)

// A memberRig is a broker whose cluster is the test.
type memberRig struct {
	*rig
	report actors.QueueReport // the latest of "q"
}

func newMemberRig(t *testing.T) *memberRig {
	m := &memberRig{}
	m.rig = newRig(t, actors.Config{QueueReports: supervision.RecipientFunc(func(report any) {
		if r := report.(actors.QueueReport); r.Queue == "q" {
			m.report = r
		}
	})})
	return m
}

func (m *memberRig) plan(plan actors.QueuePlan) {
	m.broker.PlanQueue("q", &plan)
	m.settle()
}

func (m *memberRig) expectWaitingFor(members ...string) {
	m.Helper()
	if m.world.Advance(200 * time.Millisecond); !slices.Equal(m.report.WaitsFor, members) {
		m.Fatalf("messages wait for %q, want %q", m.report.WaitsFor, members)
	}
}

func linkTo(member string) func(*actors.OpenConsumer) {
	return func(o *actors.OpenConsumer) { o.For = member }
}

func TestOnlyAMemberMayTransfer(t *testing.T) {
	r := newMemberRig(t)
	var closed *fault.Error
	r.broker.OpenSession(&actors.Login{}, 1, supervision.RecipientFunc(func(event any) {
		if e, ok := event.(actors.LinkClosed); ok {
			closed = e.Err
		}
	})).Post(actors.Commands{actors.OpenProducer{Link: 1, Destination: "q", Into: "q", Transfer: actors.TransferPushed}})
	if r.settle(); codeOf(closed) != fault.Forbidden {
		t.Fatalf("the link closed with %v", closed)
	}
}

func TestATransferredMessageKeepsItsPastOverACrash(t *testing.T) {
	r := newMemberRig(t)
	p := r.producer("q", func(o *actors.OpenProducer) { o.Into, o.Transfer = "q", actors.TransferPushed })
	dead := actors.DeadLetter{Queue: "sub", Reason: actors.ReasonRejected, TimeMillis: 7, Failures: 9}
	for _, address := range []string{"news", "news", ""} {
		p.unsent = append(p.unsent, &actors.Message{
			Body: []byte("m"), Format: actors.FormatNative, Durable: true, Duplicate: actors.KeyOf([]byte("same")),
			Address: address, Topic: true, TimeMillis: 5, DeadLetter: &dead, Failures: 3,
		})
	}
	if p.send(); len(p.refused) != 1 || codeOf(p.refused[3]) != fault.InvalidValue {
		t.Fatalf("refused %v", p.refused)
	}
	r.crash()
	r.plan(actors.QueuePlan{})
	c := r.consumer("q", 10)
	c.expect("m!", "m!")
	if d, m := c.got[1], c.got[1].Message; d.Failures != 3 || m.Destination() != "topic://news" || m.TimeMillis != 5 || *m.DeadLetter != dead {
		t.Fatalf("got %+v of %+v", d, m)
	}
}

func TestAQueueReportsForWhomMessagesWait(t *testing.T) {
	r := newMemberRig(t)
	reds, _ := actors.CompileFilters([]string{"colour = 'red'"})
	p := r.producer("q")
	r.plan(actors.QueuePlan{Takers: []actors.Taker{{Member: "any"}, {Member: "reds", Filters: reds}}})
	blue := r.consumer("q", 1, where("colour = 'blue'"))
	p.note(note{body: "1", colour: "blue"})
	r.expectWaitingFor()
	p.note(note{body: "2", colour: "blue"})
	r.expectWaitingFor("any")
	p.note(note{body: "3", colour: "red"})
	r.expectWaitingFor("any", "reds")
	link := r.consumer("q", 0, linkTo("reds"))
	link.window.Only = reds
	link.credit(10)
	link.expect("3")
	r.expectWaitingFor("any")
	blue.credit(2)
	r.expectWaitingFor()
	if want := (actors.Demand{Consumers: true, Filters: []string{"colour = 'blue'"}}); !r.report.Demand.Equal(want) {
		t.Fatalf("the demand is %+v", r.report.Demand)
	}
}

func TestAGroupWaitsUntilItsBucketHasAMember(t *testing.T) {
	r := newMemberRig(t)
	c, link := r.consumer("q", 10), r.consumer("q", 10, linkTo("b"))
	plan := actors.QueuePlan{Takers: []actors.Taker{{Member: actors.Here}, {Member: "b"}}}
	r.plan(plan)
	r.producer("q").note(note{body: "g1", group: "g"}, note{body: "h1", group: "h"}, note{body: "free"}, note{body: "g2", group: "g"})
	c.expect("free")
	if want := []int{actors.BucketOf("g"), actors.BucketOf("h")}; !slices.Equal(r.report.Wants, slices.Sorted(slices.Values(want))) {
		t.Fatalf("it wants %v, not %v", r.report.Wants, want)
	}
	plan.Buckets = make([]*actors.Taker, actors.GroupBuckets)
	plan.Buckets[actors.BucketOf("g")], plan.Buckets[actors.BucketOf("h")] = &plan.Takers[1], &plan.Takers[0]
	r.plan(plan)
	c.expect("free", "h1")
	if link.expect("g1", "g2"); len(r.report.Wants) > 0 {
		t.Fatalf("it still wants %v", r.report.Wants)
	}
}

func TestADelayedMessageThatComesBackFromAnHeirIsNotEarly(t *testing.T) {
	r := newMemberRig(t)
	r.producer("q").note(note{body: "late", delay: time.Hour})
	r.plan(actors.QueuePlan{Draining: true, Heir: "b"})
	link := r.consumer("q", math.MaxInt32, linkTo("b"))
	link.expect("late")
	link.lose()
	r.plan(actors.QueuePlan{})
	c := r.consumer("q", 10)
	c.expect()
	r.world.Advance(time.Hour)
	c.expect("late")
}
