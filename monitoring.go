package troupe

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/journal/group"
	"github.com/troupemq/troupe/mgmt/courier"
	"github.com/troupemq/troupe/mgmt/metrics"
	"github.com/troupemq/troupe/mgmt/notify"
	"github.com/troupemq/troupe/mgmt/ops"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/stomp"
)

// monitoring is the part of a [tenure] that tells operators what happens, and answers their messages.
type monitoring struct {
	hub      *notify.Hub
	requests courier.Inbox
	streams  *notify.Streams
	metrics  http.Handler

	// told is what the hub has last been told of the node.
	told    group.Status
	telling sync.Mutex

	watching     context.Context
	stopWatching context.CancelFunc
	watchers     sync.WaitGroup
}

func (t *tenure) noteRestart(kind, name string, cause error) {
	notice := actors.Notice{Type: actors.ActorRestarted, Detail: "the " + kind + " failed: " + cause.Error(), Address: name}
	if kind == "queue" {
		notice.Address, notice.Queue = "", name
	}
	t.hub.Post(notice)
}

func (t *tenure) startWatching() {
	monitor := &notify.Monitor{
		Manager: t.manager, Notices: t.hub, Logger: t.config.Logger, MemoryPercent: t.config.AlertMemory, DiskPercent: t.config.AlertDisk, Space: t.space,
	}
	messenger := &courier.Courier{Manager: t.manager, Compose: stomp.Compose}
	t.manager.Lookout = monitor
	t.streams = &notify.Streams{Hub: t.hub, Manager: t.manager, Run: strconv.FormatInt(t.began.UnixMilli(), 36)}
	t.metrics = metrics.Handler(t.manager, t.hub, monitor, metrics.Console{Tokens: &t.broker.tokens, Sites: t.broker.sites}, t.broker.discoveryCounts())
	ctx, cancel := context.WithCancel(context.Background())
	t.watching, t.stopWatching = ctx, cancel
	t.watchers.Go(func() { t.keepTraces(ctx) })
	t.watchers.Go(func() { monitor.Run(ctx) })
	t.watchers.Go(func() { messenger.Answer(ctx, t.requests) })
	t.watchers.Go(func() { messenger.Publish(ctx, t.hub) })
}

// endWatching is for when the actors have stopped.
func (m *monitoring) endWatching() {
	if m.stopWatching != nil {
		m.stopWatching()
		m.watchers.Wait()
	}
}

func (t *tenure) space() (space journal.Space, err error) {
	err = t.disk.Do(journal.Op{Kind: journal.OpSpace, Space: &space})
	return space, err
}

// serveEvents ends with the tenure, so that a reader goes on to the broker that is active.
func (t *tenure) serveEvents(w http.ResponseWriter, r *http.Request, who ops.Caller) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(t.watching, cancel)()
	t.streams.Serve(w, r.WithContext(ctx), who)
}

func (t *tenure) serveMetrics(w http.ResponseWriter, r *http.Request, _ ops.Caller) {
	t.metrics.ServeHTTP(w, r)
}

// notices passes each on to the hub. One about a user first ends the tokens that it has made void.
// It comes from the operation itself, so they have ended by the time that it is answered.
func (t *tenure) notices() supervision.Recipient {
	return supervision.RecipientFunc(func(message any) {
		if n := message.(actors.Notice); strings.HasPrefix(string(n.Type), "USER_") {
			t.broker.tokens.Review(n.Detail, t.manager.Core.Definitions())
		}
		t.hub.Post(message)
	})
}
