package cost

import (
	"io"
	"maps"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/wire/stomp/stompframe"
)

// visits each leave nothing behind that anybody could ask for again.
var visits = map[string]func(c *stompClient){
	"a producer": func(c *stompClient) { c.sendTo("/topic/prices") },
	"a consumer": func(c *stompClient) { c.subscribeTo("orders", "selector", "n = 1") },
	"a subscriber": func(c *stompClient) {
		c.subscribeTo("/topic/prices")
		c.sendTo("/topic/prices")
	},
	"a temporary queue": func(c *stompClient) {
		c.subscribeTo("/temp-queue/replies")
		c.sendTo("/temp-queue/replies")
	},
	"a temporary topic": func(c *stompClient) {
		c.subscribeTo("/temp-topic/replies")
		c.sendTo("/temp-topic/replies")
	},
	"an open transaction": func(c *stompClient) {
		c.begin()
		c.sendTo("orders")
	},
}

func (c *stompClient) subscribeTo(name string, headers ...string) {
	c.write(stompframe.Subscribe, nil, append(headers, "id", "0", "destination", name, "ack", "client", "receipt", "asked")...)
	c.sent++
}

func (c *stompClient) sendTo(name string) {
	c.write(stompframe.Send, []byte("hello"), "destination", name, "persistent", "true", "receipt", "asked")
	c.sent++
}

// The budget is never short here, as in most brokers. What only a shortage clears would add up.
func TestWhatHasGoneCostsNothing(t *testing.T) {
	const count = 4 * 66 // An address lets go of its closed producers 66 at a time.
	for _, name := range slices.Sorted(maps.Keys(visits)) {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, troupe.Config{TraceSize: troupe.None})
			r.forgetful = true
			heapAfterVisits := func() int {
				for range count {
					c := dialSTOMP(&progress{t: t, role: role{to: "nowhere"}}).(*stompClient)
					visits[name](c)
					r.connect(c)
					r.until(func() bool { return c.confirmed == c.sent })
					r.sockets[0].Handler.Closed(io.EOF)
					r.sockets = nil
				}
				for range 20 { // Timers that were left to run out do so.
					r.world.Advance(5 * time.Second)
					r.step()
				}
				heapBytes, _ := liveBytes()
				return heapBytes
			}
			first, second, third := heapAfterVisits(), heapAfterVisits(), heapAfterVisits()
			got := min(second-first, third-second) / count // A leak shows in both, and a buffer's growth does not.
			if t.Logf("%d and then %d bytes each", (second-first)/count, (third-second)/count); got > goneLimitBytes {
				t.Errorf("each has left %d bytes, and the limit is %d", got, goneLimitBytes)
			}
			runtime.KeepAlive(r)
		})
	}
}
