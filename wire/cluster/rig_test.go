package cluster_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/clusterinfo"
	"github.com/troupemq/troupe/journal/faultdisk"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/supervision/stepped"
	"github.com/troupemq/troupe/wire/cluster"
	"github.com/troupemq/troupe/wire/cluster/clustertest"
)

// A rig is real members on one simulated clock, with disks and a network that take time. Its seed decides everything.
type rig struct {
	testing.TB
	clock   *stepped.Clock
	random  *rand.Rand
	latency time.Duration
	logged  bytes.Buffer
	gossip  *clustertest.Gossip
	members []*member
	cables  []*cableEnd
}

type member struct {
	*rig
	config     troupe.Config
	address    string
	drive      *faultdisk.Drive
	scheduler  *stepped.Scheduler
	membership *clustertest.Membership
	// broker is nil while the member is down.
	broker *troupe.Assembly
	accept supervision.Acceptor
	// side is that of a partition.
	side int
}

// newRig starts members named a, b, c and so on, and waits until all reach each other.
func newRig(tb testing.TB, seed uint64, count int, config troupe.Config) *rig {
	r := &rig{TB: tb, clock: &stepped.Clock{}, random: rand.New(rand.NewPCG(seed, 7)), latency: time.Millisecond}
	r.gossip = clustertest.NewGossip(r.clock)
	r.gossip.Connected = func(at, of string) bool { return r.at(at) == nil || r.at(of) == nil || r.at(at).side == r.at(of).side }
	tb.Cleanup(func() {
		if strings.Contains(r.logged.String(), "panic") {
			tb.Errorf("the log has a panic:\n%s", &r.logged)
		}
	})
	for range count {
		r.add(config).boot()
	}
	r.untilJoined()
	return r
}

// add makes a member that has yet to boot.
func (r *rig) add(config troupe.Config) *member {
	config.MemoryLimit, config.TraceSize = cmp.Or(config.MemoryLimit, 64<<20), cmp.Or(config.TraceSize, -1)
	if config.Journal == "" {
		config.DataDir = "simulated"
	}
	config.MemberName = string(rune('a' + len(r.members)))
	m := &member{rig: r, config: config, address: config.MemberName + ":7946", drive: faultdisk.New(rand.New(rand.NewPCG(r.random.Uint64(), 2)))}
	r.members = append(r.members, m)
	return m
}

func (r *rig) at(address string) *member {
	if i := slices.IndexFunc(r.members, func(m *member) bool { return m.address == address }); i >= 0 {
		return r.members[i]
	}
	return nil
}

func (m *member) boot() {
	m.scheduler, m.membership = stepped.NewShuffled(m.random.Uint64()), m.gossip.NewMembership()
	logger := slog.New(slog.NewTextHandler(&m.logged, nil)).With("at", m.config.MemberName)
	world := troupe.World{
		Env: supervision.Env{Clock: m.clock, Scheduler: m.scheduler, Random: m.random, Logger: logger}, SegmentBytes: 256 << 10, Heartbeat: time.Second,
		Cluster: &cluster.Surroundings{Membership: m.membership, Network: m, Listen: m.address, ClientURLs: []string{"troupe://" + m.config.MemberName + ":5672"}},
	}
	world.Disk = m.drive.Open(func(complete func()) {
		m.clock.AfterFunc(time.Duration(m.random.Int64N(int64(time.Millisecond))), complete)
	})
	var err error
	m.broker, err = troupe.Assemble(context.Background(), m.config, world, func(cause error) {
		if m.broker = nil; cause != nil {
			m.Errorf("%s stopped: %v", m.config.MemberName, cause)
		}
	})
	if err != nil {
		m.Fatal(err)
	}
}

// kill cuts the power, and tells the other ends of its connections nothing.
func (m *member) kill() {
	m.drive.PowerLoss()
	m.membership.Crash()
	for _, c := range m.cables {
		c.closed = c.closed || c.at == m
	}
	m.broker, m.accept = nil, nil
}

