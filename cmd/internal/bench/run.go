package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/troupemq/troupe/wire/client"
)

const (
	windowMessages = 1000     // unconfirmed for a producer, prefetched for a consumer
	leadMessages   = 10_000   // how far the producers may be ahead of the slowest consumer
	leadBytes      = 64 << 20 // the same, for large bodies
	silenceLimit   = 10 * time.Second

	// endMarker follows the last confirmed message, so a consumer that meets it
	// knows at once what is missing. It is shorter than any other body.
	endMarker = "end"
)

// A run is one pass of a workload, from connecting to the last check.
type run struct {
	Workload
	target
	bodies *pattern
	until  limit
	// stride is how many messages a producer sends between looks at the clock.
	stride uint64
	// lead is how far a lane's producers may be ahead.
	lead uint64

	conns     []connection
	traffic   []*lane
	senders   []*producer
	receivers []*consumer

	began   time.Time
	claimed atomic.Uint64 // messages that producers have sent or are about to
	steps   atomic.Uint64 // of closing and checking, which take long with many lanes

	draining   chan struct{} // closed when the consumers of a backlog may start
	startDrain func()
	filled     time.Duration
}

func newRun(w Workload, at target, bodies *pattern, until limit) *run {
	r := &run{Workload: w, target: at, bodies: bodies, until: until, stride: 1, draining: make(chan struct{})}
	if !w.blocking && w.rate == 0 {
		r.stride = uint64(min(max(256<<10/bodies.sizeBytes, 1), 64))
	}
	r.lead = max(uint64(min(leadMessages, leadBytes/bodies.sizeBytes)/max(w.lanes, 1)), 2*r.stride)
	r.startDrain = sync.OnceFunc(func() {
		r.filled = r.now()
		close(r.draining)
	})
	return r
}

// begin starts the clock, and returns what has been used so far.
func (r *run) begin() *usage {
	before := readUsage(r.pids)
	r.began = time.Now()
	return before
}

func (r *run) now() time.Duration { return time.Since(r.began) }

// execute does the run, and fails it if nothing moves for silenceLimit.
func (r *run) execute(ctx context.Context, report func(count uint64)) (result Result, err error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	defer func() {
		var closing sync.WaitGroup
		for _, conn := range r.conns {
			if conn != nil {
				closing.Go(func() { _ = conn.Close() }) // A run that passed has nothing in doubt.
			}
		}
		closing.Wait()
	}()
	if err := r.connect(ctx); err != nil {
		return result, err
	}
	// A loss spoils the figures. Reconnection stays on, so that they include what it costs.
	for _, conn := range r.conns {
		go conn.watch(ctx, fail)
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		if result, err = r.measure(ctx, fail); err != nil {
			fail(err)
		}
	}()
	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	for last, moved := uint64(0), time.Now(); ; {
		select {
		case <-done:
			return result, context.Cause(ctx)
		case <-ticker.C:
		}
		sent, received := r.claimed.Load(), r.received()
		if progress := sent + received + r.steps.Load(); progress != last {
			last, moved = progress, time.Now()
		} else if time.Since(moved) > silenceLimit {
			fail(fmt.Errorf("the broker was silent for %v, with about %d messages sent and %d received; "+
				"a queue's limit or a full disk may be holding the producers back", silenceLimit, sent, received))
		}
		if r.kind == backlog && received == 0 {
			received = sent
		}
		report(received)
	}
}

func (r *run) connect(ctx context.Context) error {
	r.conns = make([]connection, r.producers+r.consumers)
	err := forEach(ctx, len(r.conns), func(ctx context.Context, i int) (err error) {
		r.conns[i], err = r.dial(ctx)
		return err
	})
	if err != nil {
		return err
	}
	r.layLanes()
	if err := forEach(ctx, len(r.senders), func(ctx context.Context, i int) error { return r.senders[i].attach(ctx) }); err != nil || r.kind == backlog {
		return err
	}
	return forEach(ctx, len(r.receivers), func(ctx context.Context, i int) error { return r.receivers[i].subscribe(ctx) })
}

// forEach does the work for each number below count, a few at a time, and each within silenceLimit.
func forEach(ctx context.Context, count int, work func(ctx context.Context, i int) error) error {
	const workers = 32 // well within a listener's backlog
	var next atomic.Int64
	worker := func(ctx context.Context) error {
		for i := int(next.Add(1) - 1); i < count && ctx.Err() == nil; i = int(next.Add(1) - 1) {
			limited, cancel := context.WithTimeout(ctx, silenceLimit)
			err := work(limited, i)
			if cancel(); err != nil {
				return err
			}
		}
		return nil
	}
	return together(ctx, slices.Repeat([]func(context.Context) error{worker}, min(count, workers))...)
}

