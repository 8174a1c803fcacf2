package troupe_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"testing"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/client"
)

func ExampleBroker_SpawnProducer() {
	b := must(troupe.Start(context.Background(), troupe.Config{Journal: "memory"}))
	defer b.Close()

	done, sent := make(chan struct{}), false
	b.ActorSystem().Root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
		switch m := ctx.Message().(type) {
		case *actor.Started:
			b.SpawnProducer(ctx.Self(), "greetings")
			ctx.Send(b.SpawnConsumer(ctx.Self(), "greetings"), troupe.Credit{Messages: 10})
		case troupe.Credit:
			if !sent {
				sent = true
				ctx.Respond(troupe.Publish{Message: client.Message{Body: []byte("hello")}})
			}
		case troupe.Delivery:
			fmt.Printf("%s from %s\n", m.Body, m.Destination)
			ctx.Respond(troupe.Ack{Tag: m.Tag})
		case troupe.Acked:
			ctx.Stop(ctx.Self())
			close(done)
		}
	}))
	<-done
	// Output: hello from greetings
}

// owner spawns an actor that passes on what the broker tells it.
func owner(b *troupe.Broker) (*actor.PID, <-chan any) {
	inbox := make(chan any, 10_000)
	return b.ActorSystem().Root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
		if ctx.Sender() != nil {
			inbox <- ctx.Message()
		}
	})), inbox
}

func next[T any](inbox <-chan any) T {
	for {
		if m, ok := (<-inbox).(T); ok {
			return m
		}
	}
}

func TestHostActorsStreamUnderCredit(t *testing.T) {
	const count = 3000
	b := start(t, troupe.Config{DataDir: t.TempDir(), MemoryLimit: 128 << 10})
	root := b.ActorSystem().Root
	sent, confirms := 0, make(chan troupe.Confirm, count)
	root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
		switch m := ctx.Message().(type) {
		case *actor.Started:
			b.SpawnProducer(ctx.Self(), "q")
		case troupe.Credit:
			for range min(m.Messages, count-sent) {
				ctx.Respond(troupe.Publish{Token: sent, Message: client.Message{
					Body: []byte(strconv.Itoa(sent)), Properties: map[string]any{"n": int32(sent)},
				}})
				sent++
			}
		case troupe.Confirm:
			confirms <- m
		}
	}))
	pid, inbox := owner(b)
	consumer := b.SpawnConsumer(pid, "q")
	root.Send(consumer, troupe.Credit{Messages: 50})
	for i := range count {
		d := next[troupe.Delivery](inbox)
		if confirm := <-confirms; string(d.Body) != strconv.Itoa(i) || d.Properties["n"] != int32(i) || confirm != (troupe.Confirm{Token: i}) {
			t.Fatalf("message %d: %+v, %+v", i, d, confirm)
		}
		root.Send(consumer, troupe.Ack{Tag: d.Tag})
		root.Send(consumer, troupe.Credit{Messages: 1})
	}
}

func TestHostConsumerTakesOnlyItsCreditAndStopsWithItsOwner(t *testing.T) {
	b := start(t, troupe.Config{Journal: "memory"})
	c := connect(t, b)
	send(t, c, "1")
	send(t, c, "2")
	pid, inbox := owner(b)
	b.ActorSystem().Root.Send(b.SpawnConsumer(pid, "q"), troupe.Credit{Messages: 1})
	next[troupe.Delivery](inbox)
	sub := must(c.Subscribe(t.Context(), "q"))
	if d := must(sub.Receive(t.Context())); string(d.Body) != "2" {
		t.Fatalf("got %q", d.Body)
	}
	b.ActorSystem().Root.Stop(pid)
	if d := must(sub.Receive(t.Context())); string(d.Body) != "1" || !d.Redelivered {
		t.Fatalf("got %+v", d)
	}
}

func TestHostActorsAreToldWhatWentWrong(t *testing.T) {
	b := start(t, troupe.Config{Journal: "memory", MaxMessageSize: 100, Settings: []troupe.Setting{{Match: "q", MaxSize: 10}}})
	pid, inbox := owner(b)
	b.SpawnConsumer(pid, "a..b")
	if err := next[troupe.LinkClosed](inbox).Err; !errors.Is(err, client.ErrInvalidName) {
		t.Errorf("a bad name: %v", err)
	}

	producer := b.SpawnProducer(pid, "q")
	publish := func(sizeBytes int) {
		b.ActorSystem().Root.Send(producer, troupe.Publish{Message: client.Message{Body: make([]byte, sizeBytes)}})
	}
	for _, c := range []struct {
		sizeBytes int
		want      error
	}{{101, client.ErrTooLarge}, {11, client.ErrTooLarge}, {8, nil}} {
		publish(c.sizeBytes)
		if err := next[troupe.Confirm](inbox).Err; !errors.Is(err, c.want) {
			t.Errorf("%d bytes: %v", c.sizeBytes, err)
		}
	}
	for range 1001 {
		publish(8)
	}
	if err := next[troupe.Confirm](inbox).Err; !errors.Is(err, client.ErrLimitExceeded) {
		t.Errorf("past its credit: %v", err)
	}
	b.Close()
	if err := next[troupe.Confirm](inbox).Err; !errors.Is(err, client.ErrShuttingDown) {
		t.Errorf("blocked at Close: %v", err)
	}
	next[troupe.LinkClosed](inbox)
}

