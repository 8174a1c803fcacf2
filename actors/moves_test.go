package actors_test

import (
	"testing"
	"time"

	"github.com/troupemq/troupe/actors"
)

func TestExpiredMessagesKeepTheirOrderWhetherOrNotTheyHadSpilled(t *testing.T) {
	r := newSmallRig(t, actors.Setting{ExpiryAddress: "expired"})
	// The first find memory taken, and the rest find it free.
	filler := r.producer("filler")
	filler.note(notes(500, func(_ int, n *note) { n.transient = true })...)
	list := notes(20, func(_ int, n *note) { n.transient, n.ttl = true, time.Minute })
	p := r.producer("q").note(list[:10]...)
	r.order((*actors.Broker).Purge, "filler")
	p.note(list[10:]...)
	r.world.Clock.Jump(time.Hour)
	r.world.Advance(2 * time.Minute)
	r.consumer("expired", 20).expect(bodiesOf(list, nil)...)
}
