package play

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/paging"
	"github.com/troupemq/troupe/sim/internal/check"
	"github.com/troupemq/troupe/sim/internal/world"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/clientcore"
)

const (
	// drainLimit is how long a world without faults may make no progress.
	drainLimit = 3 * time.Minute
	// lingerPeriod outlasts the time-outs of the native protocol and STOMP, so that whatever a dead connection held has come back.
	lingerPeriod = 45 * time.Second
	// probeLimit is the largest budget, and probeCount the largest limit, that is tested by filling it.
	probeLimit = 128 << 10
	probeCount = 64
	// idleFiles is the most that an empty journal has in its window and as spares.
	idleFiles = 6
	// The window stays until moving it gains four times the block or so that each queue, and each address with a history, must write.
	windowBytesPerQueue = 20 << 10
)

// finish is the end of every run. With the faults over, everything must drain,
// all credit must be back, and nothing may return after one last power loss.
func (p *play) finish() {
	p.emit(Note{Kind: StepNote, Who: "script", What: "the end: faults stop, and everything drains"})
	p.finishing = true
	p.healAllButRoom()
	for _, name := range slices.Sorted(maps.Keys(p.producers)) {
		p.producers[name].left = 0
	}
	for _, name := range slices.Sorted(maps.Keys(p.consumers)) {
		c := p.consumers[name]
		if c.habit, c.stalled = (habit{every: c.every}), false; c.link != nil {
			c.wanted = -1
		}
		// With a filter, or messages that it shuns, it could keep a group or a whole queue from draining.
		if c.mayHoldBack || c.link == nil && c.config.Filter != "" {
			c.wanted, c.quitting = 0, c.link != nil
		}
	}
	for _, b := range p.brokers {
		b.traps = nil
		b.mendDisks()
	}
	// A broker that has met a fault may still be on its way down.
	p.run(lingerPeriod/10, nil)
	if p.drainBridges(); p.cluster != nil && !p.failed() {
		p.cluster.finish()
	}
	for _, stage := range []func(*broker){(*broker).drain, (*broker).checkShadows, (*broker).checkDisk, (*broker).checkCredit, (*broker).drainAfterPowerLoss} {
		for _, b := range p.brokers {
			if !p.failed() && !b.isMember() {
				stage(b)
			}
		}
	}
}

func (b *broker) helper(purpose string) *client {
	return b.newClient(fmt.Sprintf("%s %d", purpose, len(b.clientOrder)), b, false)
}

func (b *broker) ownClients(do func(*client)) {
	for _, c := range b.clientOrder {
		if c.broker == b {
			do(c)
		}
	}
}

func (b *broker) drain() {
	if !b.isAlone() || !b.host.disk.FullWithReserve() || b.ordering {
		b.eachDisk((*world.Disk).Free)
	}
	if !b.recover() {
		return
	}
	b.takeStock()
	b.liftRestrictions()
	b.ownWorkers(func(w *worker) { w.mustRecover = w.xa })
	drainer, draining := b.helper("drain"), map[string]bool{}
	sweep := func() {
		for _, source := range b.ledger.Sources() {
			if !draining[source] && !b.isTaken(source) {
				draining[source] = true
				drainer.roles = append(drainer.roles, &consumer{
					client: drainer, name: "drain", source: source, wanted: -1,
					config: clientcore.SubscriptionConfig{PrefetchMessages: 100},
				})
			}
		}
		b.ownClients((*client).poke)
	}
	sending := func() (found bool) {
		b.ownClients(func(c *client) {
			for _, r := range c.roles {
				if p, ok := r.(*producer); ok && p.busy() {
					found = true
				}
			}
		})
		return found || b.working()
	}
	if b.host.disk.FullWithReserve() {
		b.drainFullDisk(sweep)
	}
	// Time counts from the last progress, since a slow rate is no fault.
	for since, owed := b.world.Now(), -1; b.world.Now() < since+drainLimit && !b.failed(); {
		// Poison that only now gets into a queue can end a row of its failures, and so stop the broker.
		if !b.runs() && b.recover() {
			since = b.world.Now()
		}
		if owed != b.ledger.Owed() {
			b.endDelays()
			since, owed = b.world.Now(), b.ledger.Owed()
		}
		if sweep(); owed == 0 && !sending() && b.world.Now() >= since+b.linger {
			break
		}
		b.run(lingerPeriod/3, nil)
	}
	if b.failed() {
		return
	}
	if b.ledger.Finish(); sending() {
		b.report(check.Stuck, 0, "a producer or a worker still waits, although the faults are over and every queue has a consumer")
	}
	if b.dismiss(); !b.isAlone() && !b.failed() {
		b.recover()
	}
	b.takeStock()
	b.checkStories(fewStories)
}

// isTaken reports whether source is a subscription that can have one consumer, and has.
func (b *broker) isTaken(source string) (taken bool) {
	b.ownClients(func(c *client) {
		for _, r := range c.roles {
			if r, ok := r.(*consumer); ok && r.config.Durable && r.source == source && (r.link != nil || r.busy()) {
				taken = true
			}
		}
	})
	return taken
}