func TestHostProducerAnswersEverythingHoweverItEnds(t *testing.T) {
	b := start(t, troupe.Config{DataDir: t.TempDir(), Settings: []troupe.Setting{{Match: "full", MaxMessages: 1}}})
	root := b.ActorSystem().Root
	pid, inbox := owner(b)
	publishTen := func(from *actor.PID, destination string) *actor.PID {
		producer := b.SpawnProducer(from, destination)
		for range 10 {
			root.Send(producer, troupe.Publish{})
		}
		return producer
	}
	root.Send(publishTen(pid, "closed"), troupe.Close{})
	for range 10 {
		if err := next[troupe.Confirm](inbox).Err; err != nil {
			t.Fatal(err)
		}
	}
	if err := next[troupe.LinkClosed](inbox).Err; err != nil {
		t.Fatal(err)
	}

	root.Poison(publishTen(pid, "full"))
	for range 9 {
		next[troupe.Confirm](inbox)
	}
	if err := next[troupe.Confirm](inbox).Err; !errors.Is(err, client.ErrClosed) {
		t.Fatalf("the last was told %v", err)
	}

	publishTen(pid, "q")
	root.Stop(pid)
	sub := must(connect(t, b).Subscribe(t.Context(), "q"))
	for range 10 {
		must(sub.Receive(t.Context()))
	}
}

func TestHostActorsPassBodiesLargerThanMemory(t *testing.T) {
	b := start(t, troupe.Config{DataDir: t.TempDir(), MemoryLimit: 128 << 10})
	root := b.ActorSystem().Root
	pid, inbox := owner(b)
	producer := b.SpawnProducer(pid, "q")
	root.Send(producer, troupe.Publish{Message: client.Message{Properties: map[string]any{"k": make([]byte, 100<<10)}}})
	if err := next[troupe.Confirm](inbox).Err; !errors.Is(err, client.ErrTooLarge) {
		t.Fatalf("properties that memory cannot hold: %v", err)
	}
	var bodies [][]byte
	for _, sizeBytes := range []int{1 << 20, 1, 8 << 10, 8<<10 + 1, 300_000, 0} {
		body := make([]byte, sizeBytes)
		for i := range body {
			body[i] = byte(i % 251)
		}
		bodies = append(bodies, body)
		root.Send(producer, troupe.Publish{Message: client.Message{Body: body}})
	}
	for range bodies {
		if err := next[troupe.Confirm](inbox).Err; err != nil {
			t.Fatal(err)
		}
	}
	root.Send(b.SpawnConsumer(pid, "q"), troupe.Credit{Messages: 10})
	for i, want := range bodies {
		if d := next[troupe.Delivery](inbox); !bytes.Equal(d.Body, want) || d.Tag != uint64(i+1) {
			t.Fatalf("tag %d has %d bytes, which are not the %d of message %d", d.Tag, len(d.Body), len(want), i+1)
		}
	}
}

func TestHostProducerIsToldWhyItIsHeld(t *testing.T) {
	b := start(t, troupe.Config{Journal: "memory", Settings: []troupe.Setting{{Match: "q", MaxMessages: 1}}})
	send(t, connect(t, b), "fills the queue")
	root := b.ActorSystem().Root
	pid, inbox := owner(b)
	producer := b.SpawnProducer(pid, "q")
	root.Send(producer, troupe.Publish{})
	low := actors.Held{Err: fault.New(fault.DiskLow, "1 MiB free")}
	for _, event := range []actors.Held{low, {}, low} {
		root.Send(producer, event)
		if err := next[troupe.Held](inbox).Err; (err == nil) != (event.Err == nil) || err != nil && !errors.Is(err, client.ErrDiskLow) {
			t.Fatalf("%v was passed on as %v", event, err)
		}
	}
	root.Stop(producer)
	if err := next[troupe.Confirm](inbox).Err; !errors.Is(err, client.ErrClosed) || !errors.Is(err, client.ErrDiskLow) {
		t.Fatalf("the waiting message was told %v", err)
	}
}
