package native_test

import (
	"testing"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
)

func TestAClientThatIsSentAwayFirstGetsItsConfirms(t *testing.T) {
	r := newRig(t)
	p := r.withLinks()
	p.write(send(producer, "read"))
	p.batches = nil
	r.server.TurnClientsAway(true)
	p.expect()
	p.write(send(producer, "left for the other member"))
	p.expectBatches()
	p.post(actors.Confirmed{Link: producer, Through: 1, GrantedBytes: 2 << 20})
	p.expectDismissal(fault.NotActive, "draining")
}
