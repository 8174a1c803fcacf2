package soak

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"
)

// With this budget, the backlog pages in each cycle of a long run.
const configuration = `
memory_limit: 8MiB
settings:
  - {match: "#", max_deliveries: 1000}
  - {match: expiring, expiry_address: expired}
  - {match: failing, max_deliveries: 2, dead_letter_address: dead}
`

var (
	overNative = []protocol{dialNative}
	overAMQP   = []protocol{dialAMQP}
	overSTOMP  = []protocol{dialSTOMP}
	overAny    = []protocol{dialNative, dialAMQP, dialSTOMP}
)

// A lane is numbered messages from one producer at a fixed rate.
type lane struct {
	to        string
	perSecond float64
	sizeBytes int
	transient bool
	ttl       time.Duration
	over      []protocol
	// steady keeps the connections for the broker's life, so that what they leak adds up.
	steady  bool
	readers []*reader

	next uint64
}

type reader struct {
	from source
	over []protocol
	// lazy reads only in the last third of each cycle.
	lazy bool

	account *account
}

const onlyOdd = "parity = 'odd'"

func newLanes() []*lane {
	queue := func(name string, over []protocol) []*reader { return []*reader{{from: source{name: name}, over: over}} }
	lanes := []*lane{
		{to: "native", perSecond: 15, sizeBytes: 1 << 10, over: overNative, steady: true, readers: queue("native", overNative)},
		{to: "amqp", perSecond: 15, sizeBytes: 1 << 10, over: overAMQP, steady: true, readers: queue("amqp", overAMQP)},
		{to: "stomp", perSecond: 15, sizeBytes: 1 << 10, over: overSTOMP, steady: true, readers: queue("stomp", overSTOMP)},
		{to: "mixed", perSecond: 10, sizeBytes: 300, over: overAny, readers: queue("mixed", overAny)},
		{to: "transient", perSecond: 10, sizeBytes: 100, transient: true, over: overAny, readers: queue("transient", overAny)},
		{to: "long", perSecond: 0.3, sizeBytes: 1500 << 10, over: overAny, readers: queue("long", overAny)},
		{to: "expiring", perSecond: 5, sizeBytes: 200, ttl: 50 * time.Millisecond, over: overAny, readers: queue("expired", overAny)},
		{to: "failing", perSecond: 4, sizeBytes: 200, over: overAny, readers: queue("dead", overAny)},
		{to: "forwarding", perSecond: 5, sizeBytes: 500, over: overAny, readers: queue("forwarded", overAny)},
		{to: "backlog", perSecond: 20, sizeBytes: 32 << 10, over: overAny, steady: true, readers: []*reader{{from: source{name: "backlog"}, over: overAny, lazy: true}}},
		{to: "topic://prices.eu", perSecond: 6, sizeBytes: 200, over: overAny, readers: []*reader{
			{from: source{name: "topic://prices.eu", durable: "audit"}, over: overNative},
			{from: source{name: "topic://prices.*", durable: "odd-amqp", filter: onlyOdd}, over: overAMQP},
			{from: source{name: "topic://prices.eu", durable: "odd-stomp", filter: onlyOdd}, over: overSTOMP},
		}},
	}
	for _, l := range lanes {
		for _, r := range l.readers {
			r.account = newAccount(l.to, l.sizeBytes)
		}
	}
	return lanes
}

func (r *reader) String() string { return strings.TrimSpace(r.from.name + " " + r.from.durable) }

func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// visit works on one connection, and ends it in the midst of that if the time is up. Half
// of those that are not steady end without a goodbye.
func (l *life) visit(ctx context.Context, over []protocol, steady bool, from source, work func(context.Context, conn) error) error {
	address, cut := l.address, func() {}
	if !steady {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, l.cycle/30+rand.N(l.cycle/3))
		defer cancel()
	}
	abrupt := !steady && rand.N(2) == 0
	var c conn
	// The broker may not yet have noticed that the last holder of a client id has gone.
	for began := time.Now(); ; {
		var err error
		if abrupt {
			if address, cut, err = layCable(ctx, l.address); err != nil {
				return unlessOver(ctx, err)
			}
		}
		if c, err = open(ctx, over[rand.N(len(over))], address, from); err == nil {
			break
		}
		if cut(); from.durable == "" || time.Since(began) > patience/6 || !pause(ctx, 50*time.Millisecond) {
			return unlessOver(ctx, err)
		}
	}
	defer c.goodbye()
	defer cut()
	if l.connections.Add(1); abrupt {
		l.cuts.Add(1)
	}
	if err := unlessOver(ctx, work(ctx, c)); err != nil {
		return fmt.Errorf("%T: %w", c, err)
	}
	return nil
}

// unlessOver goes by the deadline too, since a dial can notice that before the context does.
func unlessOver(ctx context.Context, err error) error {
	if deadline, has := ctx.Deadline(); ctx.Err() != nil || has && time.Now().After(deadline) {
		return nil
	}
	return err
}

func open(ctx context.Context, dial protocol, address string, from source) (conn, error) {
	c, err := dial(ctx, address, from.durable)
	if err == nil && from.name != "" {
		if err = c.subscribe(ctx, from); err != nil {
			c.goodbye()
		}
	}
	return c, err
}

