//go:build unix && !linux

package eventloop

import "github.com/panjf2000/gnet/v2"

// A poller sees nothing here, so most reads are a round of their own, and gnet does all the waiting.
type poller struct{}

func pollerOf(gnet.EventLoop) poller { return poller{} }

func (poller) hasEvents() bool { return false }

func (poller) awaitEvents() {}

type spinner struct{}

func (spinner) spin(poller, int) bool { return false }
