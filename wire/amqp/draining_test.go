package amqp_test

import (
	"testing"
	"time"

	"github.com/troupemq/troupe/wire/server"
)

func TestAClientThatIsSentAwayFirstGetsItsOutcomes(t *testing.T) {
	r := newRig(t)
	r.Broker.Server.AdvertiseElsewhere(func() []server.Member { return []server.Member{{Address: "other:5672"}} })
	idle, l := r.connect(), r.connect().attached(to("q"))
	r.DiskHeld = true
	l.send(text("read"))
	r.Broker.Server.TurnClientsAway(true)
	r.Settle()
	idle.expectClosed("amqp:connection:redirect", "draining; another member of its cluster is at other:5672")
	l.send(text("left for the other member"))
	l.expect()
	r.ReleaseDisk()
	l.expect("accepted", "close amqp:connection:redirect")
	r.Broker.Server.TurnClientsAway(false)
	r.holds("q", "read")
}

func TestAClientIsSentAwayEvenIfItsOutcomesNeverCome(t *testing.T) {
	r := newRig(t)
	l := r.connect().attached(to("q"))
	r.DiskHeld = true
	l.send(text("a"))
	r.Broker.Server.TurnClientsAway(true)
	r.Advance(11 * time.Second)
	l.expectClosed("amqp:connection:forced", "draining; try another member")
}
