package bridge_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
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
	"github.com/troupemq/troupe/actors/bridgeinfo"
	"github.com/troupemq/troupe/journal/faultdisk"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/supervision/stepped"
	"github.com/troupemq/troupe/wire/bridge"
	"github.com/troupemq/troupe/wire/formats"
)

// A twoSites is real brokers on one simulated clock, with disks and a network that take time. Its seed decides everything.
type twoSites struct {
	testing.TB
	clock   *stepped.Clock
	random  *rand.Rand
	latency time.Duration
	logged  bytes.Buffer
	// near has the bridge.
	near, far *site
	// source and sink are those two, in the bridge's direction.
	source, sink *site
	bridges      []actors.Bridge
	// impostors answer at their addresses in place of a broker.
	impostors map[string]supervision.Acceptor
	cables    []*cableEnd
}

type site struct {
	*twoSites
	config    troupe.Config
	drive     *faultdisk.Drive
	scheduler *stepped.Scheduler
	broker    *troupe.Assembly
	running   *bridge.Bridges
}

// newSites has a bridge from "out" to "in", which is not started yet.
func newSites(tb testing.TB, seed uint64, pull bool, source, sink troupe.Config) *twoSites {
	r := &twoSites{TB: tb, clock: &stepped.Clock{}, random: rand.New(rand.NewPCG(seed, 7)), latency: 5 * time.Millisecond}
	r.source, r.sink = r.newSite(source), r.newSite(sink)
	if r.near, r.far = r.source, r.sink; pull {
		r.near, r.far = r.sink, r.source
	}
	r.source.boot()
	r.sink.boot()
	tb.Cleanup(func() {
		if strings.Contains(r.logged.String(), "panic") {
			tb.Errorf("the log has a panic:\n%s", &r.logged)
		}
	})
	return r
}

func bothWays(t *testing.T, test func(t *testing.T, pull bool)) {
	t.Run("push", func(t *testing.T) { test(t, false) })
	t.Run("pull", func(t *testing.T) { test(t, true) })
}

func (r *twoSites) newSite(config troupe.Config) *site {
	config.MemoryLimit = cmp.Or(config.MemoryLimit, 64<<20)
	if config.Journal == "" {
		config.DataDir = "simulated"
	}
	config.TraceSize = -1
	return &site{twoSites: r, config: config, drive: faultdisk.New(rand.New(rand.NewPCG(r.random.Uint64(), 2)))}
}

func (s *site) boot() {
	s.scheduler = stepped.NewShuffled(s.random.Uint64())
	env := supervision.Env{Clock: s.clock, Scheduler: s.scheduler, Random: s.random, Logger: slog.New(slog.NewTextHandler(&s.logged, nil))}
	disk := s.drive.Open(func(complete func()) {
		s.clock.AfterFunc(time.Duration(s.random.Int64N(int64(time.Millisecond))), complete)
	})
	var err error
	s.broker, err = troupe.Assemble(context.Background(), s.config, troupe.World{Env: env, Disk: disk, SegmentBytes: 256 << 10, Heartbeat: time.Second},
		func(cause error) { s.Errorf("the broker stopped: %v", cause) })
	if err != nil {
		s.Fatal(err)
	}
	if s != s.near {
		return
	}
	sizes := actors.Config{MemoryLimitBytes: s.config.MemoryLimit, Volatile: s.config.Journal != ""}
	s.running = bridge.Start(bridge.Config{
		Core: s.broker.Actors, Env: env, Checks: formats.Checks, ContentOf: s.broker.ContentOf, MemoryLimitBytes: s.config.MemoryLimit,
		Network:         func(actors.Bridge, bool) (supervision.Network, error) { return s, nil },
		MaxMessageBytes: s.broker.Composer.MaxMessageBytes, PieceBytes: sizes.PieceBytes(), MaxCostBytes: sizes.LargestCostBytes(),
	})
	s.running.Set(s.bridges)
}

// crash tells the other end of its connections nothing.
func (s *site) crash() {
	s.drive.PowerLoss()
	for _, c := range s.cables {
		c.closed = c.closed || c.at == s
	}
	s.boot()
}

// define sets the one bridge.
func (r *twoSites) define(changes ...func(*actors.Bridge)) {
	b := actors.Bridge{Name: "shop", ID: "0123456789abcdef", Queue: "out", To: "in", URL: "troupe://far", Pull: r.near == r.sink}
	for _, change := range changes {
		change(&b)
	}
	r.bridges = []actors.Bridge{b}
	r.near.running.Set(r.bridges)
}

