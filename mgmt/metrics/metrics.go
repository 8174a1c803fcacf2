// Package metrics serves a broker's figures to Prometheus.
//
// Clients choose names, so labels are bounded: only [MaxLabelledQueues] queues have series of their own, and no user or connection has any.
package metrics

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/mgmt/notify"
	"github.com/troupemq/troupe/mgmt/ops"
)

// Address is the name on which a scraper needs the right to manage. It gives no other power.
const Address = "$metrics"

const (
	scrapesAtOnce = 2
	scrapeTimeout = 20 * time.Second
)

type handler struct {
	// Manager is nil on a node that runs no broker.
	*ops.Manager
	registry *prometheus.Registry
	turns    chan struct{}
}

// Handler returns what serves /metrics, in the text format. It registers nothing globally.
func Handler(m *ops.Manager, hub *notify.Hub, monitor *notify.Monitor, more ...prometheus.Collector) http.Handler {
	return newHandler(m, append(more, &collector{m, hub, monitor})...)
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), scrapeTimeout)
	defer cancel()
	text, err := h.scrape(ctx)
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", string(expfmt.NewFormat(expfmt.TypeTextPlain)))
	_, _ = w.Write(text) // If the scraper has gone, nobody is left to tell.
}

func (h *handler) scrape(ctx context.Context) ([]byte, error) {
	select {
	case h.turns <- struct{}{}:
		defer func() { <-h.turns }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	var text bytes.Buffer
	families, err := h.registry.Gather()
	for i := 0; i < len(families) && err == nil; i++ {
		_, err = expfmt.MetricFamilyToText(&text, families[i])
	}
	if err != nil || h.Manager == nil {
		return text.Bytes(), err
	}
	return appendQueues(ctx, h.Manager, text.Bytes())
}

type family struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

func gauge(name, help string, labels ...string) family {
	return family{prometheus.NewDesc("troupe_"+name, help, labels, nil), prometheus.GaugeValue}
}

func counter(name, help string, labels ...string) family {
	return family{prometheus.NewDesc("troupe_"+name+"_total", help, labels, nil), prometheus.CounterValue}
}

var (
	info         = gauge("build_info", "Always 1.", "version", "journal")
	started      = gauge("start_time_seconds", "When the broker started, since 1970.")
	connections  = gauge("connections", "Connections that have logged in.", "protocol")
	memoryLimit  = gauge("memory_limit_bytes", "The budget for messages in memory.")
	memoryUsed   = gauge("memory_used_bytes", "What messages take of the budget.")
	memoryCredit = gauge("memory_credit_bytes", "What producers and reads have been granted of the budget, and not yet used.")
	diskFree     = gauge("disk_free_bytes", "Free space on the data's volume.")
	diskTotal    = gauge("disk_total_bytes", "The size of the data's volume.")
	diskHeld     = gauge("disk_low", "1 while producers are held back for want of disk space.")
	inDoubt      = gauge("prepared_transactions", "XA branches that are prepared or have a heuristic outcome.")
	alerts       = gauge("alerts", "Thresholds that are raised.", "alert")
	taps         = gauge("taps", "Taps that are open.")
	tapSkips     = counter("tap_skipped", "Messages that taps had no room for.")
	events       = counter("events", "Notifications, refused logins and actor restarts among them.", "type")

	// alwaysCounted start at 0, or a rate would miss the first of each.
	alwaysCounted = []actors.NoticeType{actors.LoginRefused, actors.PermissionDenied, actors.ActorRestarted, actors.ConnectionCreated}
)

type collector struct {
	*ops.Manager
	hub     *notify.Hub
	monitor *notify.Monitor
}

type scrape chan<- prometheus.Metric

func put[T int | int64 | uint64 | float64](s scrape, f family, value T, labels ...string) {
	s <- prometheus.MustNewConstMetric(f.desc, f.kind, float64(value), labels...)
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}

// Describe says nothing, which spares every scrape the registry's checks.
func (c *collector) Describe(chan<- *prometheus.Desc) {}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	if err := c.collectBroker(ctx, out); err != nil {
		out <- prometheus.NewInvalidMetric(info.desc, err)
	}
}

func (c *collector) collectBroker(ctx context.Context, s scrape) error {
	collectNode(s, c.Manager.Describe(), c.Replicas)
	byProtocol := map[string]int{"native": 0, "amqp": 0, "stomp": 0}
	for _, one := range c.Connections() {
		byProtocol[one.Protocol]++
	}
	for protocol, count := range byProtocol {
		put(s, connections, count, protocol)
	}
	for alert, count := range c.monitor.Raised() {
		put(s, alerts, count, alert)
	}
	totals := c.hub.Totals()
	for _, kind := range alwaysCounted {
		totals[string(kind)] += 0
	}
	for kind, total := range totals {
		put(s, events, total, kind)
	}
	c.collectRetries(s)
	c.collectRules(s)
	c.collectBridges(s)
	c.collectTracing(s)
	put(s, taps, c.Core.Taps())
	put(s, tapSkips, c.Core.TapSkips().Load())
	put(s, diskHeld, oneIf(c.Core.DiskIsLow()))
	if space, err := c.monitor.Space(); err == nil && space.TotalBytes > 0 {
		put(s, diskFree, space.FreeBytes)
		put(s, diskTotal, space.TotalBytes)
	}
	usage, err := c.Memory(ctx)
	put(s, memoryLimit, usage.LimitBytes)
	put(s, memoryUsed, usage.StoredBytes)
	put(s, memoryCredit, usage.CreditBytes)
	branches, branchesErr := c.Transact(ctx, actors.XARecover, actors.Xid{})
	put(s, inDoubt, len(branches))
	return cmp.Or(err, branchesErr, c.collectCluster(ctx, s))
}
