// Package generate writes a scenario from a seed.
//
// What it writes is an ordinary script, so a failure can be shrunk, read and
// kept. The seed picks the sizes, the limits, the clients and which faults are
// on at all: a run with a few kinds of fault goes deeper into each than one with every kind.
package generate

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// A Family is a kind of generated scenario.
type Family struct {
	Name, About string
	faults      []fault
	// The chances, in percent, of a hard limit, a tight memory budget, and a topic.
	limits, tightMemory, topics int
	// rules is the chance, in percent, that delivery rules are in play.
	rules int
	// protocols is the chance that clients speak AMQP and STOMP too.
	protocols int
	// backlogs is the chance that queues start out with many times the memory limit.
	backlogs int
	// onlookers is the chance of shadows, taps and questions, if that is more than usual.
	onlookers int
	// contended has slow consumers hold many producers back for a long time.
	contended bool
	theme     *theme // nil for plain producers and consumers
	// nodes writes the options of a broker that has several. Such a family borrows its workload from another.
	nodes func(w *writer) string
	// Bridged has two brokers, and a workload of its own.
	Bridged bool
	// Clustered has the members of a cluster, and a workload of its own.
	Clustered bool
}

// FailsOver reports whether its broker has several nodes.
func (f *Family) FailsOver() bool { return f.nodes != nil }

// borrow returns f with the workload of a family that has one node, and that family's faults.
func (f *Family) borrow(w *writer) (mixture *Family, theirs []fault) {
	lenders := slices.DeleteFunc(slices.Clone(Families), func(other Family) bool {
		return other.FailsOver() || other.contended || other.theme == routing || other.Bridged || other.Clustered
	})
	lender := pick(w, lenders...)
	theirs = lender.faults
	lender.Name, lender.faults, lender.nodes = f.Name, f.faults, f.nodes
	return &lender, theirs
}