func (r *twoSites) status() bridgeinfo.Status {
	if list := r.near.running.Statuses(); len(list) > 0 {
		return list[0]
	}
	return bridgeinfo.Status{}
}

// step does one thing, or lets time pass until there is one.
func (r *twoSites) step() {
	busy := r.near.scheduler.Step()
	busy = r.far.scheduler.Step() || busy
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

func (r *twoSites) until(what string, done func() bool) {
	r.Helper()
	for limit, steps := r.clock.Elapsed()+5*time.Minute, 0; !done(); steps++ {
		if r.step(); r.clock.Elapsed() > limit || steps > 5_000_000 {
			r.Fatalf("gave up waiting until %s, at %v: %+v\n%s", what, r.clock.Elapsed(), r.status(), &r.logged)
		}
	}
}

func (r *twoSites) pass(d time.Duration) {
	over := false
	r.clock.AfterFunc(d, func() { over = true })
	r.until("time has passed", func() bool { return over })
}

// A cableEnd is one end of a connection.
type cableEnd struct {
	at                     *site
	other                  *cableEnd
	handler                supervision.Handler
	inbox                  [][]byte // nil is the end
	woken, aborted, closed bool
	// lost drops what is written from now on, and its closing too.
	lost bool
}

func (*site) Listen(string, supervision.Acceptor) (supervision.Listener, error) {
	return nil, errors.ErrUnsupported
}

func (s *site) Dial(address string, accept supervision.Acceptor) {
	dialer, listener := &cableEnd{at: s, woken: true}, &cableEnd{at: s.far, woken: true}
	dialer.handler = accept(dialer)
	switch {
	case s.impostors[address] != nil:
		listener.handler = s.impostors[address](listener)
	case address == "far:5672":
		listener.handler = s.far.broker.Server.Accept(listener)
	case address == "near:5672":
		listener.at, listener.handler = s, s.broker.Server.Accept(listener)
	default:
		dialer.handler.Closed(fmt.Errorf("no route to %s", address))
		return
	}
	dialer.other, listener.other = listener, dialer
	s.cables = append(s.cables, dialer, listener)
}

func (c *cableEnd) Wake()           { c.woken = true }
func (c *cableEnd) Abort()          { c.aborted = true }
func (c *cableEnd) Pause(bool)      {}
func (c *cableEnd) Subject() string { return "" }
func (c *cableEnd) Remote() string  { return "127.0.0.1:1" }

func (c *cableEnd) write(data []byte) {
	if !c.lost {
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

// cut breaks every connection. Each end may hear of that at once, or only from the silence.
func (r *twoSites) cut() {
	for _, c := range r.cables {
		c.lost, c.aborted = true, r.random.IntN(2) == 0
	}
}

// A user is a session of the test's own.
type user struct {
	*site
	session        supervision.Recipient
	opened, closed bool
	confirmed      uint64
	answers        []actors.Answer
	received       []actors.Delivery
	bodies         [][]byte
	whole          int // of received
}

func (s *site) newUser(commands ...actors.Command) *user {
	u := &user{site: s}
	u.session = s.broker.Actors.OpenSession(&actors.Login{Trusted: true}, 1, u)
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

func (s *site) send(to string, messages ...*actors.Message) {
	s.Helper()
	u := s.newUser(actors.OpenProducer{Link: 1, Destination: to, Overdraws: true}, actors.Publish{Link: 1, Messages: messages})
	s.until("the sends are confirmed", func() bool {
		return u.confirmed == uint64(len(slices.DeleteFunc(slices.Clone(messages), func(m *actors.Message) bool { return m.Piece })))
	})
	u.close()
}

// consume accepts all that comes from now on.
func (s *site) consume(from string) *user {
	return s.newUser(actors.OpenConsumer{Link: 1, Source: from}, actors.Credit{Link: 1, LimitMessages: 1 << 40, LimitBytes: 1 << 40})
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

func (s *site) transact(op actors.XAOp, xid actors.Xid) actors.Answer {
	u := &user{site: s}
	s.broker.Actors.Transact(op, xid, u)
	s.scheduler.Drain()
	s.until("the operator has an answer", func() bool { return len(u.answers) > 0 })
	return u.answers[0]
}

func (s *site) branches() []actors.Branch { return s.transact(actors.XARecover, actors.Xid{}).Branches }

func (r *twoSites) expectNothingLeft() {
	r.Helper()
	r.until("no branch is left", func() bool {
		return len(r.source.branches())+len(r.sink.branches()) == 0 || r.passes(100*time.Millisecond)
	})
	r.source.consume("out").expect()
}

func (r *twoSites) passes(d time.Duration) bool {
	r.pass(d)
	return false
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
