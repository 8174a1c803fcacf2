package troupe_test

import (
	"context"
	"errors"
	"testing"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/wire/client"
)

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestPurgeSparesWhatAConsumerHolds(t *testing.T) {
	b := start(t, troupe.Config{DataDir: t.TempDir()})
	c := connect(t, b)
	for _, body := range []string{"held", "purged", "purged"} {
		send(t, c, body)
	}
	sub := must(c.Subscribe(t.Context(), "q", client.Prefetch(0, 0)))
	must(sub.Receive(t.Context()))
	if removed, err := b.PurgeQueue(t.Context(), "q"); removed != 2 || err != nil {
		t.Fatalf("removed %d: %v", removed, err)
	}
	wantError(t, sub.Close(t.Context()), nil)
	send(t, c, "later")
	sub = must(c.Subscribe(t.Context(), "q"))
	for _, want := range []string{"held", "later"} {
		if d := must(sub.Receive(t.Context())); string(d.Body) != want {
			t.Errorf("got %q, want %q", d.Body, want)
		}
	}
}

func TestDeleteRefusesAQueueInUse(t *testing.T) {
	b := start(t, troupe.Config{DataDir: t.TempDir()})
	producer := must(connect(t, b).NewProducer(t.Context(), "q"))
	wantError(t, producer.Send(t.Context(), client.Message{}), nil)
	wantError(t, b.DeleteQueue(t.Context(), "q"), client.ErrInUse)
	wantError(t, producer.Close(t.Context()), nil)
	wantError(t, b.DeleteQueue(t.Context(), "q"), nil)
	wantError(t, b.DeleteQueue(t.Context(), "q"), client.ErrNotFound)
	_, err := b.PurgeQueue(t.Context(), "q")
	wantError(t, err, client.ErrNotFound)
}

func TestNothingIsRemovedTooLate(t *testing.T) {
	config := troupe.Config{DataDir: t.TempDir()}
	b := start(t, config)
	send(t, connect(t, b), "kept")
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := b.PurgeQueue(ended, "q")
	wantError(t, err, context.Canceled)
	wantError(t, b.Close(), nil)
	wantError(t, b.DeleteQueue(t.Context(), "q"), client.ErrShuttingDown)

	c := connect(t, start(t, config))
	send(t, c, "later")
	if d := first(t, c); string(d.Body) != "kept" {
		t.Errorf("got %q", d.Body)
	}
}
