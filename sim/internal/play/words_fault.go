package play

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/sim/internal/world"
)

// onBroker makes the action of a step that concerns one broker.
func (a *arguments) onBroker(do func(b *broker) string) action {
	i := a.broker()
	return func(p *play) string { return do(p.brokers[i]) }
}

func compileDown(powerLoss bool) func(*arguments) action {
	return func(a *arguments) action {
		return a.onNodes(func(_ *broker, nodes []*node) string {
			for _, n := range nodes {
				// Power can also fail after a crash, and take what that left unsynced.
				if n.process != nil || powerLoss {
					n.fault(a.word.Name, n.name)
					n.down(powerLoss)
				}
			}
			return ""
		})
	}
}

func compileStop(a *arguments) action {
	return a.onNodes(func(b *broker, nodes []*node) string {
		if slices.Contains(nodes, b.host) {
			b.host.stop()
		}
		for _, n := range nodes {
			n.stop()
		}
		return ""
	})
}

func compileRestart(a *arguments) action {
	dieAt, memoryBytes := a.count("crash-after", 0), a.bytes("memory", 0)
	if err := (troupe.Config{DataDir: defaultBroker, MemoryLimit: cmp.Or(memoryBytes, defaultMemoryBytes)}).Validate(); err != nil {
		a.fail("%v", err)
	}
	return a.onNodes(func(b *broker, nodes []*node) string {
		if memoryBytes > 0 && !slices.ContainsFunc(b.nodes, func(n *node) bool { return n.process != nil }) {
			b.setup.config.MemoryLimit = memoryBytes
			b.ledger.Resized(memoryBytes)
		}
		if len(nodes) < len(b.nodes) {
			return startAll(nodes, dieAt)
		}
		return b.start(dieAt)
	})
}

func compileStatus(a *arguments) action {
	return a.onNodes(func(b *broker, nodes []*node) string {
		if b.await(func() bool { return len(nodes) == 1 && nodes[0].process == nil || len(nodes) > 1 && b.tenure == nil }) {
			return "down"
		}
		return "running"
	})
}

func compilePanic(a *arguments) action {
	kinds := []string{"session", "consumer", "queue", "address", "directory", "coordinator", "budget", "journal"}
	t := trap{kind: a.oneOf("kind of actor", a.required("a kind of actor"), kinds), name: a.optional("")}
	t.skip, t.times = a.count("after", 0), max(1, a.count("times", 1))
	return a.onBroker(func(b *broker) string {
		armed := t
		b.traps = append(b.traps, &armed)
		return ""
	})
}

func compileBitRot(a *arguments) action {
	text := a.optional("")
	return a.onNode(func(n *node) string {
		if n.rot(text) {
			return "flipped"
		}
		return "nothing"
	})
}

func compileRepair(a *arguments) action {
	return a.onBroker(func(b *broker) string {
		b.eachDisk((*world.Disk).Repair)
		return ""
	})
}

func compileDiskError(sync bool) func(*arguments) action {
	return func(a *arguments) action {
		return a.onNode(func(n *node) string {
			n.disk.FailNextWrite(sync)
			return ""
		})
	}
}

func compileFullDisk(a *arguments) action {
	freeBytes := a.bytes("free", 0)
	return a.onNode(func(n *node) string {
		n.lastingFault("full-disk", n.name)
		n.disk.Fill(freeBytes)
		return ""
	})
}

func (a *arguments) delay() time.Duration { return a.parseDelay("the time", a.required("a time")) }

func compileSlowDisk(a *arguments) action {
	d := a.delay()
	return effect(func(p *play) {
		p.lastingFault("slow-disk", "world")
		p.world.DiskDelay = d
	})
}

func compileSlowNetwork(a *arguments) action {
	d := a.delay()
	return effect(func(p *play) {
		p.lastingFault("delayed-packets", "world")
		p.world.NetworkDelay = d
	})
}

func compileSplitPackets(a *arguments) action {
	size := max(1, a.parseBytes("the size", a.required("a size")))
	return effect(func(p *play) {
		p.lastingFault("split-packets", "world")
		p.world.PacketBytes = int(size)
	})
}

// onMachine makes the action of a passing fault that strikes the machine that the step names.
func (a *arguments) onMachine(kind, name string, strike func(*world.Machine)) action {
	machine := a.machine(name)
	return effect(func(p *play) {
		m := machine(p, nil)
		p.fault(kind, m.Name)
		strike(m)
	})
}

func compileClockJump(a *arguments) action {
	text, backward := strings.CutPrefix(a.required("a time"), "-")
	d := a.parseDuration("the time", text)
	if backward {
		d = -d
	}
	name := a.optional(a.brokers[0])
	find := a.node(name)
	if find == nil {
		return a.onMachine("clock-jump", name, func(m *world.Machine) { m.JumpClock(d) })
	}
	return effect(func(p *play) {
		p.fault("clock-jump", name)
		find(p, nil).broker.jumpClocks(d)
	})
}

func compileCut(a *arguments) action {
	cut := a.onMachine("connection-cut", a.required("a machine"), (*world.Machine).Cut)
	return effect(func(p *play) {
		cut(p)
		for _, c := range p.clientOrder {
			if c.scripted {
				c.machine.NoticeCuts()
			}
		}
	})
}

func compileHalfOpen(a *arguments) action {
	name, loses := a.required("a machine"), a.choice("loses", "both", "sent", "received")
	return a.onMachine("half-open", name, func(m *world.Machine) { m.Silence(loses != "received", loses != "sent") })
}

func compileHeal(*arguments) action { return effect((*play).heal) }

func compileStall(stalled bool) func(*arguments) action {
	return func(a *arguments) action {
		name := a.required("a consumer")
		if slices.Contains(a.receivers, name) {
			return a.onReceiver(name, func(r *receiver) { r.stalled = stalled })
		}
		a.oneOf("consumer", name, a.consumers)
		return effect(func(p *play) {
			c := p.consumers[name]
			// It is the application's own doing, and excuses nothing.
			if stalled && !c.stalled {
				p.outcome.Faults["stalled-consumer"]++
			}
			c.stalled = stalled
			c.poke()
		})
	}
}

func compileKill(a *arguments) action {
	name, downtime := a.oneOf("client", a.required("a client"), a.clients), a.duration("down", 10*time.Millisecond)
	if downtime > time.Second {
		a.fail("a client is down for 1s at most; use partition to keep it away for longer")
	}
	return effect(func(p *play) {
		p.fault("client-crash", name)
		p.clients[name].kill(downtime)
	})
}
