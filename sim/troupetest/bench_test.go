package troupetest_test

import (
	"testing"
	"time"

	"github.com/troupemq/troupe/sim/troupetest"
)

func BenchmarkCrash(b *testing.B) {
	tb := troupetest.Start(b)
	for b.Loop() {
		tb.Crash()
	}
}

func BenchmarkMonthWithAConnection(b *testing.B) {
	for range b.N { // The clock runs out, so each round has its own broker.
		tb := troupetest.Start(b)
		if _, err := tb.Connect(b.Context()); err != nil {
			b.Fatal(err)
		}
		tb.Advance(30 * 24 * time.Hour)
	}
}
