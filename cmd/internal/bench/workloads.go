package bench

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// A Workload is a pattern of traffic. Except in the heavy ones and those with
// lanes, each producer and consumer has a connection of its own.
type Workload struct {
	Name, Summary string

	kind                 workloadKind
	producers, consumers int
	blocking             bool // a producer waits for each confirm
	transient, topic     bool
	unique               bool // each message has a duplicate id
	correlated           bool // each has a correlation id
	transacted           bool // the producers are the workers of a relay
	secure, replicated   bool
	extra                bool   // not among "all"
	rate                 uint64 // from the options
	writeBytes           int    // of a disk workload

	// With lanes, each has one producer and one consumer, and those share the
	// connections that the two counts give. A topic's lanes are told apart by filters.
	lanes int

	// A heavy workload has a script. With no usualCount it sends sparseBytes.
	script         func(*trial, context.Context) error
	usualCount     uint64
	usualSizeBytes int
}

type workloadKind int

const (
	flowing workloadKind = iota
	backlog              // the consumers start when the producers have finished
	idle
	subscribers
	disk
	loopback
)

// Workloads is all of them. The first is the default.
var Workloads = []Workload{
	{Name: "durable-stream", Summary: "1 producer with 1,000 unconfirmed, 1 consumer", producers: 1, consumers: 1},
	{Name: "durable-stream-unique", Summary: "durable-stream with a distinct _AMQ_DUPL_ID on each message", producers: 1, consumers: 1, unique: true},
	{Name: "durable-stream-ids", Summary: "durable-stream with a distinct correlation id on each message", producers: 1, consumers: 1, correlated: true},
	{Name: "durable-blocking-1", Summary: "1 producer that waits for each confirm, 1 consumer", producers: 1, consumers: 1, blocking: true},
	{Name: "durable-blocking-16", Summary: "16 such producers, 1 consumer", producers: 16, consumers: 1, blocking: true},
	{Name: "transactions", Summary: "16 connections that each receive one, send one and commit", producers: 16, transacted: true},
	{Name: "transient-stream", Summary: "durable-stream with messages that skip the disk", producers: 1, consumers: 1, transient: true},
	{Name: "fanout", Summary: "1 producer, a topic, 10 subscribers; not durable", producers: 1, consumers: 10, transient: true, topic: true},
	{Name: "filters", Summary: "fanout where each subscriber's filter picks its own tenth", lanes: 10, producers: 1, consumers: 10, transient: true, topic: true},
	{Name: "backlog", Summary: "queues 200,000 durable messages, then consumes them", producers: 1, consumers: 1, kind: backlog},
	{Name: "idle", Summary: "the broker's memory 3 s after a single message", producers: 1, consumers: 1, kind: idle},
	{Name: "disk", Summary: "synced 4 KiB writes, one at a time, with no broker", kind: disk, writeBytes: blockBytes},
	{Name: "disk-large", Summary: "disk with writes of 256 KiB", kind: disk, writeBytes: 256 << 10},
	{Name: "loopback", Summary: "one TCP hop and a round trip, with no broker", kind: loopback},

	{Name: "queues-1000", Summary: "1,000 queues, each with a consumer and a producer that waits", lanes: 1000, producers: 10, consumers: 10, blocking: true, extra: true},
	{Name: "connections-1000", Summary: "1,000 producers that wait for each confirm, 1 consumer", producers: 1000, consumers: 1, blocking: true, extra: true},
	{Name: "tls", Summary: "durable-stream over TLS", producers: 1, consumers: 1, secure: true, extra: true},
	{Name: "replicas-3", Summary: "durable-stream on a group of three", producers: 1, consumers: 1, replicated: true, extra: true},

	{Name: "deep", Summary: "queues 1,000,000 durable messages, kills the broker, restarts it and drains", script: (*trial).deep, usualCount: deepMessages},
	{Name: "deep-transient", Summary: "deep with transient messages, and no restart", script: (*trial).deep, usualCount: deepMessages, transient: true},
	{Name: "deep-priority", Summary: "deep with ten priorities mixed", script: (*trial).deepPriority, usualCount: deepMessages},
	{Name: "deep-filter", Summary: "finds the last of 1,000,000 messages with a filter", script: (*trial).deepFilter, usualCount: deepMessages},
	{Name: "deep-scheduled", Summary: "1,000,000 messages with delays of 1 to 5 s", script: (*trial).deepScheduled, usualCount: deepMessages},
	{Name: "deep-purge", Summary: "purges 1,000,000 messages while another queue is in use", script: (*trial).deepPurge, usualCount: deepMessages},
	{Name: "sparse", Summary: "streams 5 GB, and leaves a message behind for every 10 MB", script: (*trial).sparse},
	{Name: "large", Summary: "10 messages of 100 MiB, beside small ones on one connection", script: (*trial).large, usualCount: largeMessages, usualSizeBytes: largeSizeBytes},
	{Name: "idle-subscribers", Summary: "the memory of 10,000 connections that each subscribe to a topic, and after they leave", kind: subscribers},
}

// IsHeavy says whether the workload writes gigabytes or opens thousands of connections.
// Such a one always starts a broker of its own, and is not among "all".
func (w Workload) IsHeavy() bool { return w.script != nil || w.kind == subscribers }

// IsAmongAll says whether "all" selects the workload.
func (w Workload) IsAmongAll() bool { return !w.extra && !w.IsHeavy() }

// NeedsOwnBroker says whether the workload sets its broker up, and so cannot take a URL.
func (w Workload) NeedsOwnBroker() bool { return w.IsHeavy() || w.secure || w.replicated }

// TakesRate says whether the workload can run at a fixed rate.
func (w Workload) TakesRate() bool { return w.kind == flowing && !w.transacted && !w.IsHeavy() }

// Speaks says whether the workload can run over a protocol.
func (w Workload) Speaks(p Protocol) bool {
	return p != STOMP || w.kind == subscribers || w.kind == disk || w.kind == loopback
}

// IsDisk says whether the workload measures the directory and not a broker.
func (w Workload) IsDisk() bool { return w.kind == disk }

// Select returns the workloads of those names, of which "all" is one.
func Select(names []string) ([]Workload, error) {
	if len(names) == 0 {
		return Workloads[:1], nil
	}
	var chosen []Workload
	for _, name := range names {
		switch i := slices.IndexFunc(Workloads, func(w Workload) bool { return w.Name == name }); {
		case i >= 0:
			chosen = append(chosen, Workloads[i])
		case name == "all":
			chosen = append(chosen, slices.DeleteFunc(slices.Clone(Workloads), func(w Workload) bool { return !w.IsAmongAll() })...)
		default:
			var known strings.Builder
			for _, w := range Workloads {
				known.WriteString(w.Name + ", ")
			}
			return nil, fmt.Errorf("unknown workload %q; choose from %sor all", name, &known)
		}
	}
	return chosen, nil
}
