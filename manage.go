package troupe

import (
	"context"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/client"
)

// ErrInUse means that a queue has producers or consumers. Test for it with errors.Is.
var ErrInUse error = fault.InUse

// PurgeQueue removes every message of a queue or durable subscription that no
// consumer holds, and returns how many once that is on disk. An unknown name is
// [client.ErrNotFound]. If ctx ends meanwhile, the purge may still happen.
func (b *Broker) PurgeQueue(ctx context.Context, name string) (removed int64, err error) {
	return b.manage(ctx, b.assembly.Actors.Purge, name)
}

// DeleteQueue removes a queue or durable subscription with its messages, and
// returns once that is on disk. One with producers or consumers is [ErrInUse],
// and an unknown name is [client.ErrNotFound]. If ctx ends meanwhile, the queue
// may still be deleted.
func (b *Broker) DeleteQueue(ctx context.Context, name string) error {
	_, err := b.manage(ctx, b.assembly.Actors.DeleteQueue, name)
	return err
}

func (b *Broker) manage(ctx context.Context, ask func(string, supervision.Recipient), name string) (int64, error) {
	done, err := await[actors.Done](ctx, b, func(replyTo supervision.Recipient) { ask(name, replyTo) })
	if done.Err != nil {
		return 0, done.Err
	}
	return done.Messages, err
}

// await asks the actors for something that they answer with one T.
func await[T any](ctx context.Context, b *Broker, ask func(replyTo supervision.Recipient)) (none T, err error) {
	if err := ctx.Err(); err != nil {
		return none, err
	}
	if b.isClosing() {
		return none, client.ErrShuttingDown
	}
	answers := make(chan T, 1)
	ask(supervision.RecipientFunc(func(message any) { answers <- message.(T) }))
	select {
	case answer := <-answers:
		return answer, nil
	case <-ctx.Done():
		return none, ctx.Err()
	case <-b.done:
		return none, client.ErrShuttingDown
	}
}
