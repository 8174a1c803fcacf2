package bridge

import (
	"sync/atomic"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/bridgeinfo"
)

// A gauge is where a bridge's actors keep its status for others to read.
type gauge struct {
	status                     atomic.Pointer[bridgeinfo.Status] // the keeper's
	moved, movedBytes, refused atomic.Uint64                     // the pumps'
	attempt                    atomic.Pointer[attempt]
	// suspects is how many messages are to go over AMQP one at a time. See [amqpPush.suspect].
	suspects atomic.Int64
}

func newGauge(b actors.Bridge, now time.Time) *gauge {
	g, s := &gauge{}, bridgeinfo.Status{Name: b.Name, State: bridgeinfo.Connecting, Since: now}
	if b.Paused {
		s.State = bridgeinfo.Paused
	}
	g.status.Store(&s)
	return g
}

func (g *gauge) read() bridgeinfo.Status {
	s := *g.status.Load()
	s.Moved, s.MovedBytes, s.Refused = g.moved.Load(), g.movedBytes.Load(), g.refused.Load()
	return s
}
