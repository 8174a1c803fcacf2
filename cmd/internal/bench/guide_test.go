package bench

import (
	"testing"
	"time"

	"github.com/troupemq/troupe"
)

// BenchmarkGuide is the work whose profile, cmd/troupe/default.pgo, guides the compiler. See CONTRIBUTING.md.
func BenchmarkGuide(b *testing.B) {
	TuneRuntime()
	broker, err := troupe.Start(b.Context(), troupe.Config{DataDir: b.TempDir(), Listen: []string{"127.0.0.1:0"}})
	if err != nil {
		b.Fatal(err)
	}
	defer broker.Close()
	workloads, err := Select([]string{
		"durable-stream", "durable-stream-unique", "durable-blocking-1", "durable-blocking-16", "transient-stream", "fanout", "filters", "backlog", "transactions",
	})
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		for _, scheme := range []string{"troupe://", "amqp://"} {
			for _, w := range workloads {
				if result := w.Run(b.Context(), Options{URL: scheme + broker.Addresses()[0], Time: 3 * time.Second}); !result.OK {
					b.Fatalf("%s: %s", w.Name, result.Error)
				}
			}
		}
	}
}