// crash is kill and boot.
func (m *member) crash() {
	m.kill()
	m.boot()
}

// stop ends the member in good order.
func (m *member) stop() {
	m.broker.Server.Shutdown(m.broker.Actors.Stop)
	m.until("a member has stopped", func() bool { return m.broker == nil })
	m.pass(10 * m.latency)
	m.kill()
}

// ask returns the one answer that post leads to.
func (m *member) ask(post func(replyTo supervision.Recipient)) (answer any) {
	post(supervision.RecipientFunc(func(message any) { answer = message }))
	m.scheduler.Drain()
	m.until("there is an answer", func() bool { return answer != nil })
	return answer
}

func (m *member) status() clusterinfo.Status {
	return m.ask(m.broker.ClusterStatus).(clusterinfo.Status)
}

// sees is how other stands in this member's eyes.
func (m *member) sees(other *member) clusterinfo.Member {
	for _, seen := range m.status().Members {
		if seen.Name == other.config.MemberName {
			return seen
		}
	}
	return clusterinfo.Member{}
}

func (m *member) setDraining(draining bool) {
	if done := m.ask(func(replyTo supervision.Recipient) { m.broker.SetDraining(draining, replyTo) }).(actors.Done); done.Err != nil {
		m.Fatal(done.Err)
	}
}

// untilJoined waits until each member that is up reaches the present incarnation of each other on its side.
func (r *rig) untilJoined() {
	r.Helper()
	for _, m := range r.members {
		for _, other := range r.members {
			if m != other && m.broker != nil && other.broker != nil && m.side == other.side {
				r.eventually(m.address+" reaches "+other.address, func() bool {
					seen := m.sees(other)
					return seen.Incarnation == other.status().Self.Incarnation && seen.State != clusterinfo.Unreachable
				})
			}
		}
	}
}

// step does one thing at each member and cable, or lets time pass until there is one.
func (r *rig) step() {
	busy := false
	for _, m := range r.members {
		busy = m.broker != nil && m.scheduler.Step() || busy
	}
	for _, c := range r.cables {
		busy = c.drive() || busy
	}
	if !busy {
		r.cables = slices.DeleteFunc(r.cables, func(c *cableEnd) bool { return c.closed })
		next, ok := r.clock.Next()
		if !ok {
			next = time.Second
		}
		r.clock.Advance(next)
	}
}

// until asks done after each step, so that must not itself give a member work.
func (r *rig) until(what string, done func() bool) {
	r.Helper()
	for limit, steps := r.clock.Elapsed()+15*time.Minute, 0; !done(); steps++ {
		if r.step(); r.clock.Elapsed() > limit || steps > 5_000_000 {
			r.Fatalf("gave up waiting until %s, at %v\n%s", what, r.clock.Elapsed(), &r.logged)
		}
	}
}

// eventually asks done every 20 ms, for 2 minutes.
func (r *rig) eventually(what string, done func() bool) {
	r.Helper()
	for limit := r.clock.Elapsed() + 2*time.Minute; !done(); r.pass(20 * time.Millisecond) {
		if r.clock.Elapsed() > limit {
			for _, m := range r.members {
				if m.broker != nil {
					r.Logf("%+v", m.status())
				}
			}
			r.Fatalf("gave up waiting until %s\n%s", what, &r.logged)
		}
	}
}

func (r *rig) pass(d time.Duration) {
	over := false
	r.clock.AfterFunc(d, func() { over = true })
	r.until("time has passed", func() bool { return over })
}

// partition cuts these members off from the rest, in silence. With none, it heals.
func (r *rig) partition(apart ...*member) {
	for _, m := range r.members {
		if m.side = 0; slices.Contains(apart, m) {
			m.side = 1
		}
	}
	for _, c := range r.cables {
		// What was lost meanwhile ends a connection as soon as packets pass again.
		c.aborted = c.aborted || c.lost && len(apart) == 0
		c.lost = c.lost || c.other != nil && c.at.side != c.other.at.side
	}
	r.gossip.Changed()
}

