package troupe

import (
	"context"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/ops"
	"github.com/troupemq/troupe/wire/client"
)

// PurgeQueue removes every message of a queue or durable subscription that no
// consumer holds, and returns how many once that is on disk. An unknown name is
// [client.ErrNotFound]. If ctx ends meanwhile, the purge may still happen.
func (b *Broker) PurgeQueue(ctx context.Context, name string) (removed int64, err error) {
	removal, err := b.Admin().PurgeQueue(ctx, name)
	return removal.Removed, err
}

// DeleteQueue removes a queue or durable subscription with its messages, and
// returns once that is on disk. One with producers or consumers is [client.ErrInUse],
// and an unknown name is [client.ErrNotFound]. If ctx ends meanwhile, the queue
// may still be deleted.
func (b *Broker) DeleteQueue(ctx context.Context, name string) error {
	_, err := b.Admin().DeleteQueue(ctx, name)
	return err
}

// Transactions lists the XA branches that are prepared or have a heuristic outcome.
func (b *Broker) Transactions(ctx context.Context) ([]client.InDoubt, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	t, refusal := b.tenure()
	if refusal != nil {
		return nil, refusal
	}
	branches, err := t.manager.Transact(ctx, actors.XARecover, actors.Xid{})
	var list []client.InDoubt
	for _, branch := range branches {
		one := client.InDoubt{Xid: client.Xid(branch.Xid), Prepared: time.UnixMilli(branch.PreparedMillis).UTC()}
		if branch.Heuristic != 0 {
			one.Heuristic = branch.Heuristic
		}
		list = append(list, one)
	}
	return list, err
}

// CommitTransaction commits a prepared branch in its transaction manager's
// stead, and returns once that is on disk. The branch stays listed, and the
// manager is told [client.ErrHeuristicCommit], until it is forgotten.
//
// An unknown Xid is [client.ErrUnknownTransaction], and a branch that is not yet
// prepared is [client.ErrWrongState]. If ctx ends meanwhile, it may still be committed.
func (b *Broker) CommitTransaction(ctx context.Context, xid client.Xid) error {
	_, err := b.Admin().CommitTransaction(ctx, admin.Xid{Xid: xid.String()})
	return err
}

// RollbackTransaction is like [Broker.CommitTransaction], but rolls the branch
// back. The manager is told [client.ErrHeuristicRollback].
func (b *Broker) RollbackTransaction(ctx context.Context, xid client.Xid) error {
	_, err := b.Admin().RollbackTransaction(ctx, admin.Xid{Xid: xid.String()})
	return err
}

// ForgetTransaction drops the record of a heuristic outcome. A branch that has
// none is [client.ErrWrongState].
func (b *Broker) ForgetTransaction(ctx context.Context, xid client.Xid) error {
	_, err := b.Admin().ForgetTransaction(ctx, admin.Xid{Xid: xid.String()})
	return err
}

// ParseXid reads what [client.Xid.String], the management API and `troupe tx`
// write. Anything else is [client.ErrInvalidValue].
func ParseXid(text string) (client.Xid, error) {
	xid, err := ops.ParseXid(text)
	return client.Xid(xid), err
}
