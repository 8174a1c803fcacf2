package actors_test

import (
	"testing"

	"github.com/troupemq/troupe/actors"
)

func TestDeadLetterOutlastsItsSubscription(t *testing.T) {
	r := newSmallRig(t)
	c := r.consumer("topic://news", 1)
	r.producer("news").send("bad")
	c.post(actors.Settle{First: 1, Last: 1, Outcome: actors.Rejected}, actors.CloseLink{Seen: 1})
	r.settle()
	c.expectClosed(0)
	r.holds("DLQ", "bad")
}

func TestDeadLetterOutlastsItsSubscriptionOnASlowDisk(t *testing.T) {
	r := newSmallRig(t)
	c := r.consumer("topic://news", 1)
	r.producer("news").send("bad")
	r.disk.shut = true
	c.give(actors.Rejected, 1)
	c.close(1)
	r.disk.open()
	r.settle()
	r.holds("DLQ", "bad")
}