// cut breaks every connection. Each end may hear of that at once, or only from the silence.
func (r *rig) cut() {
	for _, c := range r.cables {
		c.lost, c.aborted = true, r.random.IntN(2) == 0
	}
	for _, c := range r.cables {
		r.clock.AfterFunc(20*time.Second, c.Abort) // as keep-alives would
	}
}

// A cableEnd is one end of a connection.
type cableEnd struct {
	at                     *member
	other                  *cableEnd
	handler                supervision.Handler
	inbox                  [][]byte // nil is the end
	woken, aborted, closed bool
	// lost drops what is written from now on, and its closing too. stalled neither reads nor writes.
	lost, stalled bool
	writtenBytes  int
}

func (m *member) Listen(_ string, accept supervision.Acceptor) (supervision.Listener, error) {
	m.accept = accept
	return m, nil
}

func (m *member) Address() string { return m.address }

func (m *member) Close() error {
	m.accept = nil
	return nil
}

func (m *member) Dial(address string, accept supervision.Acceptor) {
	dialer := &cableEnd{at: m, woken: true}
	dialer.handler = accept(dialer)
	m.cables = append(m.cables, dialer)
	if far := m.at(address); far == nil || far.accept == nil {
		dialer.inbox = [][]byte{nil}
	} else if far.side == m.side {
		dialer.other = &cableEnd{at: far, woken: true, other: dialer}
		dialer.other.handler = far.accept(dialer.other)
		m.cables = append(m.cables, dialer.other)
	}
}

func (c *cableEnd) Wake()           { c.woken = true }
func (c *cableEnd) Abort()          { c.aborted = true }
func (c *cableEnd) Pause(bool)      {}
func (c *cableEnd) Subject() string { return "" }
func (c *cableEnd) Remote() string  { return "127.0.0.1:1" }

func (c *cableEnd) write(data []byte) {
	if c.writtenBytes += len(data); !c.lost && c.other != nil {
		c.at.clock.AfterFunc(c.at.latency, func() { c.other.inbox = append(c.other.inbox, data) })
	}
}

func (c *cableEnd) close(cause error) {
	c.closed = true
	c.handler.Closed(cause)
	c.write(nil)
}

func (c *cableEnd) drive() (busy bool) {
	switch {
	case c.closed:
		return false
	case c.aborted:
		c.close(nil)
	case c.stalled:
		return false
	case len(c.inbox) > 0 && c.inbox[0] == nil:
		c.close(io.EOF)
	case len(c.inbox) > 0:
		c.handler.Input(c.inbox[0])
		c.inbox, c.woken = c.inbox[1:], true
	case c.woken:
		c.woken = false
		data, last := c.handler.Output(nil, 64<<10)
		if len(data) > 0 {
			cut := 1 + c.at.random.IntN(len(data))
			for _, part := range [][]byte{data[:cut], data[cut:]} {
				if len(part) > 0 {
					c.write(bytes.Clone(part))
				}
			}
			c.woken = true
		}
		if last {
			c.close(nil)
		}
	default:
		return false
	}
	return true
}

// A user is a session of the test's own.
type user struct {
	*member
	session        supervision.Recipient
	opened, closed bool
	confirmed      uint64
	answers        []actors.Answer
	received       []actors.Delivery
	bodies         [][]byte
	whole          int // of received
}

func (m *member) newUser(commands ...actors.Command) *user {
	u := &user{member: m}
	u.session = m.broker.Actors.OpenSession(&actors.Login{Trusted: true}, 1, u)
	u.session.Post(actors.Commands(commands))
	return u
}

