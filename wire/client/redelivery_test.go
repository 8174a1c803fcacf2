package client_test

import (
	"testing"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/wire/client"
)

func TestFailAndRejectEndInTheDeadLetterQueue(t *testing.T) {
	r := newRig(t, troupe.Config{})
	r.send("q", "rejected", "failed")
	s, dead := r.subscribe("q"), r.subscribe("DLQ")
	r.must(r.receive(s, "rejected").Reject(r.ctx))
	for count := 1; count <= 10; count++ {
		d := r.receive(s, "failed")
		if r.must(d.Fail(r.ctx)); d.Count != count || d.DeadLetter != nil {
			t.Fatalf("delivery %d is %+v", count, d)
		}
	}
	for _, reason := range []client.Reason{client.ReasonRejected, client.ReasonFailed} {
		d := r.receive(dead, reason.String())
		if got := d.DeadLetter; got == nil || got.Queue != "q" || got.Reason != reason || got.Time.UnixMilli() == 0 || reason == client.ReasonFailed && got.Failures != 10 {
			t.Errorf("the %v message has %+v", reason, got)
		}
	}
}