// Families are all of them.
var Families = []Family{
	{Name: "mixed", About: "any workload, under any few kinds of fault", faults: slices.Concat(processFaults, diskFaults, networkFaults, clientFaults, actorFaults, orders), limits: 30, tightMemory: 30, topics: 40, rules: 30, backlogs: 25, protocols: 25},
	{Name: "rules", About: "priorities, times, filters, groups and dropping policies, under crashes, panics and lost clients", faults: slices.Concat(processFaults, actorFaults, clientFaults, []fault{midWrite}), limits: 40, tightMemory: 15, topics: 30, rules: 100, backlogs: 25},
	{Name: "crashes", About: "crashes, power loss and clean stops, also during recovery", faults: processFaults, limits: 20, tightMemory: 20, topics: 30, backlogs: 25},
	{Name: "disk", About: "bit rot, write and sync errors, a full or slow disk, and power loss", faults: append(slices.Clone(diskFaults), powerLoss, midWrite), limits: 10, tightMemory: 10, topics: 30, backlogs: 40},
	{Name: "network", About: "cut, half-open, slow and partitioned connections; stalled and crashing clients", faults: slices.Concat(networkFaults, clientFaults), limits: 30, tightMemory: 30, topics: 40},
	{Name: "panics", About: "actors that panic, and messages that make them", faults: append(slices.Clone(actorFaults), crash, killClient, churn), limits: 40, tightMemory: 40, topics: 40},
	{Name: "paging", About: "backlogs of many times the memory limit, purges and deletions, under any few kinds of fault", faults: slices.Concat(processFaults, diskFaults, networkFaults, clientFaults, actorFaults, orders, orders), limits: 10, topics: 35, rules: 50, backlogs: 100},
	{Name: "contention", About: "many producers behind a hard limit or a tight budget, with no fault", limits: 60, tightMemory: 60, topics: 25, contended: true},
	{Name: "bank", About: "local and XA transfers between accounts, whose total never changes under any fault", faults: transactionFaults, tightMemory: 50, backlogs: 30, theme: bank, protocols: 30},
	{Name: "transactions", About: "local and XA transactions among producers and consumers, with limits, topics and heuristics", faults: append(slices.Clone(transactionFaults), purge, purge), limits: 20, tightMemory: 40, rules: 30, backlogs: 25, theme: transactions},
	{Name: "resends", About: "producers that reconnect, and senders that repeat with duplicate keys", faults: quietFaults, limits: 20, tightMemory: 40, rules: 20, backlogs: 15, theme: resends, protocols: 30},
	{Name: "dead-letters", About: "consumers that fail, reject and die of their messages", faults: append(slices.Clone(quietFaults), purge), limits: 20, tightMemory: 40, rules: 25, backlogs: 20, theme: deadLetters, protocols: 40},
	{Name: "protocols", About: "AMQP, STOMP and native clients on the same queues, under any few kinds of fault", faults: slices.Concat(processFaults, diskFaults, networkFaults, clientFaults, actorFaults, orders), limits: 35, tightMemory: 40, topics: 35, rules: 25, backlogs: 20, protocols: 100},
	{Name: "protocol-flow", About: "credit, drains and overdrafts of AMQP and STOMP clients, behind a hard limit or a tight budget, with no fault", limits: 50, tightMemory: 60, topics: 25, contended: true, protocols: 100},
	{Name: "protocol-transactions", About: "local transactions over AMQP and STOMP, among producers and consumers", faults: quietFaults, limits: 15, tightMemory: 40, rules: 20, backlogs: 20, theme: transactions, protocols: 100},
	{Name: "management", About: "declarations, pauses, settings, rights and profiles that change under clients of every protocol, and under faults", faults: managedFaults, limits: 10, tightMemory: 30, rules: 20, backlogs: 10, theme: management, protocols: 70},
	{Name: "changes", About: "messages of paged queues that are moved, removed, retried and reprioritized in bulk, under faults", faults: managedFaults, limits: 5, tightMemory: 30, rules: 25, backlogs: 80, theme: changes, protocols: 15},
	{Name: "onlookers", About: "shadow queues, taps, traces and diagnoses of any workload, under any few kinds of fault", faults: slices.Concat(processFaults, diskFaults, networkFaults, clientFaults, actorFaults, actorFaults, orders), limits: 25, tightMemory: 30, topics: 40, rules: 40, backlogs: 30, protocols: 20, onlookers: 100},
	{Name: "retries", About: "dead letters that go back a few at a time, and may fail again, under faults", faults: managedFaults, limits: 10, tightMemory: 40, rules: 15, backlogs: 20, theme: retries, protocols: 15, onlookers: 30},
	{Name: "routing", About: "rules that copy and move between queues and topics, and that change under clients and faults", faults: managedFaults, limits: 25, tightMemory: 30, rules: 20, backlogs: 10, theme: routing, protocols: 25},

	{Name: "groups", About: "any workload on a replicated group, under any few kinds of fault", faults: groupFaults, nodes: (*writer).group},
	{Name: "group-splits", About: "a replicated group whose nodes are partitioned, also one way, and frozen", faults: groupSplits, nodes: (*writer).group},
	{Name: "group-repairs", About: "a replicated group whose members are wiped, damaged, left behind, added and removed", faults: groupRepairs, nodes: (*writer).group},
	{Name: "pairs", About: "any workload on a standby pair, whose active node is killed, or frozen and robbed of its lock", faults: pairFaults, nodes: (*writer).pair},

	{Name: "bridges", About: "bridges that push and pull between two brokers, with full queues and refused messages, under faults of the link and of both ends", faults: bridgeFaults, Bridged: true},
	{Name: "cluster", About: "three to five members whose clients come, go and move, with queues, groups, topics, replies and drains, under faults of the links, the membership and the members", faults: clusterFaults, Clustered: true},
}

type writer struct {
	*rand.Rand
	*Family
	text strings.Builder

	memoryBytes, largestBytes   int
	topic, poison, bulky, paged bool
	guarded                     bool          // its broker has users
	foreign                     bool          // clients may speak AMQP or STOMP
	roundTrip                   time.Duration // of a durable message, roughly
	watched                     bool          // it has onlookers
	restless                    bool          // a consumer keeps the world busy even with no messages, which makes time costly
	shadows                     []string
	clients, consumers          []string
	loners                      []string // clients that share their connection with no other role
	roles                       int
	replicas, added             int // a group's members at first, and since
	election                    time.Duration
	inPlay                      []string // rules
	spans                       []span
	clusterPlan
}

