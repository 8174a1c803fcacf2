package generate

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A clusterPlan is what a script has of a cluster so far.
type clusterPlan struct {
	members, receivers []string
	// uses are the kinds of destination in play, and traits what their clients may do.
	uses, traits []string
	draining     string
}

var (
	memberNames   = []string{"ann", "bob", "cy", "di", "ed"}
	clusterUses   = []string{"queue", "queue", "queue", "lone", "plain", "durable", "shared", "requests"}
	clusterTraits = []string{"colour", "group", "priority", "delay", "exclusive", "transactions", "failures", "churn", "transient"}
)

// clusterChanges are no faults, so every promise holds through them.
var clusterChanges = []fault{
	{write: func(w *writer) { w.receiver(pick(w, w.uses...)) }},
	{write: func(w *writer) { w.line("leave %s", pick(w, w.receivers...)) }},
	{write: func(w *writer) { w.line("move %s to=%s", pick(w, w.receivers...), w.member()) }},
	{write: func(w *writer) {
		name := pick(w, w.receivers...)
		w.line("stall %s", name)
		w.supply()
		if w.line("advance %s", pick(w, "200ms", "3s")); w.chance(60) {
			w.line("resume %s", name)
		}
	}},
	{write: func(w *writer) { w.line("advance %s", pick(w, "300ms", "2500ms", "12s")) }},
}

var clusterFaults = []fault{
	{write: (*writer).drainMember}, {write: (*writer).drainMember},
	{write: func(w *writer) { w.line("cut %s\nadvance %s", w.member(), w.duration(400*time.Millisecond)) }},
	{write: func(w *writer) {
		for range 6 {
			w.line("cut %s\nadvance %dms", w.member(), 20+w.IntN(130))
		}
	}},
	{write: func(w *writer) {
		w.line("half-open %s loses=%s", w.member(), pick(w, "both", "sent", "received"))
		w.outwait()
	}},
	{write: func(w *writer) { w.divide(w.partition()) }},
	{write: func(w *writer) { w.divide(w.partition()) }},
	{write: func(w *writer) { // The far side has only the start of what was said.
		w.line("%s", w.partition())
		w.advance()
		w.line("cut %s\nheal\nadvance 200ms", w.member())
	}},
	{write: func(w *writer) { w.divide("freeze at=" + w.member()) }},
	{write: func(w *writer) {
		order := w.Perm(len(w.members))
		w.divide(fmt.Sprintf("suspect %s by=%s", w.members[order[0]], w.members[order[1]]))
	}},
	{write: func(w *writer) { w.divide("suspect " + w.member()) }},
	{write: func(w *writer) {
		w.line("slow-gossip %s", pick(w, "3s", "20s"))
		w.loseSites(pick(w, "crash", "power-loss"), w.member())
		w.supply()
		w.line("heal")
	}},
	{write: func(w *writer) { w.loseSites(pick(w, "crash", "power-loss", "stop"), w.member()) }},
	{write: func(w *writer) { // The others go on without it.
		name := w.member()
		w.line("%s at=%s", pick(w, "crash", "power-loss", "stop"), name)
		w.goOn()
		w.line("restart at=%s\nadvance %s", name, w.duration(400*time.Millisecond))
	}},
	{write: func(w *writer) {
		w.loseSites(pick(w, "crash", "power-loss"), w.members[:2+w.IntN(len(w.members)-1)]...)
	}},
	{write: func(w *writer) {
		w.line("slow-disk 5ms")
		w.supply()
		w.line("advance %s", w.duration(60*time.Millisecond))
		w.loseSites("power-loss", w.member())
		w.line("heal")
	}},
	{write: func(w *writer) {
		name := w.member()
		w.line("%s at=%s\nadvance 30ms\nrestart at=%[2]s", pick(w, "write-error", "sync-error"), name)
	}},
	{write: func(w *writer) {
		name := w.member()
		w.line("full-disk free=%d at=%s", pick(w, 0, 8192, 65536), name)
		w.supply()
		w.line("advance %s\nheal\nrestart at=%s", pick(w, "50ms", "3s"), name)
	}},
	{write: func(w *writer) { // The second strikes a link while it settles what the first has left.
		w.line("cut %s\nadvance %s", w.member(), pick(w, "1ms", "75ms"))
		w.line("advance %dus", w.Int64N(10*w.roundTrip.Microseconds()))
		w.loseSites(pick(w, "crash", "power-loss"), w.member())
	}},
	{write: func(w *writer) { w.lasting("slow-network %s", pick(w, "5ms", "25ms")) }},
	{write: func(w *writer) { w.line("kill %s down=%s", pick(w, w.receivers...), w.duration(50*time.Millisecond)) }},
	{write: func(w *writer) {
		w.line("panic %s after=%d at=%s\nadvance 30ms", pick(w, "session", "consumer", "address", "queue"), w.IntN(pick(w, 4, 40)), w.member())
	}},
}

