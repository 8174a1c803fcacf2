package play

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/sim/internal/check"
)

var bridgeStates = []string{"connecting", "running", "blocked", "retrying", "paused", "down"}

func compileBridge(a *arguments) action {
	defined := actors.Bridge{URL: "troupe://", Pull: a.flag("pull"), Compress: a.flag("compress")}
	if a.flag("amqp") {
		defined.URL = "amqp://"
	}
	defined.Name, defined.Queue, defined.To = a.required("a name"), a.required("a source"), a.required("a queue")
	end := func(key string) int {
		return slices.Index(a.brokers, a.oneOf("broker", a.text(key, a.brokers[0]), a.brokers))
	}
	from, to := end("from"), end("to")
	if colour := a.text("colour", ""); colour != "" {
		defined.Filter = fmt.Sprintf("%s = '%s'", check.ColourProperty, a.oneOf("colour", colour, []string{"red", "blue"}))
	}
	switch {
	case from == to:
		a.fail("it needs two brokers; name them with from= and to=")
	case slices.Contains(a.members, a.brokers[max(from, 0)]) || slices.Contains(a.members, a.brokers[max(to, 0)]):
		a.fail("the checkers do not follow a bridge into a cluster, or out of one")
	case a.faulty:
		a.fail("the checkers must know from when it exists; put it before all faults")
	case slices.Contains(a.bridges, defined.Name):
		a.fail("the name %.40q is taken", defined.Name)
	}
	source := strings.TrimPrefix(defined.Queue, "topic://")
	for _, one := range []brokerName{{from, source}, {from, refusedQueue(defined.Name)}, {to, defined.To}} {
		_, used := a.uses[one]
		if _, bridged := a.bridged[one]; used || bridged || actors.CheckPattern(one.name) != nil || strings.ContainsAny(one.name, "*#:/") || one.name == check.DeadLetters {
			a.fail("%.40q must be a plain name that nothing else on its broker has", one.name)
		}
		a.bridged[one] = ""
	}
	a.bridged[brokerName{from, source}], a.bridges = defined.Queue, append(a.bridges, defined.Name)
	return effect(func(p *play) {
		g := &bridge{play: p, defined: defined, from: p.brokers[from], to: p.brokers[to], collecting: map[check.Way]bool{}}
		g.crossing = check.NewCrossing(g.from.ledger)
		g.crossing.Filter, g.crossing.KeepsRest, g.crossing.RoomBytes = defined.Filter, source == defined.Queue, g.to.setup.config.MaxMessageSize
		p.bridges = append(p.bridges, g)
		g.open()
	})
}

// checkBridged keeps a bridge's queues to itself, but for those who send to its source.
func (a *arguments) checkBridged(c claim) {
	source, bridged := a.bridged[brokerName{a.at, c.name}]
	switch {
	case !bridged:
	case source == "" || a.word.Name != "send" && a.word.Name != "producer":
		a.fail("%.40q belongs to a bridge; use send or producer on its source, and collect for the rest", c.name)
	case len(a.claims) > 1 || (c.kind == "a topic") != strings.HasPrefix(source, "topic://"):
		a.fail("write the source of a bridge as it has it, %.40q", source)
	}
}

func (a *arguments) onBridge(do func(g *bridge) string) action {
	i := slices.Index(a.bridges, a.oneOf("bridge", a.required("a bridge"), a.bridges))
	return func(p *play) string { return do(p.bridges[i]) }
}

func compileCollect(a *arguments) action {
	prefetch, work := a.count("prefetch", 100), a.parseDelay("work", a.text("work", "0"))
	return a.onBridge(func(g *bridge) string {
		g.collect(check.Arrived, prefetch, work)
		g.collect(check.Refused, prefetch, 0)
		return ""
	})
}

func compileCrossed(a *arguments) action {
	way := check.Way(a.choice("of", string(check.Arrived), string(check.Refused)))
	return a.onBridge(func(g *bridge) string { return strconv.Itoa(g.crossing.Count(way)) })
}

func compileBridgeState(a *arguments) action { return a.onBridge((*bridge).state) }

func compilePauseBridge(paused bool) func(*arguments) action {
	return func(a *arguments) action {
		nowait := a.nowait()
		return a.onBridge(func(g *bridge) string {
			if !g.owner().takesOrders() {
				return "failed"
			}
			g.defined.Paused = paused
			return verdict(g.redefine(nowait, true), "defined")
		})
	}
}
