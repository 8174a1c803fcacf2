package troupe_test

import (
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/wire/client"
)

func TestHostActorsCarryPriorityAndTimes(t *testing.T) {
	b := start(t, troupe.Config{Journal: "memory"})
	root := b.ActorSystem().Root
	pid, inbox := owner(b)
	producer := b.SpawnProducer(pid, "q")
	next[troupe.Credit](inbox)
	root.Send(producer, troupe.Publish{Message: client.Message{Priority: client.PriorityOf(10)}})
	if err := next[troupe.Confirm](inbox).Err; !errors.Is(err, client.ErrInvalidValue) {
		t.Errorf("a priority of 10 gives %v", err)
	}
	want := client.Message{Body: []byte("a"), Priority: client.PriorityOf(0), TTL: time.Hour, Delay: time.Millisecond}
	root.Send(producer, troupe.Publish{Message: want})
	root.Send(b.SpawnConsumer(pid, "q"), troupe.Credit{Messages: 1})
	if got := next[troupe.Delivery](inbox).Message; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestHostActorsFailAndReject(t *testing.T) {
	b := start(t, troupe.Config{Journal: "memory"})
	root := b.ActorSystem().Root
	pid, inbox := owner(b)
	root.Send(b.SpawnProducer(pid, "q"), troupe.Publish{Message: client.Message{CorrelationID: "c"}})
	consumer := b.SpawnConsumer(pid, "q")
	root.Send(consumer, troupe.Credit{Messages: 2})
	root.Send(consumer, troupe.Fail{Tag: next[troupe.Delivery](inbox).Tag})
	again := next[troupe.Delivery](inbox)
	root.Send(consumer, troupe.Reject{Tag: again.Tag})
	root.Send(b.SpawnConsumer(pid, "DLQ"), troupe.Credit{Messages: 1})
	dead := next[troupe.Delivery](inbox)
	if again.Count != 2 || dead.CorrelationID != "c" || dead.DeadLetter == nil || dead.DeadLetter.Reason != client.ReasonRejected {
		t.Errorf("got %+v, and then %+v", again, dead)
	}
}
