package troupe

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/journal/group"
	"github.com/troupemq/troupe/journal/group/seat"
	"github.com/troupemq/troupe/wire/transport/links"
)

// handOverGrace lets the answer reach an operator who has asked for a hand-over by message.
const handOverGrace = 50 * time.Millisecond

// openReplica binds the listeners before it opens the node, which tells the others of them.
func (b *Broker) openReplica() (live func() error, err error) {
	c := b.config
	network, err := links.New(links.Config{Cert: c.TLSCert, Key: c.TLSKey, CA: c.ReplicaCA, Secret: c.ClusterSecret, Logger: c.Logger})
	if err != nil {
		return nil, err
	}
	disk, err := b.openStore(false)
	if err != nil {
		network.Close()
		return nil, err
	}
	release := func(cause error) error {
		network.Close()
		return errors.Join(cause, disk.Close())
	}
	if err = b.serveHTTP(); err == nil {
		err = b.serveClients()
	}
	if err != nil {
		return nil, release(err)
	}

	var failure error
	steps := seat.NewSteps()
	replica, err := RunReplica(c, ReplicaWorld{
		World: World{Env: b.env, Disk: disk}, Network: network, Advertise: b.advertisement(), Changed: b.noteGroup,
		Host: seat.Host{Later: steps.Add, Serve: b.lead, Ended: func(cause error) {
			failure = cause
			steps.End()
		}},
	})
	if err != nil {
		return nil, release(err)
	}
	b.replica.Store(replica)
	c.Logger.Info("joining the group", "version", Version(), "node", c.Node, "members", len(c.Replicas), "data", c.DataDir, "tls", c.TLSCert != "")
	if len(c.Replicas) < 3 {
		c.Logger.Warn("a group of fewer than three stops when it loses any member")
	}
	return func() error {
		defer context.AfterFunc(b.closing, replica.Stop)()
		steps.Run()
		return release(failure)
	}, nil
}

// lead is a [seat.Host.Serve].
func (b *Broker) lead(disk journal.Disk, stopped func(cause error)) (stop func(), err error) {
	t, err := b.beginTenure(disk)
	if b.isClosing() && errors.Is(err, context.Canceled) {
		stopped(nil)
		return func() {}, nil
	} else if err != nil {
		return nil, err
	}
	t.logReady(t.began)
	go func() {
		<-t.stopping.Done()
		cause := t.end()
		if !b.isClosing() {
			b.config.Logger.Info("no longer active", "node", b.config.Node)
		}
		stopped(cause)
	}()
	return t.beginStop, nil
}

func (b *Broker) noteGroup(group.Status) {
	if t := b.serving(); t != nil {
		t.tellOfRole()
	}
}

// Add implements [ops.Replicas].
func (r role) Add(ctx context.Context, peer group.Peer) error {
	if err := r.config.checkSecretFor(peer.Address); err != nil {
		return fmt.Errorf("%w: %w", group.ErrBadChange, err)
	}
	return r.change(ctx, func(node *group.Node, done func(error)) { node.Add(peer, done) })
}

// Remove implements [ops.Replicas].
func (r role) Remove(ctx context.Context, name string) error {
	return r.change(ctx, func(node *group.Node, done func(error)) { node.Remove(name, done) })
}

// HandOver implements [ops.Replicas].
func (r role) HandOver(name string) (successor string, err error) {
	return r.replica.Load().HandOver(name, handOverGrace)
}

func (r role) change(ctx context.Context, ask func(node *group.Node, done func(error))) error {
	t, refusal := r.tenure()
	if refusal != nil {
		return refusal
	}
	answer := make(chan error, 1)
	ask(r.replica.Load().Node(), func(err error) { answer <- err })
	select {
	case err := <-answer:
		return err
	case <-t.stopping.Done():
		return fmt.Errorf("%w, so the change may or may not have been made", journal.ErrFenced)
	case <-ctx.Done():
		return ctx.Err()
	}
}