// drainFullDisk finds out that consumers need no room, and then makes room.
func (b *broker) drainFullDisk(sweep func()) {
	b.ledger.Troubled()
	for since, owed := b.world.Now(), -1; owed != 0 && !b.failed(); b.run(lingerPeriod/9, nil) {
		if sweep(); owed != b.ledger.OwedInPlace() {
			b.endDelays()
			since, owed = b.world.Now(), b.ledger.OwedInPlace()
		} else if b.world.Now() > since+drainLimit {
			b.report(check.Stuck, 0, fmt.Sprintf("%s does not deliver the last %d messages while its disk is full", b.name, owed))
		}
	}
	b.host.disk.Free()
	b.ledger.Calm()
}

// checkDisk finds out that an empty broker keeps only a few files, however much it has held.
func (b *broker) checkDisk() {
	for _, n := range b.nodes {
		if !n.retired {
			b.checkDiskOf(n)
		}
	}
}

func (b *broker) checkDiskOf(n *node) {
	shadows, _ := b.ledger.Shadows()
	mostFiles := idleFiles + (len(b.ledger.Sources())+shadows+3*len(b.bridges)+b.ledger.Histories())*windowBytesPerQueue/int(b.setup.segmentBytes)
	settled := func() bool {
		files, _ := n.disk.LogUse()
		return files <= mostFiles
	}
	for waited := time.Duration(0); !settled() && waited < drainLimit; waited += lingerPeriod {
		b.run(lingerPeriod, nil)
	}
	if files, sizeBytes := n.disk.LogUse(); !settled() && !b.failed() {
		b.report(check.DiskLeak, 0, fmt.Sprintf("%s has no messages, yet keeps %d bytes in %d files", n.name, sizeBytes, files))
	}
}

// endDelays moves the calendar past the time of every message that the broker has.
func (b *broker) endDelays() {
	if delay := b.ledger.LongestDelay(); delay > 0 && b.calendar().Setback() > 0 || delay > lingerPeriod/2 {
		b.jumpPast(delay)
	}
}

// jumpPast moves the calendar d past the furthest that it has been.
func (b *broker) jumpPast(d time.Duration) {
	b.jumpClocks(b.calendar().Setback() + d)
	b.run(time.Minute, nil) // That is how long the broker may take to notice.
}

// dismiss has every client close in good order.
func (b *broker) dismiss() {
	b.ownClients(func(c *client) {
		c.leaving = true
		c.poke()
	})
	b.run(lingerPeriod, nil)
	b.ownClients(func(c *client) {
		if c.conn != nil && !b.failed() {
			b.report(check.Stuck, 0, c.machine.Name+" cannot close its links")
		}
	})
}

// checkCredit finds out that an empty broker gives all of its room again, and no more.
func (b *broker) checkCredit() {
	usage := paging.Usage{CreditBytes: -1}
	if b.assembly != nil {
		b.assembly.Actors.Inquire(supervision.RecipientFunc(func(answer any) { usage = answer.(paging.Usage) }))
	}
	if b.run(time.Second, nil); usage.CreditBytes != 0 || usage.StoredBytes != 0 {
		b.report(check.CreditLeak, 0, fmt.Sprintf("%s has no clients and no messages, yet counts %d bytes of credit and %d stored",
			b.name, usage.CreditBytes, usage.StoredBytes))
		return
	}
	if queuedBytes := b.assembly.Actors.Pressure().QueuedDiskBytes; queuedBytes != 0 {
		b.report(check.Count, 0, fmt.Sprintf("%s has no messages, yet says that its queues take %d bytes of the disk", b.name, queuedBytes))
	}
	if b.rearranged || slices.ContainsFunc(b.setup.config.Settings, func(s troupe.Setting) bool { return s.AutoCreate != nil || strings.HasPrefix(s.WhenFull, "drop") }) {
		return
	}
	for _, source := range b.ledger.Sources() {
		messages, bytes := b.ledger.LimitOf(source)
		if b.ledger.IsPlain(source) && len(b.setup.config.Settings) == 1 && bytes == 0 && messages > 0 && messages <= probeCount {
			b.probe(source, int(messages)+1, int(messages), 0) // The ledger bounds it from above, as always.
			return
		}
	}
	// With no limit, more than the whole budget fits.
	const count = 20
	sizeBytes := b.setup.config.MemoryLimit / (count - 2)
	if messages, bytes := b.ledger.LimitOf("probe"); messages == 0 && bytes == 0 && count*sizeBytes <= min(probeLimit, b.setup.config.MaxMessageSize) {
		b.probe("probe", count, count, sizeBytes)
	}
}

// probe sends count messages, of which fit must be confirmed.
func (b *broker) probe(destination string, count, fit int, sizeBytes int64) {
	c := b.helper("probe")
	p := &producer{client: c, name: "probe", destination: destination, left: count}
	p.supply = func() *check.Message { return b.newMessage(make([]byte, sizeBytes), false, false) }
	c.roles = []role{p}
	c.poke()
	if b.run(lingerPeriod, nil); p.confirmed != fit && !b.failed() {
		b.report(check.CreditLeak, 0, fmt.Sprintf("%s is empty and has room in %q for %d messages of %d bytes, but took %d", b.name, destination, fit, sizeBytes, p.confirmed))
	}
	c.leaving = true
}

func (b *broker) drainAfterPowerLoss() {
	b.disturbed = true
	for _, n := range b.nodes {
		n.down(true)
	}
	b.drain()
}
