//go:build unix

package main

import (
	"context"
	"errors"
	"flag"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/troupemq/troupe/cmd/internal/child"
	"github.com/troupemq/troupe/mgmt/steady"
	"github.com/troupemq/troupe/wire/client"
)

var (
	failoverSeed   = flag.Uint64("failover.seed", 1, "picks the moments and the acks of the failover tests")
	failoverRounds = flag.Int("failover.rounds", 1, "how often each failover test goes through its faults")
)

const failoverQueue = "ledger"

// The nodes of a timed cluster go by time-outs, so a slow machine may cause a failover of its own.
type pace bool

const timed, untimed pace = true, false

// A cluster is real brokers that serve by turns, under a load of which every message is in the ledger.
//
// Each tenure has a crew of clients that stay with it to the end, to hear all that it
// says once it is replaced. One more producer fails over, and must lose and repeat nothing.
type cluster struct {
	t       *testing.T
	ctx     context.Context
	random  *rand.Rand
	flags   []string
	nodes   []*clusterNode
	book    failoverLedger
	crew    *crew
	tenures uint32

	pace pace

	quiet          atomic.Bool // the producers are to end
	roamer         sync.WaitGroup
	roamerConfirms atomic.Int64
}

type clusterNode struct {
	child.Node
	cluster *cluster
	process *child.Broker
	frozen  bool
	ended   bool // by the test
}

// A crew is the clients of one tenure.
type crew struct {
	tenure uint32
	node   *clusterNode
	// probe is idle, so that it has the credit to send to a broker that is frozen.
	probe                *client.Producer
	conns                []*client.Conn
	confirms, deliveries atomic.Int64
	// doomed says that its connections may end, and lost that one has.
	doomed, lost    atomic.Bool
	work, producing sync.WaitGroup
}

// startCluster launches the nodes, each with flags, and puts them under load.
func startCluster(t *testing.T, plan []child.Node, pace pace, flags ...string) *cluster {
	ctx, cancel := context.WithTimeout(t.Context(), time.Duration(1+*failoverRounds)*time.Minute)
	c := &cluster{t: t, ctx: ctx, random: rand.New(rand.NewPCG(*failoverSeed, 0)), flags: flags, pace: pace}
	t.Cleanup(func() {
		cancel()
		for _, n := range c.nodes {
			if n.kill(); t.Failed() {
				t.Logf("with -failover.seed=%d, %s logged:\n%s", *failoverSeed, n.Name, n.process.Log())
			}
		}
		c.roamer.Wait()
	})
	var hosts []string
	for _, planned := range plan {
		n := &clusterNode{Node: planned, cluster: c}
		n.launch()
		c.nodes, hosts = append(c.nodes, n), append(hosts, n.Clients)
	}
	c.hire(nil)

	conn, err := client.Dial(ctx, "troupe://"+strings.Join(hosts, ","))
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	link, err := conn.NewProducer(ctx, failoverQueue, client.SendWindow(10, 0))
	check(t, err)
	c.roamer.Go(func() {
		if err := c.produce(link, &c.roamerConfirms); err != nil && ctx.Err() == nil {
			t.Errorf("the producer that fails over: %v", err)
		}
	})
	return c
}

func (n *clusterNode) launch() {
	var err error
	n.process, err = n.Launch(n.cluster.ctx, n.cluster.flags...)
	check(n.cluster.t, err)
	n.ended = false
}

func (n *clusterNode) kill() {
	n.ended = true
	n.process.Kill()
}

func (n *clusterNode) stop() {
	n.ended = true
	check(n.cluster.t, n.process.Stop())
}

func (n *clusterNode) freeze() {
	check(n.cluster.t, syscall.Kill(n.process.PID(), syscall.SIGSTOP))
	n.frozen = true
}

func (n *clusterNode) thaw() {
	check(n.cluster.t, syscall.Kill(n.process.PID(), syscall.SIGCONT))
	n.frozen = false
}

// status is 0 if there is no answer.
func (n *clusterNode) status(path string) int {
	if n.frozen {
		return 0
	}
	request, err := http.NewRequestWithContext(n.cluster.ctx, http.MethodGet, "http://"+n.HTTP+path, nil)
	check(n.cluster.t, err)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	response.Body.Close()
	return response.StatusCode
}