func (w *writer) member() string { return pick(w, w.members...) }

func (w *writer) has(trait string) bool { return slices.Contains(w.traits, trait) }

// trait returns the option now and then, if the trait is in play.
func (w *writer) trait(trait string, percent int, option string) string {
	if !w.has(trait) {
		return ""
	}
	return w.maybe(percent, "%s", option)
}

// partition parts some members from some others. The rest reach both sides.
func (w *writer) partition() string {
	names := slices.Clone(w.members)
	w.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	near := 1 + w.IntN(len(names)/2)
	return fmt.Sprintf("partition %s %s%s", strings.Join(names[:near], ","), strings.Join(names[near:pick(w, near+1, len(names), len(names))], ","), w.holds())
}

// divide has the work go on under a fault that lasts.
func (w *writer) divide(step string) {
	w.line("%s", step)
	w.goOn()
	w.line("heal\nadvance %s", w.duration(400*time.Millisecond))
}

func (w *writer) goOn() {
	if w.advance(); w.chance(60) {
		w.line("advance %s", pick(w, "1s", "6s", "18s"))
	}
	if w.chance(40) {
		pick(w, clusterChanges...).write(w)
	}
	if w.chance(60) {
		w.supply()
	}
}

func (w *writer) drainMember() {
	if w.draining != "" && w.chance(70) {
		w.line("undrain at=%s", w.draining)
	}
	if w.draining = w.member(); w.chance(30) { // It has a backlog that nobody asks for.
		w.line("producer %s attic count=20 size=0..%d rules=delay,group at=%s\nadvance 50ms", w.ownName("p"), w.largestBytes, w.draining)
	}
	if w.line("drain at=%s", w.draining); w.chance(40) {
		w.line("advance %dus", w.Int64N(20*w.roundTrip.Microseconds()))
		w.loseSites(pick(w, "crash", "power-loss"), pick(w, w.draining, w.member()))
	}
	if w.chance(60) {
		w.line("advance %s\nmember-state at=%s", pick(w, "100ms", "1s", "8s"), w.draining)
	}
}

func (w *writer) receiver(use string) {
	name := w.ownName("r")
	source, options := "orders", w.trait("colour", 50, "colour="+pick(w, "red", "blue"))
	switch use {
	case "queue":
		options += w.trait("exclusive", 30, "exclusive") + w.trait("priority", 20, "priority=1")
	case "lone":
		if source, options = "ledger", ""; strings.Contains(w.text.String(), " ledger prefetch") {
			source = "orders"
		}
	case "requests":
		source, options = "quotes", ""
	case "plain":
		source = pick(w, "topic://prices.eu", "topic://prices.*")
	case "durable":
		source, options = pick(w, "prices.eu::audit", "prices.#::"+name+".own durable"), ""
	case "shared":
		source, options = pick(w, "prices.*::pool shared durable", "prices.eu::crowd shared"), ""
	}
	if w.has("churn") && w.chance(50) {
		options += fmt.Sprintf(" stay=%d", pick(w, 3, 10, 30)) + w.maybe(60, "roam")
	}
	w.receivers = append(w.receivers, name)
	w.line("receiver %s %s prefetch=%d%s%s%s%s at=%s", name, source, pick(w, 1, 5, 100), options, w.maybe(50, "work=%s", pick(w, "300us", "2ms", "20ms")),
		w.trait("failures", 50, "fail=20%"), w.trait("transactions", 40, "transacted rollback=15%"), w.member())
}

