package client

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/clientcore"
)

// A TxOption is a setting for [Conn.Begin] and [XA.Start].
type TxOption interface{ transact(*txSettings) }

type (
	txSettings struct{ timeout time.Duration }
	txOption   func(*txSettings)
)

func (o txOption) transact(s *txSettings) { o(s) }

// TxTimeout has the broker roll a transaction back unless it is committed or
// prepared within d. 0 is the broker's default, and a negative one is no limit.
func TxTimeout(d time.Duration) TxOption { return txOption(func(s *txSettings) { s.timeout = d }) }

func txSettingsOf(options []TxOption) (settings txSettings) {
	for _, option := range options {
		option.transact(&settings)
	}
	return settings
}

// work is what a [Tx] and a [Branch] have in common.
type work struct {
	conn *Conn
	core *clientcore.Tx
}

// A Tx is a local transaction: its sends and acks take effect together or not at
// all. A connection may have 1,024 open. A lost connection rolls them back.
type Tx struct{ work }

// Begin starts a transaction, without a round trip, though it waits for a
// reconnection. End each one with
// [Tx.Commit] or [Tx.Rollback].
func (c *Conn) Begin(ctx context.Context, options ...TxOption) (*Tx, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := c.run(ctx, c.core.AwaitStream).free(); err != nil {
		return nil, err
	}
	timeout := txSettingsOf(options).timeout
	c.mu.Lock()
	defer c.mu.Unlock()
	core := c.core.Begin(timeout)
	if err := core.Err(); err != nil {
		return nil, err
	}
	return &Tx{work{c, core}}, nil
}

// Send returns once the message is on its way, when it may be changed or reused.
// No subscriber sees it before the commit. After an error, or if the broker
// refuses the message later, the transaction can only roll back.
func (w *work) Send(ctx context.Context, destination string, message Message) error {
	m, err := w.conn.prepare(ctx, message)
	if err != nil {
		return w.doom(err)
	}
	return w.conn.run(ctx, func(call *clientcore.Call) { w.core.Send(destination, m, call) }).free()
}

// SendFrom is Send for a body that is streamed, as by [Producer.SendFrom].
func (w *work) SendFrom(ctx context.Context, destination string, message Message, body io.Reader, size int64) error {
	p := &Producer{conn: w.conn}
	err := cmp.Or(checkStreamed(message), ctx.Err())
	if err == nil {
		err = p.upload(ctx, body, size, func() (upload *clientcore.Upload) {
			upload, p.core = w.core.Upload(destination, message.forCore(), size)
			return upload
		})
	}
	return w.doom(err)
}

func (w *work) doom(err error) error {
	if err != nil {
		w.conn.locked(func() { w.core.Doom(err) })
	}
	return err
}

// Ack has the commit remove the message from its queue. A rollback counts as
// [Delivery.Fail]. It returns [ErrNotHeld], and changes nothing, if the delivery
// is another connection's or has been acknowledged. If it has gone back with its
// subscription or a lost connection, the transaction can only roll back.
// It discards what has not been read of a streamed body.
func (w *work) Ack(d *Delivery) error {
	if d == nil || d.subscription == nil || d.subscription.conn != w.conn {
		return fault.New(fault.NotHeld, "it did not come from a subscription of the transaction's connection")
	}
	w.conn.mu.Lock()
	defer w.conn.mu.Unlock()
	err := w.core.Ack(d.subscription.core, d.tag)
	if err == nil && d.download != nil {
		d.download.Discard()
	}
	return err
}

// Commit returns nil once the transaction is committed and on disk. Any error
// is either [ErrRolledBack], if it is certain that nothing took effect, or
// [ErrOutcomeUnknown], if ctx ended or the connection was lost when the broker
// may have had the commit. Calling it again gives the outcome, if that has come since.
func (t *Tx) Commit(ctx context.Context) error {
	_ = t.doom(ctx.Err())
	return t.conn.run(ctx, t.core.Commit).free()
}

// Rollback drops what was sent, and gives back what was acknowledged. It does
// nothing after Commit, so it can be deferred. It cannot fail: ctx only bounds
// the wait for the broker, and the error is always nil.
func (t *Tx) Rollback(ctx context.Context) error { return t.conn.run(ctx, t.core.Rollback).free() }
