package main

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupemq/troupe/cmd/internal/child"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/remote"
	"github.com/troupemq/troupe/mgmt/steady"
	"github.com/troupemq/troupe/wire/client"
)

var (
	takeoverQueued = flag.Int("queued", 1_000_000, "how many messages BenchmarkTakeover queues")
	takeoverBytes  = flag.Int("queued-size", 1024, "the `bytes` of each")
)

// standIns are the processes of a pair or a group.
type standIns struct {
	testing.TB
	ctx       context.Context
	nodes     []child.Node
	processes []*child.Broker
}

func startStandIns(ctx context.Context, tb testing.TB, kind string) *standIns {
	s := &standIns{TB: tb, ctx: ctx}
	var err error
	if kind == "pair" {
		s.nodes, err = child.PlanPair(tb.TempDir())
	} else {
		s.nodes, err = child.PlanGroup(tb.TempDir(), "a", "b", "c")
	}
	s.check(err)
	s.processes = make([]*child.Broker, len(s.nodes))
	for i := range s.nodes {
		s.launch(i)
	}
	s.awaitSteady()
	return s
}

func (s *standIns) check(err error) {
	s.Helper()
	if err != nil {
		for _, p := range s.processes {
			if p != nil {
				s.Log(p.Log())
			}
		}
		s.Fatal(err)
	}
}

func (s *standIns) launch(i int) {
	process, err := s.nodes[i].Launch(s.ctx)
	s.check(err)
	s.Cleanup(process.Kill)
	s.processes[i] = process
}

func (s *standIns) url() string {
	var hosts []string
	for _, n := range s.nodes {
		hosts = append(hosts, n.Clients)
	}
	return "troupe://" + strings.Join(hosts, ",")
}

// awaitSteady returns the active node, once the others could take over from it.
func (s *standIns) awaitSteady() int {
	s.Helper()
	var apis []string
	for _, n := range s.nodes {
		apis = append(apis, "http://"+n.HTTP)
	}
	for ; ; time.Sleep(20 * time.Millisecond) { // A member that lags would add its catching up to the time.
		active, err := steady.Await(s.ctx, apis...)
		s.check(err)
		status, err := remote.Client{URL: apis[active]}.Admin().Replicas(s.ctx)
		if err == nil && !slices.ContainsFunc(status.Replicas, func(r admin.Replica) bool { return r.LagBatches > 0 }) {
			return active
		}
	}
}

// BenchmarkTakeover times a Go client with default settings from kill -9 of the active node until a send is
// confirmed, and until a message is received. Both are on the queue that holds the backlog.
//
//	go test ./cmd/troupe -run '^$' -bench Takeover -benchtime 10x
func BenchmarkTakeover(b *testing.B) {
	for _, kind := range []string{"pair", "group"} {
		for _, queued := range []int{0, *takeoverQueued} {
			b.Run(fmt.Sprintf("%s/queued=%d", kind, queued), func(b *testing.B) {
				ctx, cancel := context.WithTimeout(b.Context(), 20*time.Minute)
				defer cancel()
				timeTakeovers(b, startStandIns(ctx, b, kind), queued)
			})
		}
	}
}

func timeTakeovers(b *testing.B, s *standIns, queued int) {
	conn, err := client.Dial(s.ctx, s.url())
	s.check(err)
	defer conn.Close()
	message := client.Message{Body: make([]byte, *takeoverBytes)}
	producer, err := conn.NewProducer(s.ctx, "q")
	s.check(err)
	for range queued {
		_, err := producer.SendAsync(s.ctx, message)
		s.check(err)
	}
	s.check(producer.Flush(s.ctx))
	// With nothing buffered, a message can only come from the successor.
	sub, err := conn.Subscribe(s.ctx, "q", client.Prefetch(0, 0))
	s.check(err)

	var sends, receives []time.Duration
	for b.Loop() {
		active := s.awaitSteady()
		s.check(producer.Send(s.ctx, message)) // The client is known to be connected.
		s.takeOne(sub)

		killed := time.Now()
		s.processes[active].Kill()
		s.check(producer.Send(s.ctx, message))
		sends = append(sends, time.Since(killed))
		receives = append(receives, s.takeOne(sub).Sub(killed))
		s.launch(active)
	}
	b.ReportMetric(0, "ns/op")
	for name, times := range map[string][]time.Duration{"confirmed": sends, "received": receives} {
		slices.Sort(times)
		b.ReportMetric(times[len(times)/2].Seconds()*1000, name+"-median-ms")
		b.ReportMetric(times[len(times)-1].Seconds()*1000, name+"-worst-ms")
	}
}

func (s *standIns) takeOne(sub *client.Subscription) (received time.Time) {
	d, err := sub.Receive(s.ctx)
	s.check(err)
	received = time.Now()
	s.check(d.Ack(s.ctx))
	return received
}

func TestSendAndReceiveOutlastAKill(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"pair", "group"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			s := startStandIns(bounded(t), t, kind)
			url := s.url()
			if kind == "group" { // One address leads to the rest.
				url = "troupe://" + s.nodes[s.awaitSteady()].Clients
			}
			sender, receiver := command(t, "send", "q", "--url", url), command(t, "receive", "q", "--url", url)
			lines, err := sender.StdinPipe()
			check(t, err)
			receiver.Stdout = nil
			printed, err := receiver.StdoutPipe()
			check(t, err)
			sender.start()
			receiver.start()

			// A line may be printed again, but none is missed or out of order.
			last := 0
			pass := func(through int) {
				for n := last + 1; n <= through; n++ {
					fmt.Fprintln(lines, n)
				}
				for last < through {
					var n int
					if _, err := fmt.Fscanln(printed, &n); err != nil || n > last+1 {
						t.Fatalf("after %d came %d, %v", last, n, err)
					}
					last = max(last, n)
				}
			}
			pass(100)
			s.processes[s.awaitSteady()].Kill()
			pass(200)
			check(t, lines.Close())
			sender.exits(0)
		})
	}
}
