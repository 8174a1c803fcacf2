package actors_test

import (
	"testing"

	"github.com/troupemq/troupe/actors"
)

// A producer repeats its need in answer to a Recall, which may cross the credit for it.
func TestANeedEndsWithItsMessage(t *testing.T) {
	const windowBytes = 1000
	r := newRig(t, actors.Config{})
	p := r.producer("q", func(o *actors.OpenProducer) { o.WindowBytes = windowBytes })
	large := &actors.Message{Body: make([]byte, 5*windowBytes), Format: actors.FormatNative, Durable: true}
	want := actors.Want{NeedBytes: large.CostBytes()}
	p.post(want)
	r.settle()

	p.used = large.CostBytes()
	p.post(want, actors.Publish{Messages: []*actors.Message{large}})
	if r.settle(); p.confirmed != 1 || p.granted-p.used > windowBytes {
		t.Fatalf("%d confirmed, and %d bytes of credit in a window of %d", p.confirmed, p.granted-p.used, windowBytes)
	}
}