func (c *cluster) await(what string, done func() bool) {
	c.t.Helper()
	for poll := time.Tick(5 * time.Millisecond); !done(); <-poll {
		for _, n := range c.nodes {
			if end := n.process.End(); end != nil && !n.ended {
				c.t.Errorf("%s has ended by itself: %v", n.Name, end)
			}
		}
		if c.ctx.Err() != nil || c.t.Failed() {
			c.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// awaitWork returns at a random moment, once messages have gone in and out.
func (c *cluster) awaitWork() {
	c.t.Helper()
	for {
		w := c.crew
		confirms, deliveries := w.confirms.Load()+50+c.random.Int64N(500), w.deliveries.Load()
		c.await("messages to flow", func() bool { return w.lost.Load() || w.confirms.Load() > confirms && w.deliveries.Load() > deliveries })
		if !w.lost.Load() {
			return
		}
		w.dismiss()
		c.hire(nil)
	}
}

// hire waits for a node other than except to be active, and gives it a new crew.
func (c *cluster) hire(except *clusterNode) {
	c.t.Helper()
	c.await("a node to serve", func() bool {
		for _, n := range c.nodes {
			if n == except || n.status("/readyz") != http.StatusOK {
				continue
			}
			c.tenures++
			c.crew = &crew{tenure: c.tenures, node: n}
			c.t.Cleanup(c.crew.dismiss)
			err := c.begin(c.crew)
			if err != nil {
				c.judge(c.crew, err)
				c.crew.dismiss()
			}
			return err == nil
		}
		return false
	})
}

// judge is for an error that a client of w has met.
func (c *cluster) judge(w *crew, err error) {
	if err == nil || c.ctx.Err() != nil {
		return
	}
	if w.lost.Store(true); errors.As(err, new(brokenPromise)) || !w.doomed.Load() && c.pace == untimed {
		c.t.Errorf("tenure %d, on %s: %v", w.tenure, w.node.Name, err)
	}
}

func (c *cluster) begin(w *crew) error {
	var links [3]*client.Producer
	for i := range len(links) + 1 {
		conn, err := client.Dial(c.ctx, "troupe://"+w.node.Clients, client.NoReconnect(), client.OnlyListedHosts())
		if err != nil {
			return err
		}
		if w.conns = append(w.conns, conn); i < len(links) {
			if links[i], err = conn.NewProducer(c.ctx, failoverQueue, client.SendWindow(1+c.random.IntN(100), 0)); err != nil {
				return err
			}
		}
	}
	sub, err := w.conns[len(links)].Subscribe(c.ctx, failoverQueue)
	if err != nil {
		return err
	}
	acks := rand.New(rand.NewPCG(c.random.Uint64(), 0))
	w.work.Go(func() { c.judge(w, c.consume(w, sub, acks)) })
	for _, link := range links[1:] {
		w.producing.Go(func() { c.judge(w, c.produce(link, &w.confirms)) })
	}
	w.probe = links[0]
	_, outcome := c.send(w.probe, false)
	return outcome()
}

func (w *crew) dismiss() {
	w.doomed.Store(true)
	for _, conn := range w.conns {
		conn.Close()
	}
	w.work.Wait()
	w.producing.Wait()
}

// A brokenPromise is an error of the ledger, which no fault excuses.
type brokenPromise struct{ error }

func broken(err error) error {
	if err != nil {
		return brokenPromise{err}
	}
	return nil
}

// send sends the one message of a new producer, and returns what waits for its outcome.
func (c *cluster) send(link *client.Producer, belated bool) (k ticket, outcome func() error) {
	k = c.book.issue(c.book.newProducer(), belated)
	ctx, cancel := context.WithTimeout(c.ctx, time.Second) // A frozen broker may have left it without credit.
	defer cancel()
	if !belated {
		ctx = c.ctx
	}
	receipt, err := link.SendAsync(ctx, client.Message{Body: k.body()})
	return k, func() error {
		if err == nil {
			err = receipt.Wait(c.ctx)
		}
		if err != nil {
			return err
		}
		return broken(c.book.confirmed(k))
	}
}

func (c *cluster) produce(link *client.Producer, confirms *atomic.Int64) (err error) {
	type sent struct {
		ticket
		client.Receipt
	}
	unconfirmed, failure := make(chan sent, 1000), make(chan error, 1)
	go func() {
		var first error
		for s := range unconfirmed {
			err := s.Wait(c.ctx)
			if err == nil {
				err = broken(c.book.confirmed(s.ticket))
				confirms.Add(1)
			}
			if first == nil {
				first = err
			}
		}
		failure <- first
	}()
	for producer := c.book.newProducer(); err == nil && !c.quiet.Load(); {
		s := sent{ticket: c.book.issue(producer, false)}
		if s.Receipt, err = link.SendAsync(c.ctx, client.Message{Body: s.body()}); err == nil {
			unconfirmed <- s
		}
	}
	close(unconfirmed)
	return errors.Join(err, <-failure)
}

func (c *cluster) consume(w *crew, sub *client.Subscription, random *rand.Rand) error {
	var held []ticket
	var last *client.Delivery
	for {
		patience, cancel := context.WithTimeout(c.ctx, 20*time.Millisecond)
		d, err := sub.Receive(patience)
		cancel()
		switch {
		case err == nil:
			k, err := c.book.delivered(w.tenure, d)
			if err != nil {
				return broken(err)
			}
			w.deliveries.Add(1)
			if held, last = append(held, k), d; random.IntN(200) > 0 {
				continue
			}
		case c.ctx.Err() != nil || !errors.Is(err, context.DeadlineExceeded):
			return err
		case held == nil:
			continue
		}
		if err := broken(c.book.acking(held...)); err != nil {
			return err
		}
		if err := last.AckThrough(c.ctx); err != nil {
			return err
		}
		if err := broken(c.book.acked(w.tenure, held...)); err != nil {
			return err
		}
		held = nil
	}
}

// failOver strikes the active node under load. Once another is at work, it mends the first, which must then stand by.
func (c *cluster) failOver(name string, strike, mend func(*clusterNode)) {
	c.t.Helper()
	c.awaitWork()
	old, struck := c.crew, time.Now()
	old.doomed.Store(true)
	strike(old.node)
	c.hire(old.node)
	c.t.Logf("%s: %s confirms after %v", name, c.crew.node.Name, time.Since(struck).Round(time.Millisecond))
	_, belated := c.send(old.probe, true)
	c.awaitWork()

	mend(old.node)
	c.await(old.node.Name+" to answer", func() bool {
		status := old.node.status("/readyz")
		if status == http.StatusOK && c.pace == untimed {
			c.t.Fatalf("%s is ready, although %s has taken over", old.node.Name, c.crew.node.Name)
		}
		return status != 0
	})
	c.judge(old, belated())
	old.work.Wait() // Its broker drops it.
	roamed := c.roamerConfirms.Load()
	c.await("the producer to fail over", func() bool { return c.roamerConfirms.Load() > roamed+10 })
}

// audit ends the load, takes what is left, and stops the nodes.
func (c *cluster) audit() {
	c.t.Helper()
	c.awaitWork()
	c.quiet.Store(true)
	c.roamer.Wait()
	for drained := false; !drained; {
		w := c.crew
		w.producing.Wait()
		last, outcome := c.send(w.probe, false)
		c.judge(w, outcome())
		c.await("the queue to drain", func() bool {
			check(c.t, c.book.change(func(p *passage) { drained = p.ackSent }, last))
			return drained || w.lost.Load()
		})
		if w.dismiss(); !drained {
			c.hire(nil)
		}
	}
	confirmedCount, inDoubt, err := c.book.audit()
	check(c.t, err)
	c.t.Logf("%d confirmed, %d in doubt at a failover, %d redelivered", confirmedCount, inDoubt, c.book.repeats)
	for _, n := range c.nodes {
		if n != c.crew.node {
			n.stop()
		}
	}
	c.crew.node.stop()
}

// awaitVoters waits until a group can bear the loss of any node.
func (c *cluster) awaitVoters() {
	c.t.Helper()
	var apis []string
	for _, n := range c.nodes {
		apis = append(apis, "http://"+n.HTTP)
	}
	_, err := steady.Await(c.ctx, apis...)
	check(c.t, err)
}