// Script returns the family's scenario for seed.
func (f *Family) Script(seed uint64) string {
	w := &writer{Rand: rand.New(rand.NewPCG(seed, 0x67656e)), Family: f}
	var faults []fault
	for _, i := range w.Perm(len(f.faults))[:min(len(f.faults), pick(w, 1, 2, 3, 5, len(f.faults)))] {
		faults = append(faults, f.faults[i])
	}
	if f.FailsOver() {
		var theirs []fault
		if f, theirs = f.borrow(w); w.chance(50) {
			faults = append(faults, pick(w, theirs...))
		}
		w.Family = f
	}
	w.poison = slices.ContainsFunc(faults, func(f fault) bool { return f.poisons })
	w.line("# Generated by %q from the seed %d.", f.Name, seed)
	if f.Bridged {
		w.bridged(faults)
		return w.text.String()
	}
	if f.Clustered {
		w.clustered(faults)
		return w.text.String()
	}
	if w.setUp(); w.chance(f.protocols) {
		w.protocol()
	}
	if w.settleOnlookers(); f.theme != nil {
		w.themed(faults)
		return w.text.String()
	}
	if !w.foreign && w.chance(10) {
		w.refusals()
	}
	if w.poison && w.chance(50) {
		w.consumerOf("DLQ")
	}
	if w.plays("group") && w.chance(40) { // Consumers that meet a group's messages in different orders.
		w.line("consumer picky orders filter=\"colour = 'red'\"\nconsumer easy orders\nproducer grouped orders rules=group,colour\nadvance 10ms")
	}
	if w.plays("ttl") && w.chance(50) {
		w.consumerOf("expired")
	}
	if w.paged {
		w.backlog()
	}
	for range 1 + w.IntN(3) {
		w.consumer()
	}
	for range pick(w, 1, 2, 3, 4) {
		w.producer()
	}
	if f.contended {
		w.producer()
		w.line("advance %ds", 4+w.IntN(6))
		w.look()
		return w.text.String()
	}
	rounds := 2 + w.IntN(9)
	if w.FailsOver() {
		rounds = 1 + rounds/3
	} else if w.paged {
		rounds = 1 + rounds/2
	}
	for range rounds {
		if w.paged && w.chance(25) {
			w.upkeep()
		}
		if w.foreign && w.chance(20) {
			w.protocol()
		}
		if w.chance(20) {
			w.consumer()
		}
		if w.inPlay != nil && w.chance(15) {
			w.line("browse %s", pick(w, "orders", "orders", `orders filter="colour = 'red'"`))
		}
		pick(w, w.advance, w.stir, w.stir, w.stir)()
		w.look()
		faults[w.IntN(len(faults))].write(w)
	}
	w.advance()
	w.lookAtLeisure()
	return w.text.String()
}

func pick[T any](w *writer, choices ...T) T { return choices[w.IntN(len(choices))] }

func (w *writer) chance(percent int) bool { return w.IntN(100) < percent }

func (w *writer) line(format string, args ...any) { fmt.Fprintf(&w.text, format+"\n", args...) }

// maybe returns the option, with a space before it, or else nothing.
func (w *writer) maybe(percent int, format string, args ...any) string {
	if w.chance(percent) {
		return " " + fmt.Sprintf(format, args...)
	}
	return ""
}

// duration draws from every scale up to most, since faults matter at every scale.
func (w *writer) duration(most time.Duration) string {
	scale := most >> w.IntN(9)
	return fmt.Sprintf("%dus", 1+w.Int64N(scale.Microseconds()+1))
}

func (w *writer) advance() {
	w.line("advance %s", w.duration(time.Duration(pick(w, 20, 20, 200))*time.Millisecond))
}

// stir starts a producer and waits until it is likely to be at work, since a
// fault that strikes an idle broker tests little.
func (w *writer) stir() {
	if w.theme != nil {
		w.theme.stir(w)
	} else {
		w.producer()
	}
	w.line("advance %dus", int64(float64(w.roundTrip.Microseconds())*(2+pick(w, 2., 4, 12)*w.Float64())))
}

// world returns the delays of a turn and a packet, in microseconds.
func (w *writer) world() (turn, network int) {
	turn, network, disk := pick(w, 1, 5, 50), pick(w, 10, 100, 1000), pick(w, 20, 200, 2000, 2000)
	w.roundTrip = time.Duration(10*turn+2*network+disk) * time.Microsecond
	w.line("world turn=%dus network=%dus disk=%dus packet=%d socket=%d", turn, network, disk,
		pick(w, 200, 1500, 65536, 65536), pick(w, 4096, 65536, 1<<20))
	return turn, network
}

