package cost

import (
	"net"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupemq/troupe"
)

const (
	bodyBytes   = 1 << 10
	window      = 1000
	subscribers = 4
)

// A workload connects its clients, and returns what passes so many more messages through them.
type workload struct {
	messages int
	start    func(r *rig, dial dialer) (pass func(messages int))
}

var workloads = map[string]workload{
	"durable":     {8000, stream(role{to: "orders", durable: true, window: window}, 1)},
	"transient":   {8000, stream(role{to: "orders", window: window}, 1)},
	"fanout":      {4000, stream(role{to: "topic://prices", window: window}, subscribers)},
	"waiting":     {500, stream(role{to: "orders", durable: true, window: 1}, 1)},
	"transaction": {500, transactions},
}

// stream connects the consumers first, so that an ack is read before the next send, and cannot hide behind it.
func stream(sending role, consumers int) func(*rig, dialer) func(int) {
	return func(r *rig, dial dialer) func(int) {
		var readers []*progress
		for range consumers {
			reader := &progress{t: r.t, role: role{from: sending.to}}
			r.connect(dial(reader))
			readers = append(readers, reader)
		}
		producer := &progress{t: r.t, role: sending}
		r.connect(dial(producer))
		return func(messages int) {
			producer.goal += messages
			r.until(func() bool {
				return producer.confirmed == producer.goal && !slices.ContainsFunc(readers, func(p *progress) bool { return p.acked < producer.goal })
			})
		}
	}
}

// transactions each acknowledge one message and send another.
func transactions(r *rig, dial dialer) func(int) {
	producer := &progress{t: r.t, role: role{to: "in", durable: true, window: window}, goal: window}
	r.connect(dial(producer))
	r.until(func() bool { return producer.confirmed == producer.goal })
	forwarder := &progress{t: r.t, role: role{from: "in", to: "out", durable: true}}
	r.connect(dial(forwarder))
	return func(messages int) {
		forwarder.goal += messages
		r.until(func() bool { return forwarder.committed == forwarder.goal })
	}
}

// raceDetector makes values escape to the heap, and a sync.Pool drop them.
func raceDetector() bool {
	info, known := debug.ReadBuildInfo()
	return known && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func TestCostOfAMessage(t *testing.T) {
	// What a sync.Pool gives back depends on processors and collections.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	for _, limit := range limits {
		t.Run(limit.protocol+"/"+limit.workload, func(t *testing.T) {
			runtime.GC()
			r, w := newRig(t, troupe.Config{}), workloads[limit.workload]
			pass := w.start(r, dialers[limit.protocol])
			pass(w.messages / 2) // Buffers and tables grow to their working size.
			for _, s := range r.sockets {
				s.written = make([]byte, 0, 4*writeBytes) // It must not grow while allocations count.
			}
			r.counts = counts{}
			pass(w.messages)

			n := float64(w.messages)
			got := counts{r.allocations / n, r.allocatedBytes / n, r.journalWrites / n, r.socketWrites / n, r.turns / n}
			t.Logf("{%q, %q, counts{%.2f, %.0f, %.3f, %.3f, %.3f}},", limit.protocol, limit.workload, got.allocations, got.allocatedBytes, got.journalWrites, got.socketWrites, got.turns)
			check := func(what string, got, most float64) {
				if got > most {
					t.Errorf("%.3f %s a message, and the limit is %v", got, what, most)
				}
			}
			if !raceDetector() {
				check("allocations", got.allocations, limit.allocations)
				check("allocated bytes", got.allocatedBytes, limit.allocatedBytes)
			}
			check("journal writes", got.journalWrites, limit.journalWrites)
			check("socket writes", got.socketWrites, limit.socketWrites)
			check("actor turns", got.turns, limit.turns)
		})
	}
}

func liveBytes() (heapBytes, stackBytes int) {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // What a sync.Pool holds outlasts one.
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc), int(stats.StackInuse)
}

// This one has real sockets, so that the transport counts. So do the few hundred bytes of the client's end.
func TestCostOfAnIdleConnection(t *testing.T) {
	if raceDetector() || runtime.GOOS == "windows" {
		t.Skip("the limits allow for neither the race detector nor the goroutines of a connection on Windows")
	}
	const connections = 256
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2)) // Each processor keeps spare stacks.
	for _, limit := range idleLimits {
		t.Run(limit.protocol+"/"+strings.Replace(limit.source, "://", "-", 1), func(t *testing.T) {
			broker, err := troupe.Start(t.Context(), troupe.Config{Journal: "memory", Listen: []string{"127.0.0.1:0"}})
			if err != nil {
				t.Fatal(err)
			}
			defer broker.Close()
			var sockets []net.Conn
			defer func() {
				for _, socket := range sockets {
					socket.Close()
				}
			}()
			subscribe := func(count int) {
				for range count {
					socket, err := new(net.Dialer).DialContext(t.Context(), "tcp", broker.Addresses()[0])
					if err != nil {
						t.Fatal(err)
					}
					sockets = append(sockets, socket)
					if err := converse(socket, dialers[limit.protocol](&progress{t: t, role: role{from: limit.source}})); err != nil {
						t.Fatal(err)
					}
				}
			}
			subscribe(connections / 8) // The first pay for what all share.
			heapBefore, stackBefore := liveBytes()
			subscribe(connections)
			heapAfter, stackAfter := liveBytes()
			got := (heapAfter - heapBefore + stackAfter - stackBefore) / connections
			if t.Logf("{%q, %q, %d},", limit.protocol, limit.source, got); got > limit.sizeBytes {
				t.Errorf("%d bytes a connection, and the limit is %d", got, limit.sizeBytes)
			}
		})
	}
}

func converse(socket net.Conn, c client) error {
	err := socket.SetDeadline(time.Now().Add(time.Minute))
	for buffer := make([]byte, 4<<10); err == nil && !c.ready(); {
		if _, err = socket.Write(c.speak()); err == nil {
			var n int
			n, err = socket.Read(buffer)
			c.hear(buffer[:n])
		}
	}
	return err
}
