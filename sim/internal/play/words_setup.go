package play

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/mgmt/config"
	"github.com/troupemq/troupe/sim/internal/check"
	"github.com/troupemq/troupe/sim/internal/script"
	"github.com/troupemq/troupe/sim/internal/world"
	"github.com/troupemq/troupe/wire/clientcore"
)

// The defaults do not depend on the machine, or a seed would not mean the same on another.
const (
	defaultMemoryBytes  = 64 << 20
	defaultSegmentBytes = 256 << 10
	defaultBatchBytes   = 64 << 10
)

func compileBroker(a *arguments) action {
	member := a.flag("member")
	name := a.optional(defaultBroker)
	if name == defaultBroker && slices.Contains(a.brokers, name) {
		a.fail("there is one already; put this step before all others, or give a second broker a name")
	}
	a.introduce(&a.brokers, name)
	setup := brokerSetup{segmentBytes: a.bytes("segment", defaultSegmentBytes), batchBytes: a.bytes("batch", defaultBatchBytes)}
	setup.nodes, setup.regime = []string{name}, func(*broker) regime { return alone{} }
	a.shared(name, &setup)
	if a.replicas(name, &setup); setup.segmentBytes < 4*journal.BlockBytes || setup.batchBytes < journal.BlockBytes {
		a.fail("a segment has at least 16KiB, and a batch 4KiB")
	}

	file, err := config.Parse(strings.Repeat("\n", max(0, a.step.BlockLine-1)) + unindent(a.step.Block))
	if err != nil && a.problem == "" {
		place, problem, _ := strings.Cut(err.Error(), " ")
		line, _, _ := strings.Cut(place, ":")
		if n, err := strconv.Atoi(line); err == nil {
			a.line = n
		}
		a.fail("%s", problem)
	}
	setup.config = troupe.Config{
		DataDir: name, TraceSize: historyBytes, Journal: file.Journal, MinFreeDisk: file.MinFreeDiskBytes,
		MemoryLimit: cmp.Or(file.MemoryLimitBytes, defaultMemoryBytes), MaxMessageSize: cmp.Or(file.MaxMessageSizeBytes, 100<<20),
	}
	for _, s := range file.Settings {
		setup.config.Settings = append(setup.config.Settings, s)
		a.configured = append(a.configured, s.Match)
	}
	if member {
		a.enrol(&setup)
	}
	if d := file.Definitions; d != nil && len(d.Users)+len(d.Permissions)+len(d.Addresses)+len(d.Queues)+len(d.Profiles) > 0 {
		a.fail("a simulated broker takes options and settings, but no users, permissions, addresses, queues or profiles")
	} else if file.Journal == "memory" {
		a.fail("the journal \"memory\" promises nothing that could be checked")
	} else if err := setup.config.Validate(); err != nil {
		a.fail("%v", err)
	}
	return effect(func(p *play) { p.addBroker(name, setup) })
}

// unindent removes the first line's indent from all, since it may be a tab, which YAML refuses.
func unindent(block string) string {
	indent := block[:len(block)-len(strings.TrimLeftFunc(block, unicode.IsSpace))]
	return strings.ReplaceAll(strings.TrimPrefix(block, indent), "\n"+indent, "\n")
}

func compileWorld(a *arguments) action {
	usual := world.DefaultPhysics()
	physics := world.Physics{
		TurnDelay: a.duration("turn", usual.TurnDelay), NetworkDelay: a.duration("network", usual.NetworkDelay),
		DiskDelay:   a.duration("disk", usual.DiskDelay),
		PacketBytes: int(a.bytes("packet", int64(usual.PacketBytes))), SocketBytes: int(a.bytes("socket", int64(usual.SocketBytes))),
	}
	if physics.PacketBytes == 0 || physics.SocketBytes == 0 || physics.TurnDelay == 0 {
		a.fail("turn, packet and socket must be above 0")
	}
	if max(physics.TurnDelay*10, physics.NetworkDelay, physics.DiskDelay) > 10*time.Millisecond {
		a.fail("a healthy world takes at most 1ms for a turn and 10ms for the rest; use slow-network or slow-disk")
	}
	return effect(func(p *play) { p.physics, p.world.Physics = physics, physics })
}

func compileClient(a *arguments) action {
	name, broker := a.required("a name"), a.broker()
	a.introduce(&a.clients, name)
	a.scripted, a.brokerOf = append(a.scripted, name), setDefault(a.brokerOf, name, broker)
	speech := a.speechFor(name)
	return effect(func(p *play) { p.newClient(name, p.brokers[broker], true).adopt(speech) })
}

func compileAdvance(a *arguments) action {
	d := a.parseDuration("the time", a.required("a time"))
	if a.advanced += d; a.advanced > maxAdvance {
		a.fail("a script may advance by 744h, which is 31 days, at most; clock-jump moves the calendar further")
	}
	return effect(func(p *play) { p.advance(d) })
}

// host returns the client that a new role runs on: one that on= names, or a new one of the role's name.
func (a *arguments) host(roles *[]string, name string, needs ...need) func(*play) *client {
	on, broker := a.text("on", ""), a.broker()
	a.introduce(roles, name)
	if on == "" {
		a.clients, a.brokerOf = append(a.clients, name), setDefault(a.brokerOf, name, broker)
		speech := a.speechFor(name, needs...)
		return func(p *play) *client { return p.newClient(name, p.brokers[broker], false).adopt(speech) }
	}
	if slices.ContainsFunc(a.step.Tokens, func(t script.Token) bool { return t.Key == "at" }) {
		a.fail("on= shares a connection, and so its broker; leave out at=")
	}
	var running []string
	for _, client := range a.clients {
		if !slices.Contains(a.scripted, client) && !slices.Contains(a.reconnecting, client) {
			running = append(running, client)
		}
	}
	a.at = a.brokerOf[a.oneOf("client", on, running)]
	a.require(on, needs...)
	return func(p *play) *client { return p.clients[on] }
}