func (w *writer) setUp() {
	turn, network := w.world()
	segmentKiB, memoryKiB := pick(w, 16, 32, 64, 256), pick(w, 16, 32, 64, 256)
	if w.paged = w.chance(w.backlogs); w.paged {
		segmentKiB, memoryKiB = pick(w, 16, 16, 32, 64), pick(w, 16, 16, 32, 64)
	}
	nodes := ""
	if w.FailsOver() {
		nodes, segmentKiB = w.nodes(w), min(segmentKiB, 64)
	}
	if w.replicas > 0 {
		w.roundTrip += time.Duration(10*turn+2*network) * time.Microsecond
	}
	w.line("broker segment=%dKiB batch=%dKiB%s", segmentKiB, pick(w, 4, 8, 16, 64), nodes)
	w.memoryBytes, w.largestBytes, w.topic = 64<<20, pick(w, 16, 200, 200, 3000, 3000, 20_000), w.chance(w.topics)
	tight := w.paged || w.chance(w.tightMemory)
	if w.bulky = !tight && w.chance(15); tight {
		w.memoryBytes = memoryKiB << 10
		w.line("  memory_limit: %d", w.memoryBytes)
	}
	if w.chance(60) { // So that a disk can be full before it is low, or low and not full.
		w.line("  min_free_disk: %s", pick(w, "0", "0", "32KiB"))
	}
	if w.paged || w.theme != nil {
		w.largestBytes = min(w.largestBytes, 3000)
	}
	if w.protocols == 100 && w.largestBytes >= 3000 && w.chance(15) { // Each protocol refuses a message in its own way.
		w.line("  max_message_size: 2KiB")
	}
	limited := w.chance(w.limits) || w.contended && !tight
	if w.chance(w.rules) {
		all := []string{"priority", "ttl", "delay", "colour", "group", "key"}
		for _, i := range w.Perm(len(all))[:pick(w, 1, 1, 2, 3, 6)] {
			w.inPlay = append(w.inPlay, all[i])
		}
	}
	if limited || w.inPlay != nil || w.theme != nil {
		w.line("  settings:")
	}
	if w.theme != nil {
		w.line(`    - {match: "*.#", %s}`, w.theme.settings(w))
	}
	if w.inPlay != nil {
		w.line(`    - {match: "#.*", last_value: %v, when_full: %s%s}`, w.plays("key"),
			pick(w, "block", "block", "fail", "drop-oldest", "drop-newest"), pick(w, "", ", expiry_address: expired", ", expiry_address: expired"))
	}
	if limited {
		w.line("    - {match: %q, %s}", pick(w, "#", "#", "#", "orders", "prices.*"), pick(w,
			fmt.Sprintf("max_messages: %d", pick(w, 1, 2, 5, 20, 60)), fmt.Sprintf("max_size: %d", w.largestBytes*pick(w, 1, 2, 10)+pick(w, 0, 100))))
		if !w.contended && w.chance(15) {
			w.line("    - {match: %q, max_messages: %d}", pick(w, "jobs", "*", "prices.eu"), pick(w, -1, 3, 100))
		}
	}
}

func (w *writer) plays(rule string) bool { return slices.Contains(w.inPlay, rule) }

// refusals asks, before any fault, for what the broker must refuse.
func (w *writer) refusals() {
	w.line("subscribe plain\n-> subscribed\nsubscribe news::kept\n-> subscribed\nsubscribe news.*::wide\n-> subscribed")
	for range 4 {
		name := pick(w, "topic://plain", "topic://plain", "plain::more", "other::plain", "other::kept", "kept::kept", "queue://news", "other::news",
			"a..b", "/a", "a.b*", "mqtt://a", "a::b::c", "news::*", "queue://a.*", "topic://", `"a\tb"`, `"\xff"`, strings.Repeat("a", 256))
		w.line("%s %s\n-> refused", pick(w, "send", "subscribe"), name)
	}
	w.line("send %s\n-> refused", pick(w, "wide", "news.#"))
}

// name introduces a role, on a connection of its own or on another role's.
func (w *writer) name(prefix string) (name, on string) {
	if len(w.clients) > 0 && w.chance(25) {
		w.roles++
		return fmt.Sprint(prefix, w.roles), " on=" + pick(w, w.clients...)
	}
	return w.ownName(prefix), ""
}

func (w *writer) ownName(prefix string) string {
	w.roles++
	w.clients = append(w.clients, fmt.Sprint(prefix, w.roles))
	return w.clients[len(w.clients)-1]
}