// received is how many messages have got to all whom they are for.
func (r *run) received() (count uint64) {
	for _, l := range r.traffic {
		count += l.slowest()
	}
	return count
}

func (r *run) measure(ctx context.Context, fail func(error)) (Result, error) {
	if r.transacted {
		return r.measureRelay(ctx, fail)
	}
	before := r.begin()
	if r.kind == backlog && r.until.time > 0 {
		// A producer that is held back cannot notice that its time is up.
		defer time.AfterFunc(r.until.time, r.startDrain).Stop()
	}
	var producing, consuming sync.WaitGroup
	start := func(group *sync.WaitGroup, work func(context.Context) error) {
		group.Go(func() {
			if err := work(ctx); err != nil {
				fail(err)
			}
			r.steps.Add(1)
		})
	}
	for _, c := range r.receivers {
		start(&consuming, c.consume)
	}
	for _, p := range r.senders {
		start(&producing, p.produce)
	}
	producing.Wait()
	confirmed := r.now()
	r.startDrain()
	for _, l := range r.traffic {
		start(&consuming, l.sendEnd)
	}
	consuming.Wait()
	elapsed, after := r.now(), readUsage(r.pids)
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	if r.lanes > 0 && r.blocking { // So many end markers and closes would be much of a short run.
		elapsed = confirmed
		for _, c := range r.receivers {
			elapsed = max(elapsed, c.lastReceipt)
		}
	}
	err := forEach(ctx, len(r.traffic), func(ctx context.Context, i int) error {
		defer r.steps.Add(1)
		return r.traffic[i].verify(ctx)
	})
	if err != nil {
		return Result{}, err
	}
	return r.figures(elapsed, before, after), nil
}

// verifyEmpty checks that a new message is the first thing in the queue.
func verifyEmpty(ctx context.Context, conn connection, queue destination, transient bool) error {
	sub, err := conn.newReceiver(ctx, queue, 1, "")
	if err != nil {
		return err
	}
	const probe = "empty?"
	if err := conn.send(ctx, queue, client.Message{Body: []byte(probe), Transient: transient, Priority: client.PriorityOf(0)}); err != nil {
		return err
	}
	body, err := sub.receive(ctx)
	if err == nil && string(body) != probe {
		err = errors.New("a message is left in the queue after all were acknowledged")
	} else if err == nil {
		err = sub.acknowledge(ctx)
	}
	return errors.Join(err, sub.Close(ctx))
}

func (r *run) figures(elapsed time.Duration, before, after *usage) Result {
	result := Result{SizeBytes: r.bodies.sizeBytes, Seconds: figure(elapsed.Seconds(), 2)}
	confirms, deliveries := newLatencies(), newLatencies()
	for _, p := range r.senders {
		result.Messages += p.sent
		confirms.add(p.confirms)
	}
	for _, c := range r.receivers {
		deliveries.add(c.deliveries)
	}
	result.MessagesPerS = rate(result.Messages, elapsed)
	result.ConfirmP50US, result.ConfirmP99US = confirms.percentiles()
	result.ConfirmP999US = confirms.percentile(99.9)
	result.OfferedPerS, result.FellBehind = r.rate, r.rate > 0 && fellBehind(r.due(result.Messages), elapsed)
	if r.kind == backlog {
		result.FillPerS, result.DrainPerS = rate(result.Messages, r.filled), rate(result.Messages, elapsed-r.filled)
	} else {
		result.DeliveryP50US, result.DeliveryP99US = deliveries.percentiles()
		result.DeliveryP999US = deliveries.percentile(99.9)
	}
	if before == nil || after == nil {
		return result
	}
	microsEach := func(seconds float64) *float64 { return figure(seconds*1e6/float64(result.Messages), 2) }
	driver, broker := after.driver-before.driver, after.broker-before.broker
	result.DriverCPUUSEach = microsEach(driver)
	if len(r.pids) > 0 {
		result.BrokerCPUUSEach = microsEach(broker)
		result.OtherCores = figure(max(after.machine-before.machine-driver-broker, 0)/elapsed.Seconds(), 2)
		_, result.PeakRSSMiB = readMemory(r.pids...)
	}
	return result
}