// supply starts a producer or a sender, and waits until links are likely to be at work.
func (w *writer) supply() {
	use := pick(w, w.uses...)
	destination := map[string]string{"queue": "orders", "lone": "ledger", "requests": "quotes"}[use]
	if destination == "" {
		destination = pick(w, "topic://prices.eu", "topic://prices.eu", "topic://prices.us")
	}
	rules := slices.DeleteFunc([]string{"colour", "group", "priority", "delay"}, func(rule string) bool { return !w.has(rule) })
	options := fmt.Sprintf("size=0..%d", w.largestBytes) + w.trait("transient", 50, "transient=30%") + w.maybe(50, "pause=%dus", 1+w.roundTrip.Microseconds()/pick(w, int64(1), 4))
	if len(rules) > 0 {
		options += " rules=" + strings.Join(rules, ",")
	}
	switch {
	case use == "requests":
		w.line("sender %s quotes count=%d ask %s at=%s", w.ownName("s"), pick(w, 2, 6), options, w.member())
	case w.has("transactions") && w.chance(50):
		w.line("sender %s %s%s count=%d give=4 rollback=15%% %s at=%s", w.ownName("s"), destination, pick(w, "", ",orders"), pick(w, 2, 6), options, w.member())
	default:
		w.line("producer %s %s count=%d window=%d %s%s at=%s", w.ownName("p"), destination, pick(w, 3, 12, 30), pick(w, 1, 8, 1000), options,
			pick(w, "", "", "", "", "", " reconnect", " keyed repeat=20%"), w.member())
	}
	w.line("advance %dus", int64(float64(w.roundTrip.Microseconds())*(2+pick(w, 4., 10, 25)*w.Float64())))
}

// clustered writes a cluster. A run has no fault in its first rounds, or in any, since more is promised then.
func (w *writer) clustered(faults []fault) {
	w.world()
	w.largestBytes, w.members = pick(w, 16, 200, 200, 3000, 20_000), memberNames[:pick(w, 3, 3, 3, 4, 5)]
	tight, limited := w.chance(30) || w.largestBytes == 20_000, w.chance(12)
	for _, name := range w.members {
		w.line("broker %s member segment=%dKiB batch=%dKiB%s", name, pick(w, 32, 64), pick(w, 4, 16), w.maybe(4, "shared=local"))
		if tight && w.chance(70) {
			w.line("  memory_limit: %dKiB", pick(w, 64, 128, 256))
		}
		if limited && w.chance(50) {
			w.line(`  settings: [{match: orders, max_messages: %d}]`, pick(w, 5, 20))
		}
	}
	for range pick(w, 1, 1, 2, 3) {
		w.uses = append(w.uses, pick(w, clusterUses...))
	}
	for range pick(w, 1, 2, 3, 6) {
		w.traits = append(w.traits, pick(w, clusterTraits...))
	}
	if w.chance(25) {
		w.traits = append(w.traits, "group")
	}
	if w.chance(15) {
		w.protocol()
	}
	for _, use := range w.uses {
		for range pick(w, 1, 2, 2, 3) {
			w.receiver(use)
		}
	}
	w.line("advance %s", pick(w, "1ms", "300ms", "2500ms"))
	for round, calm := 0, pick(w, 0, 0, 1, 2, 9); round < 2 || round < 6 && w.chance(65); round++ {
		if w.supply(); round < calm || w.chance(25) {
			pick(w, clusterChanges...).write(w)
		} else {
			pick(w, faults...).write(w)
		}
	}
	w.advance()
}