// nameFor is name for a role that another's protocol may not suit.
func (w *writer) nameFor(prefix string, particular bool) (name, on string) {
	if w.foreign && particular {
		return w.ownName(prefix), ""
	}
	return w.name(prefix)
}

func (w *writer) producer() {
	destination := pick(w, "orders", "orders", "orders", "jobs")
	if w.topic {
		destination = pick(w, "topic://prices.eu", "topic://prices.eu", "topic://prices.us", "prices.eu::audit", "orders")
	}
	count, size := pick(w, 5, 30, 60, 200), fmt.Sprintf("0..%d", w.largestBytes)
	if w.replicas > 0 { // Every batch is written on each.
		count = min(count, 80)
	}
	pause := w.maybe(50, "pause=%s", pick(w, "50us", "500us", "3ms")) + w.rate()
	switch {
	case w.contended:
		count, pause = 250, ""
		size = pick(w, size, fmt.Sprint(w.largestBytes/4), fmt.Sprint(w.largestBytes/4))
	case w.bulky && w.chance(50) || w.chance(1): // Bodies in several frames and records.
		count, size = 3, pick(w, "60000..140000", "265000..550000")
	}
	if w.poison {
		pause += w.maybe(40, "poison=%d", 1+w.IntN(count))
	}
	if w.inPlay != nil {
		pause += " rules=" + strings.Join(w.inPlay, ",") + w.maybe(30, "keys=40")
	}
	if w.foreign {
		pause += w.maybe(25, "abrupt")
	}
	name, on := w.name("p")
	w.line("producer %s %s count=%d size=%s window=%d%s%s%s%s", name, destination, count, size, pick(w, 1, 4, 32, 1000),
		w.maybe(25, "window-bytes=%d", pick(w, 1000, 8000, 100_000)), w.maybe(35, "transient=%d%%", pick(w, 10, 50, 100)), pause, on)
}

func (w *writer) consumer() {
	source := pick(w, "orders", "orders", "orders", "jobs")
	if w.topic {
		source = pick(w, "prices.eu::audit", "prices.eu::audit", "prices.#::all", "topic://prices.eu", "topic://prices.*", "orders")
	}
	w.consumerOf(source)
}

func (w *writer) consumerOf(source string) {
	habit := pick(w, "", "", w.maybe(100, "keep=%d%%", pick(w, 2, 30)), w.maybe(100, "ack=cumulative batch=%d", pick(w, 2, 10, 50)),
		" ack=auto", w.maybe(100, "ack=auto batch=%d", pick(w, 3, 20)))
	work := w.maybe(50, "work=%s", pick(w, "20us", "300us", "2ms")) + w.rate()
	if w.contended {
		work = " work=" + pick(w, "20ms", "40ms")
	}
	prefetch := pick(w, 0, 1, 5, 50, 1000)
	if prefetch == 0 && !w.FailsOver() { // Its elections take too long for a consumer that never rests.
		work += w.maybe(50, "patience=%s", pick(w, "500us", "5ms"))
		w.restless = w.restless || strings.Contains(work, "patience")
	}
	if w.plays("colour") && !strings.HasSuffix(source, " shared") {
		work += w.maybe(60, `filter="colour = '%s'"`, pick(w, "red", "blue"))
	}
	if w.inPlay != nil {
		work += w.maybe(8, "exclusive") + w.maybe(20, "priority=%d", 1+w.IntN(2))
	}
	durable := w.foreign && source == "prices.#::all" && !strings.Contains(work, "filter") && w.chance(50)
	name, on := w.nameFor("c", durable || strings.HasSuffix(source, " shared") || strings.Contains(work, "exclusive"))
	if durable {
		source = fmt.Sprintf("prices.#::%s.own durable", name)
	}
	if w.foreign && source != "DLQ" && source != "expired" && w.chance(10) {
		habit = " ack=presettled"
	} else {
		work += w.outcomes(8)
	}
	w.consumers = append(w.consumers, name)
	w.line("consumer %s %s prefetch=%d%s%s%s%s%s%s", name, source, prefetch, w.maybe(25, "prefetch-bytes=%d", pick(w, 100, 4000)),
		habit, w.maybe(30, "unconfirmed"), work, w.maybe(25, "stay=%d", pick(w, 3, 20, 60)), on)
}