func (l *life) produce(ctx context.Context, to *lane) error {
	interval := time.Duration(float64(time.Second) / to.perSecond)
	return l.visit(ctx, to.over, to.steady, source{}, func(ctx context.Context, c conn) error {
		for due := time.Now().Add(rand.N(interval)); pause(ctx, time.Until(due)); due = due.Add(interval) {
			if err := to.sendNext(ctx, c); err != nil {
				return err
			}
		}
		return nil
	})
}

func (l *lane) sendNext(ctx context.Context, c conn) error {
	l.next++
	m := message{body: bodyOf(l.to, l.next, l.sizeBytes), parity: []string{"even", "odd"}[l.next%2], transient: l.transient, ttl: l.ttl}
	for _, r := range l.readers {
		if r.from.filter != onlyOdd || m.parity == "odd" {
			r.account.sending(l.next, time.Now())
		}
	}
	if err := c.send(ctx, l.to, m); err != nil || l.transient {
		return err
	}
	for _, r := range l.readers {
		r.account.confirmed(l.next)
	}
	return nil
}

func (l *life) consume(ctx context.Context, r *reader, steady bool) error {
	return l.visit(ctx, r.over, steady, r.from, func(ctx context.Context, c conn) error {
		for {
			for r.lazy && !l.last && time.Since(l.began)%l.cycle < l.cycle*2/3 {
				if !pause(ctx, l.cycle/100) {
					return nil
				}
			}
			body, err := c.receive(ctx)
			if err != nil {
				return err
			}
			number, err := r.account.arrived(body)
			if err != nil {
				l.fail(fmt.Errorf("%v, %T: %w", r, c, err)) // No kill excuses this.
				return nil
			}
			if err := c.ack(ctx); err != nil {
				return err
			}
			r.account.ackConfirmed(number)
		}
	})
}

// forward rolls back one transaction in five. If one were not atomic, its message would be lost or doubled.
func (l *life) forward(ctx context.Context) error {
	return l.visit(ctx, []protocol{dialNative, dialSTOMP}, false, source{name: "forwarding"}, func(ctx context.Context, c conn) error {
		for {
			body, err := c.receive(ctx)
			if err == nil {
				err = c.(forwarder).forward(ctx, "forwarded", body, rand.N(5) > 0)
			}
			if err != nil {
				return err
			}
		}
	})
}

// refuse makes dead letters.
func (l *life) refuse(ctx context.Context) error {
	return l.visit(ctx, overAny, false, source{name: "failing"}, func(ctx context.Context, c conn) error {
		for {
			_, err := c.receive(ctx)
			if err == nil {
				err = c.fail(ctx)
			}
			if err != nil {
				return err
			}
		}
	})
}

// dropIn leaves a message behind in a temporary queue, and another in a subscription that ends with it.
func (l *life) dropIn(ctx context.Context) error {
	defer pause(ctx, 250*time.Millisecond)
	return l.visit(ctx, overAny, false, source{}, func(ctx context.Context, c conn) (err error) {
		name := "topic://news"
		if rand.N(3) == 0 {
			err = c.subscribe(ctx, source{name: name, filter: fmt.Sprintf("parity <> '%d'", rand.Int())})
		} else {
			name, err = c.subscribeTemporary(ctx)
		}
		m := message{body: bodyOf(name, rand.Uint64(), 100), parity: "odd"}
		if err != nil {
			return err
		}
		if err := errors.Join(c.send(ctx, name, m), c.send(ctx, name, m)); err != nil {
			return err
		}
		body, err := c.receive(ctx)
		// A send from the last visit, which was cut short, may reach the topic late.
		if err == nil && !bytes.Equal(body, m.body) && name != "topic://news" {
			return fmt.Errorf("%s gave another message than was sent", name)
		}
		return err
	})
}

// manage does what an operator and a monitor would. A kill may leave the queue behind, so its names are few.
func (l *life) manage(ctx context.Context) error {
	defer pause(ctx, l.cycle/15)
	name := fmt.Sprint("scratch.", rand.N(4))
	for _, call := range []struct{ method, path, body string }{
		{http.MethodGet, "/metrics", ""},
		{http.MethodGet, "/api/v1/queues", ""},
		{http.MethodGet, "/api/v1/connections", ""},
		{http.MethodGet, "/api/v1/queues/backlog/why", ""},
		{http.MethodGet, "/api/v1/queues/backlog/messages?limit=5", ""},
		{http.MethodPost, "/api/v1/queues", `{"name": "` + name + `"}`},
		{http.MethodDelete, "/api/v1/queues/" + name, ""},
	} {
		if _, err := l.call(ctx, call.method, call.path, call.body); err != nil {
			return unlessOver(ctx, err)
		}
	}
	return nil
}

func (l *life) call(ctx context.Context, method, path, body string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+l.broker.HTTPAddress+path, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusBadRequest && response.StatusCode != http.StatusConflict {
		err = fmt.Errorf("%s %s: %s: %s", method, path, response.Status, answer)
	}
	return string(answer), err
}