func (u *user) Post(event any) {
	switch e := event.(type) {
	case actors.LinkOpened:
		u.opened = true
	case actors.Confirmed:
		u.confirmed = e.Through
	case actors.Answer:
		u.answers = append(u.answers, e)
	case actors.SessionClosed:
		u.closed = true
	case actors.Refused:
		u.Errorf("refused: %v", e.Err)
	case actors.LinkClosed:
		if e.Err != nil {
			u.Errorf("a link closed: %v", e.Err)
		}
	case actors.Deliveries:
		for _, d := range e.Items {
			u.received, u.bodies = append(u.received, d), append(u.bodies, bytes.Clone(d.Message.Body))
		}
		if u.whole == len(u.received)-len(e.Items) {
			u.readOn()
		}
	case actors.Piece:
		u.bodies[u.whole] = append(u.bodies[u.whole], e.Data...)
		u.readOn()
	}
}

func (u *user) readOn() {
	for u.whole < len(u.received) && int64(len(u.bodies[u.whole])) >= u.received[u.whole].Message.LongBytes {
		u.whole++
	}
	commands := actors.Commands{actors.Credit{Link: 1, LimitMessages: 1 << 40, LimitBytes: 1 << 40, PassedTag: uint64(u.whole)}}
	if u.whole > 0 {
		commands = append(commands, actors.Settle{Link: 1, First: 1, Last: uint64(u.whole)})
	}
	if u.whole < len(u.received) {
		commands = append(commands, actors.Fetch{Link: 1})
	}
	u.session.Post(commands)
}

func (u *user) close() {
	u.session.Post(actors.Commands{actors.CloseSession{}})
	u.until("a session has closed", func() bool { return u.closed })
}

func (m *member) send(to string, messages ...*actors.Message) {
	m.Helper()
	u := m.newUser(actors.OpenProducer{Link: 1, Destination: to, Overdraws: true}, actors.Publish{Link: 1, Messages: messages})
	m.until("the sends are confirmed", func() bool {
		return u.confirmed == uint64(len(slices.DeleteFunc(slices.Clone(messages), func(m *actors.Message) bool { return m.Piece })))
	})
	u.close()
}

// consume accepts all that comes from now on.
func (m *member) consume(from string) *user {
	return m.newUser(actors.OpenConsumer{Link: 1, Source: from}, actors.Credit{Link: 1, LimitMessages: 1 << 40, LimitBytes: 1 << 40})
}

// expect waits for these bodies, and a while for any more.
func (u *user) expect(want ...string) {
	u.Helper()
	u.until(fmt.Sprintf("%d messages have come", len(want)), func() bool { return u.whole >= len(want) })
	u.pass(2 * time.Second)
	for i, body := range u.bodies {
		if i >= len(want) || string(body) != want[i] {
			u.Fatalf("message %d is %.20q, of %d bytes; %d came and %d were sent", i, body, len(body), len(u.bodies), len(want))
		}
	}
	u.close()
}

func (m *member) transact(op actors.XAOp, xid actors.Xid) actors.Answer {
	u := &user{member: m}
	m.broker.Actors.Transact(op, xid, u)
	m.scheduler.Drain()
	m.until("the operator has an answer", func() bool { return len(u.answers) > 0 })
	return u.answers[0]
}

func (m *member) branches() []actors.Branch {
	return m.transact(actors.XARecover, actors.Xid{}).Branches
}

func numbered(from, count, paddingBytes int) (bodies []string) {
	for i := range count {
		bodies = append(bodies, fmt.Sprintf("%d%s", from+i, strings.Repeat(".", paddingBytes)))
	}
	return bodies
}

func durable(bodies ...string) (messages []*actors.Message) {
	for _, body := range bodies {
		rest := []byte(body)
		for ; len(rest) > 8<<10; rest = rest[8<<10:] {
			messages = append(messages, &actors.Message{Body: rest[:8<<10], Piece: true})
		}
		messages = append(messages, &actors.Message{Body: rest, Format: actors.FormatNative, Durable: true})
	}
	return messages
}