func compileProducer(a *arguments) action {
	reconnects, keyed, abrupt := a.flag("reconnect"), a.flag("keyed"), a.flag("abrupt")
	name, destination := a.required("a name"), a.destination("a destination")
	count, size := a.count("count", 100), a.span("size", "16..256")
	settings := clientcore.ProducerConfig{WindowMessages: a.count("window", 0), WindowBytes: a.bytes("window-bytes", 0), MaxRate: float64(a.count("rate", 0))}
	host := a.host(&a.producers, name, need{"reconnect", reconnects}, need{"rate", settings.MaxRate > 0})
	pause, transient, poisonAt := a.parseDelay("pause", a.text("pause", "0")), a.percent("transient"), a.count("poison", 0)
	giveRules, lethalAt, repeat := a.randomRules(), a.count("lethal", 0), a.percent("repeat")
	if reconnects {
		a.reconnecting = append(a.reconnecting, name)
	}
	if reconnects && !slices.Contains(a.clients, name) {
		a.fail("a producer that reconnects has a connection of its own; leave out on=")
	}
	if repeat > 0 && !keyed || repeat == 100 {
		a.fail("repeat= needs keyed, and must be under 100")
	}
	a.sends(count, size.most)
	return effect(func(p *play) {
		r := &producer{client: host(p), name: name, destination: destination, config: settings, pause: pause, left: count, keyed: keyed, repeatPercent: repeat}
		r.reconnects, r.abrupt = reconnects, abrupt && r.protocol == amqpProtocol
		r.supply = func() *check.Message {
			m := p.newMessage(p.randomBody(p.size(size)), p.world.Rand.IntN(100) >= transient, count-r.left+1 == poisonAt)
			if p.world.Rand.IntN(8) == 0 {
				p.decorate(m)
			}
			if giveRules(p, m); keyed {
				giveKey(m)
			}
			if count-r.left+1 == lethalAt {
				m.Properties[lethalProperty] = true
			}
			return m
		}
		p.producers, r.roles = setDefault(p.producers, name, r), append(r.roles, r)
		r.poke()
	})
}

func compileConsumer(a *arguments) action {
	settings := clientcore.SubscriptionConfig{UnconfirmedAcks: a.flag("unconfirmed")}
	fragile, durable := a.flag("fragile"), a.flag("durable")
	needs := a.wishes(&settings)
	name, source := a.required("a name"), a.destination("a source")
	settings.MaxRate = float64(a.count("rate", 0))
	host := a.host(&a.consumers, name, append(needs, need{"rate", settings.MaxRate > 0})...)
	if settings.Durable = durable; durable && (settings.Shared || settings.Filter != "" || !slices.Contains(a.clients, name) || !strings.Contains(source, "::"+name+".")) {
		a.fail("with durable, write the source as TOPIC::%s.NAME, and leave out shared, filter= and on=", name)
	}
	settings.PrefetchMessages, settings.PrefetchBytes = a.count("prefetch", 100), a.bytes("prefetch-bytes", 0)
	ways := habit{keepPercent: a.percent("keep"), work: a.parseDelay("work", a.text("work", "0")), patience: a.duration("patience", 0), stay: a.count("stay", 0)}
	ways.fragile, ways.failPercent, ways.rejectPercent = fragile, a.percent("fail"), a.percent("reject")
	ways.releasePercent, ways.elsewherePercent = a.percent("release"), a.percent("elsewhere")
	presettled := false
	switch batch := max(1, a.count("batch", 1)); a.choice("ack", "individual", "cumulative", "auto", "presettled") {
	case "cumulative":
		ways.every = batch
	case "auto":
		settings.AutoAckBatch = batch
	case "presettled":
		if settings.AutoAckBatch, presettled = 1, true; ways.givesBack() {
			a.fail("a presettled message cannot be given back; leave out fail=, reject=, release= and elsewhere=")
		}
	}
	return effect(func(p *play) {
		r := &consumer{client: host(p), name: name, source: source, config: settings, habit: ways, presettled: presettled, wanted: -1}
		if durable {
			r.clientID = name
		}
		p.consumers, r.roles = setDefault(p.consumers, name, r), append(r.roles, r)
		r.poke()
	})
}

func compileUnconfirmed(a *arguments) action {
	name := a.oneOf("producer", a.required("a name"), a.producers)
	return func(p *play) string { return strconv.Itoa(p.producers[name].unsure.Len()) }
}

func compileCount(a *arguments) action {
	name := a.oneOf("producer, consumer or worker", a.required("a name"), slices.Concat(a.producers, a.consumers, a.workers, a.receivers))
	return func(p *play) string {
		if r := p.producers[name]; r != nil {
			return strconv.Itoa(r.confirmed)
		}
		if r := p.workers[name]; r != nil {
			return strconv.Itoa(r.committed)
		}
		if r := p.consumers[name]; r != nil {
			return strconv.Itoa(r.received)
		}
		return strconv.Itoa(p.cluster.receiverNamed(name).received)
	}
}
