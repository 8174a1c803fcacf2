package native_test

import (
	"runtime"
	"slices"
	"testing"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/wire/internal/frame"
)

const batchMessages = 64

// publishing returns a function that passes a batch of 1 KiB messages through the handler.
func publishing(tb testing.TB) func() {
	p := newRig(tb).withLinks()
	p.write(f(frame.TypeOpenProducer, 1, 3, "q", 0, 0, 0))
	p.onBatch = func(uint64, actors.Commands) {}
	one := new(frame.Writer).Send(nil, frame.Send{Link: 3}, &frame.Content{Body: make([]byte, 1024)})
	input, scratch := slices.Repeat(one, batchMessages), make([]byte, 0, 1024)
	var sent uint64
	return func() {
		p.post(actors.Confirmed{Link: 3, Through: sent, GrantedBytes: 1 << 60})
		if _, last := p.Handler.Output(scratch, cap(scratch)); last {
			tb.Fatal(&p.log)
		}
		p.Handler.Input(input)
		sent += batchMessages
	}
}

func delivering(tb testing.TB) func() {
	p := newRig(tb).withLinks()
	batch, scratch := deliveries(consumer, 5, slices.Repeat([]int{1024}, batchMessages)...), make([]byte, 0, 256<<10)
	for _, item := range batch.Items {
		item.Message.TimeMillis = 1 << 40
	}
	return func() {
		p.post(batch)
		batch.FirstTag += batchMessages
		if data, _ := p.Handler.Output(scratch, cap(scratch)); len(data) < batchMessages*1024 {
			tb.Fatalf("wrote %d bytes", len(data))
		}
	}
}

func TestAllocationsPerMessage(t *testing.T) {
	const perBatch = 12
	if got := testing.AllocsPerRun(20, publishing(t)); got > 2*batchMessages+perBatch {
		t.Errorf("%v allocations to take in %d messages", got, batchMessages)
	}
	if got := testing.AllocsPerRun(20, delivering(t)); got > perBatch {
		t.Errorf("%v allocations to deliver %d messages", got, batchMessages)
	}
}

func heapBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestAnIdleConnectionHoldsNoBuffers(t *testing.T) {
	r := newRig(t)
	peers := make([]*peer, 100)
	large := f(frame.TypeSend, producer, true, 0, 60_000, make([]byte, 60_000))
	before := heapBytes()
	for i := range peers {
		p := r.withLinks()
		p.onBatch = func(uint64, actors.Commands) {}
		p.write(large[:100])
		p.write(large[100:])
		for tag := range uint64(500) {
			p.post(deliveries(consumer, 5+tag, 100))
		}
		p.Read()
		peers[i] = p
	}
	r.clock.Advance(heartbeat)
	for _, p := range peers {
		p.expect("heartbeat")
	}
	each := (heapBytes() - before) / len(peers)
	if t.Logf("%d bytes a connection", each); each > 4<<10 {
		t.Error("that is over 4 KiB")
	}
	runtime.KeepAlive(peers)
}

func benchmark(b *testing.B, batch func()) {
	b.ReportAllocs()
	for b.Loop() {
		batch()
	}
	b.ReportMetric(float64(b.N*batchMessages)/b.Elapsed().Seconds(), "msgs/s")
}

func BenchmarkPublish(b *testing.B) { benchmark(b, publishing(b)) }
func BenchmarkDeliver(b *testing.B) { benchmark(b, delivering(b)) }

func TestClosedLinksOfAPeerThatNeverReadsAreFreed(t *testing.T) {
	const links = 5000
	p := newRig(t).withLinks()
	p.onBatch = func(uint64, actors.Commands) {}
	before := heapBytes()
	for id := actors.LinkID(3); id < 3+links; id++ {
		p.write(f(frame.TypeOpenConsumer, 2, id, "q", 0))
		p.post(deliveries(id, 1, 1), actors.LinkClosed{Link: id})
		p.Pull(0)
	}
	if each := (heapBytes() - before) / links; each > 50 {
		t.Errorf("%d bytes a link, which is more than its unread reply", each)
	}
	runtime.KeepAlive(p)
}
