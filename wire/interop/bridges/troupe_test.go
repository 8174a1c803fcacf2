package bridges

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/journal/faultproxy"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/wire/client"
	"github.com/troupemq/troupe/wire/interop/internal/rig"
	"github.com/troupemq/troupe/wire/transport/certtest"
)

func (s *site) set(setting admin.Setting) {
	s.t.Helper()
	_, err := s.Admin().Apply(s.t.Context(), admin.Application{Document: &admin.Document{Settings: []admin.Setting{setting}}})
	check(s.t, err)
}

// eachWay runs a test with a bridge from the source's queue to the sink's "in", which is one that pushes and then one that pulls.
func eachWay(t *testing.T, test func(t *testing.T, source, sink, owner *site, spec admin.BridgeSpec)) {
	t.Parallel()
	for name, pull := range map[string]bool{"push": false, "pull": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			near, far := newSite(t), newSite(t)
			spec := admin.BridgeSpec{Pull: pull, Queue: "out", URL: far.URL("amqp"), To: "in"}
			if pull {
				test(t, far, near, near, spec)
			} else {
				test(t, near, far, near, spec)
			}
		})
	}
}

func TestAFullSinkBlocksAndThenAllArriveInOrder(t *testing.T) {
	eachWay(t, func(t *testing.T, source, sink, owner *site, spec admin.BridgeSpec) {
		sink.set(admin.Setting{Match: "in", MaxMessages: 2000})
		bodies := numbers(10_000) // more than the bridge's window
		vendor{address: source.Address}.send(t, "out", messages(bodies...)...)
		owner.bridge(spec)
		owner.awaitState(admin.BridgeBlocked, "")
		vendor{address: sink.Address}.receiver(t, "in")(bodies...)
		source.awaitCount("out", 0)
		owner.awaitBridge(func(b admin.Bridge) bool { return b.State == admin.BridgeRunning && b.Connections == 1 })
	})
}

func TestAFilterLeavesTheRest(t *testing.T) {
	eachWay(t, func(t *testing.T, source, sink, owner *site, spec admin.BridgeSpec) {
		source.send("out", "left")
		check(t, source.conn.Send(soon(t), "out", client.Message{Body: []byte("taken"), Properties: map[string]any{"shop": 17}}))
		spec.Filter = "shop = 17"
		owner.bridge(spec)
		sink.expect("in", "taken")
		source.expect("out", "left")
	})
}

func TestATopicsSubscriptionLastsAsLongAsTheBridge(t *testing.T) {
	eachWay(t, func(t *testing.T, source, sink, owner *site, spec admin.BridgeSpec) {
		spec.Queue = "topic://prices"
		owner.bridge(spec)
		owner.awaitState(admin.BridgeRunning, "")
		_, err := owner.Admin().PauseBridge(t.Context(), "b")
		check(t, err)
		owner.awaitState(admin.BridgePaused, "")
		source.send("topic://prices", "kept")
		_, err = owner.Admin().ResumeBridge(t.Context(), "b")
		check(t, err)
		sink.expect("in", "kept")
		check(t, owner.Admin().DeleteBridge(t.Context(), "b"))
		await(t, func() (admin.Subscribers, error) {
			return source.Admin().Subscribers(t.Context(), admin.SubscriberSearch{Name: "prices"})
		}, func(s admin.Subscribers) bool { return len(s.Subscribers) == 0 })
	})
}

func TestATopicGathersBeforeTheFarSideWasEverReached(t *testing.T) {
	t.Parallel()
	near := newSite(t)
	far := troupeVendor(t)
	near.bridge(admin.BridgeSpec{Queue: "topic://prices", URL: "amqp://shop:mistaken@" + far.address, To: "in"})
	near.awaitState(admin.BridgeRetrying, "")
	near.send("topic://prices", "kept")
	_, err := near.Admin().UpdateBridge(t.Context(), admin.BridgeChange{Name: "b", URL: new(url(far.address))})
	check(t, err)
	far.receiver(t, "in")("kept")
}

