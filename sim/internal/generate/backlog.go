package generate

import (
	"fmt"
	"strings"
)

// An operator's orders count as faults, since they too strike work in progress.
var orders = []fault{
	{write: func(w *writer) {
		w.line("purge %s", pick(w, w.queue(), w.queue(), "jobs", "bulk"))
		w.maybeOutage()
	}},
	{write: func(w *writer) { // No consumer holds any of it, so all of it must stay gone.
		w.heap("bulk")
		w.line("%spurge bulk", pick(w, "", "", "crash\nrestart\n"))
		w.maybeOutage()
	}},
	{write: func(w *writer) {
		name, source := "shelf", "shelf"
		if w.topic {
			name, source = "shelved", "prices.eu::shelved"
		}
		w.roles++
		w.line("client keeper%d\nsend %s count=%d size=300 as=keeper%[1]d\nkill keeper%[1]d down=1us\nadvance 10ms", w.roles, source, pick(w, 3, 60))
		if w.chance(50) {
			w.stir()
		}
		w.line("delete %s", pick(w, name, name, name, w.queue()))
		w.maybeOutage()
	}},
}

func (w *writer) maybeOutage() {
	if w.chance(60) {
		w.outage(pick(w, "crash", "power-loss"))
	}
}

// heap sends several times the memory limit, and waits for most of it to be stored.
func (w *writer) heap(destination string) {
	count, size := pick(w, 100, 200, 400), pick(w, "0..100", "200..900", "200..900")
	if w.chance(20) { // Bodies in pieces, and some that memory could not hold.
		count, size = 12, fmt.Sprintf("0..%d", pick(w, 8000, 80_000))
	}
	rules := ""
	if w.inPlay != nil {
		rules = fmt.Sprintf(" rules=%s keys=%d", strings.Join(w.inPlay, ","), pick(w, 4, 40, 400))
	}
	name, on := w.name("p")
	w.line("producer %s %s count=%d size=%s%s%s%s", name, destination, count, size, w.maybe(40, "transient=%d%%", pick(w, 10, 50, 100)), rules, on)
	w.line("advance %dus", w.roundTrip.Microseconds()*int64(pick(w, 20, 100, 200)))
}

// backlog fills a queue, or a topic's subscriptions, before they have consumers.
func (w *writer) backlog() {
	destination, source := "orders", "orders"
	if w.topic {
		destination, source = "topic://prices.eu", "prices.eu::audit"
		w.line("subscribe prices.eu::audit\nunsubscribe prices.eu::audit")
		w.consumerOf(pick(w, "prices.#::all", "topic://prices.eu"))
		for i := range pick(w, 0, 0, 0, 0, 2, 9) { // Each wants its share of the memory, and of the reads.
			w.line("subscribe prices.eu::idle%d\nunsubscribe prices.eu::idle%[1]d", i)
		}
	}
	if w.chance(40) { // It takes nearly all, and leaves a few in each file.
		name, on := w.name("c")
		w.line("consumer %s %s prefetch=%d keep=%d%%%s", name, source, pick(w, 5, 50), pick(w, 2, 10), on)
	}
	for range pick(w, 1, 1, 2) {
		w.heap(destination)
	}
}

// upkeep waits for about when the journal surveys and relocates files that have been thinned.
func (w *writer) upkeep() {
	w.line("advance %dms", pick(w, 125, 2000, 2000, 4000)+w.IntN(30))
}
