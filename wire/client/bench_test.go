package client_test

import (
	"testing"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/wire/client"
)

// These share the machine with their broker, which has its journal in memory.

func BenchmarkStream(b *testing.B) {
	r := newRig(b, troupe.Config{Listen: onTCP, Settings: []troupe.Setting{{Match: "q", MaxMessages: 10_000}}})
	p := r.producer("q")
	r.conn = r.connect()
	s := r.subscribe("q", client.LazyAck(250), client.UnconfirmedAcks())
	m := client.Message{Body: make([]byte, 1024), Transient: true}
	b.ReportAllocs()
	b.ResetTimer()
	sent := make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < b.N && err == nil; i++ {
			_, err = p.SendAsync(r.ctx, m)
		}
		sent <- err
	}()
	for range b.N {
		if _, err := s.Receive(r.ctx); err != nil {
			b.Fatal(err)
		}
	}
	r.must(<-sent)
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "msgs/s")
}

func BenchmarkWaitingSend(b *testing.B) {
	r := newRig(b, troupe.Config{Listen: onTCP})
	p, m := r.producer("topic://unheard"), client.Message{Body: make([]byte, 1024)}
	b.ReportAllocs()
	for b.Loop() {
		if err := p.Send(r.ctx, m); err != nil {
			b.Fatal(err)
		}
	}
}
