package bridge_test

import (
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/bridgeinfo"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/internal/brokertest/fleet"
	"github.com/troupemq/troupe/wire/server"
)

func TestANewTopicsMessagesWaitThoughThePeerIsSilent(t *testing.T) {
	for _, before := range []string{"out", "topic://old"} {
		r := newSites(t, 1, false, troupe.Config{}, troupe.Config{})
		r.impostors = map[string]supervision.Acceptor{"far:5672": func(supervision.Stream) supervision.Handler { return &script{} }}
		for _, queue := range []string{before, "topic://between", "topic://new"} {
			r.define(func(b *actors.Bridge) { b.Queue = queue })
			r.Pass(time.Second)
		}
		r.source.Send("topic://new", fleet.Durable("1")...)
		r.impostors = nil
		r.sink.Consume("in").Expect("1")
	}
}

// The old broker's word on its nodes may be on its way as the URL changes, at whichever step.
func TestANewURLIsNotRedirectedByTheOldOne(t *testing.T) {
	for steps, redirected := 0, false; !redirected; steps++ {
		r := newSites(t, 1, false, troupe.Config{}, troupe.Config{})
		passive := server.NewPassive(server.PassiveConfig{Clock: r.Clock, Logger: slog.New(slog.DiscardHandler), Members: func() []server.Member {
			return []server.Member{{Address: "far:5672", Active: true}}
		}})
		r.impostors = map[string]supervision.Acceptor{"standby:5672": passive.Accept}
		r.define(func(b *actors.Bridge) { b.URL = "troupe://standby" })
		for range steps {
			r.Step()
		}
		redirected = r.status().Peer == "far:5672"
		r.define(func(b *actors.Bridge) { b.URL = "troupe://nowhere" })
		if r.Pass(time.Second); r.status().State != bridgeinfo.Retrying {
			t.Fatalf("changed after %d steps: %+v", steps, r.status())
		}
	}
}

func TestWhatWasDecidedArrivesThoughItsSubscriptionGoesFirst(t *testing.T) {
	r := leaveInDoubt(t, false, true, func(r *twoSites) {
		r.source.Consume("out").Expect("1")
		r.define(func(b *actors.Bridge) { b.Queue = "topic://news" })
		r.Pass(time.Second)
		r.source.Send("topic://news", fleet.Durable("1")...)
	})
	r.bridges[0].Paused = true
	r.near.crash()
	r.awaitState(bridgeinfo.Paused, "")
	r.near.running.Set(nil)
	r.sink.Consume("in").Expect("1")
	r.expectNothingLeft()
	found := r.source.NewUser().Request(actors.FindSubscription{Request: 1, Name: "bridge-" + r.bridges[0].ID})
	if found.Err == nil {
		t.Errorf("%+v is left", found.Subscription)
	}
}

func TestManyBridgesThatPullShareOnePartOfTheMemory(t *testing.T) {
	const count, limitBytes = 32, 8 << 20
	r := newSites(t, 1, true, troupe.Config{}, troupe.Config{MemoryLimit: limitBytes})
	var peers []*script
	r.impostors = map[string]supervision.Acceptor{"far:5672": func(stream supervision.Stream) supervision.Handler {
		peers = append(peers, &script{broker: r.far.Broker.Server.Accept(stream)})
		return peers[len(peers)-1]
	}}
	for i := range count {
		r.bridges = append(r.bridges, actors.Bridge{Name: fmt.Sprint(i), ID: fmt.Sprint(i), Queue: "out", To: "in", URL: "troupe://far", Pull: true})
	}
	r.near.running.Set(r.bridges)
	r.Pass(time.Second)
	var askedBytes int64
	for _, peer := range peers {
		askedBytes += peer.credit.LimitBytes
	}
	if len(peers) != count || askedBytes == 0 || askedBytes > limitBytes/4 {
		t.Errorf("%d connections have asked for %d bytes, with a limit of %d", len(peers), askedBytes, limitBytes)
	}
}