func TestALostLinkOrARestartCountsNoFailedDelivery(t *testing.T) {
	t.Parallel()
	near, far := newSite(t), newSite(t)
	link := faultproxy.Start(t, "tcp", far.Address)
	near.set(admin.Setting{Match: "out", MaxDeliveries: 1})
	near.bridge(admin.BridgeSpec{Queue: "out", URL: "amqp://" + link.Address, To: "in"})
	for round, interrupt := range []func(){link.Cut, func() { near.Restart(); link.Cut() }} {
		near.awaitBridge(func(b admin.Bridge) bool { return b.State == admin.BridgeRunning && b.MessagesMoved == int64(round) })
		link.Back.Losing.Store(true)
		near.send("out", fmt.Sprint(round))
		far.awaitCount("in", round+1)
		interrupt()
		near.awaitBridge(func(b admin.Bridge) bool { return b.MessagesMoved == 1 })
	}
	near.awaitCount("out", 0)
	far.awaitCount("in", 2) // The key has outlasted the restart.
}

func TestARejectedMessageIsADeadLetterAndTheRestGoOn(t *testing.T) {
	t.Parallel()
	near, far := newSite(t), newSite(t)
	far.set(admin.Setting{Match: "in", MaxSize: 100 << 10, WhenFull: "fail"})
	near.send("out", "before", long, "after")
	near.bridge(admin.BridgeSpec{Queue: "out", URL: far.URL("amqp"), To: "in"})
	far.expect("in", "before", "after")
	near.expect("DLQ", long)
	near.awaitState(admin.BridgeRunning, "rejected a message")
}

func TestAFullQueueThatFailsSendsRejectsNothingThatIsPulled(t *testing.T) {
	t.Parallel()
	near, far := newSite(t), newSite(t)
	near.set(admin.Setting{Match: "in", MaxMessages: 1, WhenFull: "fail"})
	far.send("out", "first", "second")
	near.bridge(admin.BridgeSpec{Pull: true, Queue: "out", URL: far.URL("amqp"), To: "in"})
	near.awaitState(admin.BridgeRetrying, "full")
	near.expect("in", "first", "second")
}

func TestARefusedAddressIsAStatus(t *testing.T) {
	t.Parallel()
	near := newSite(t)
	far := troupeVendor(t)
	near.send("out", "waits")
	near.bridge(admin.BridgeSpec{Queue: "out", URL: "amqp://clerk:secret@" + far.address, To: "in"})
	near.awaitState(admin.BridgeRetrying, "amqp:unauthorized-access")
	near.expect("out", "waits")
}

func TestAStompMessageCrossesOverTLS(t *testing.T) {
	t.Parallel()
	authority := certtest.New(t)
	near, far := newSite(t), newSite(t, rig.WithTLS(authority, false))
	socket, err := net.Dial("tcp", near.Address)
	check(t, err)
	defer socket.Close()
	_, err = io.WriteString(socket, "CONNECT\naccept-version:1.2\nhost:a\n\n\x00SEND\ndestination:out\nshop:17\n\ntext\x00")
	check(t, err)
	near.bridge(admin.BridgeSpec{Queue: "out", URL: "amqps://" + far.TLSAddress, To: "in", CA: authority.File})
	if m := (vendor{address: far.Address}).receiver(t, "in")("text")[0]; m.Value != "text" || m.ApplicationProperties["shop"] != "17" {
		t.Errorf("it came as %+v", m)
	}
}

func TestABodyLargerThanMemoryCrosses(t *testing.T) {
	t.Parallel()
	small := func(c *troupe.Config) { c.MemoryLimit = 16 << 20 }
	near, far, body := newSite(t, small), newSite(t, small), strings.Repeat(long, 15)
	near.send("out", body)
	near.bridge(admin.BridgeSpec{Queue: "out", URL: far.URL("amqp"), To: "in"})
	far.expect("in", body)
}
