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
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	if b.isClosing() {
		return 0, client.ErrShuttingDown
	}
	answer := make(chan actors.Done, 1)
	ask(name, supervision.RecipientFunc(func(message any) { answer <- message.(actors.Done) }))
	select {
	case done := <-answer:
		if done.Err != nil {
			return 0, done.Err
		}
		return done.Messages, nil
	case <-ctx.Done():
		return 0, ctx.Err()
	case <-b.done:
		return 0, client.ErrShuttingDown
	}
}
