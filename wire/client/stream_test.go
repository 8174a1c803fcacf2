package client_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/wire/client"
)

const longBytes = 3*client.StreamedBodyBytes + 17

// noise is the same bytes for the same size.
func noise(sizeBytes int64) io.Reader {
	return io.LimitReader(rand.NewChaCha8([32]byte{byte(sizeBytes)}), sizeBytes)
}

func noiseBytes(sizeBytes int64) []byte {
	data, _ := io.ReadAll(noise(sizeBytes))
	return data
}

// eachJournal runs test on a broker that holds bodies whole, and on one that has less memory than a long body.
func eachJournal(t *testing.T, test func(*rig)) {
	const limit = 4 << 20
	t.Run("memory", func(t *testing.T) { test(newRig(t, troupe.Config{MaxMessageSize: limit})) })
	t.Run("disk", func(t *testing.T) {
		test(newRig(t, troupe.Config{DataDir: t.TempDir(), MaxMessageSize: limit, MemoryLimit: 1 << 20, Listen: onTCP}))
	})
}

func (r *rig) sendLong(destination string) {
	r.Helper()
	r.must(r.conn.SendFrom(r.ctx, destination, client.Message{}, noise(longBytes), longBytes))
}

func (r *rig) next(s *client.Subscription) *client.Delivery {
	r.Helper()
	d, err := s.Receive(r.ctx)
	r.must(err)
	return d
}

func (r *rig) reads(d *client.Delivery, sizeBytes int64) {
	r.Helper()
	got, err := io.ReadAll(d.Reader(r.ctx))
	if r.must(err); d.BodySize() != sizeBytes || !bytes.Equal(got, noiseBytes(sizeBytes)) {
		r.Fatalf("read %d bytes of %d, which are not the %d that were sent", len(got), d.BodySize(), sizeBytes)
	}
}

func TestBodiesOfEverySizeArriveInOrderHoweverTheyTravel(t *testing.T) {
	eachJournal(t, func(r *rig) {
		p, whole, streamed := r.producer("topic://t"), r.subscribe("t::whole", client.AutoAck()), r.subscribe("t::streamed", client.AutoAck(), client.StreamBodies())
		for _, size := range []int64{0, 1, 64 << 10, 64<<10 + 1, 128 << 10, client.StreamedBodyBytes, client.StreamedBodyBytes + 1, longBytes} {
			message := func(n int64) client.Message {
				return client.Message{Properties: map[string]any{"n": n, "pad": make([]byte, 70_000)}}
			}
			first := message(0)
			first.Body = noiseBytes(size)
			_, err := p.SendAsync(r.ctx, first)
			r.must(err)
			r.must(p.SendFrom(r.ctx, message(1), noise(size), size))
			r.must(p.SendFrom(r.ctx, message(2), iotest.DataErrReader(noise(size)), client.UnknownSize))
			for _, s := range []*client.Subscription{whole, streamed} {
				for n := range int64(3) {
					d := r.next(s)
					if r.reads(d, size); d.Properties["n"] != n || d.Streamed() != (s == streamed && size > client.StreamedBodyBytes) {
						r.Fatalf("%d bytes: message %v came as number %d, and streamed is %v", size, d.Properties["n"], n, d.Streamed())
					}
				}
			}
		}
		r.must(streamed.Close(r.ctx))
		r.drain("t::streamed")
	})
}

func TestAFailedStreamDeliversNothing(t *testing.T) {
	eachJournal(t, func(r *rig) {
		p := r.producer("q")
		send := func(body io.Reader, size int64) error { return p.SendFrom(r.ctx, client.Message{}, body, size) }
		for _, cause := range []error{errors.New("planted"), io.ErrUnexpectedEOF} {
			r.fails(send(io.MultiReader(noise(longBytes), iotest.ErrReader(cause)), client.UnknownSize), cause)
		}
		r.fails(send(noise(longBytes), longBytes+1), io.ErrUnexpectedEOF)
		r.fails(send(noise(1<<40), client.UnknownSize), client.ErrTooLarge)
		r.fails(send(iotest.ErrReader(errors.New("it was read")), 1<<40), client.ErrTooLarge)
		r.fails(p.SendFrom(r.ctx, text("both"), noise(1), 1), client.ErrInvalidValue)
		r.must(p.Send(r.ctx, text("after")))
		r.drain("q", "after")
	})
}

func TestAStalledSourceHoldsUpOnlyItsProducerUntilItsContextEnds(t *testing.T) {
	eachJournal(t, func(r *rig) {
		p := r.producer("q")
		ctx, cancel := context.WithCancel(r.ctx)
		source, feed := io.Pipe()
		sent := make(chan error)
		go func() { sent <- p.SendFrom(ctx, client.Message{}, source, client.UnknownSize) }()
		_, err := io.Copy(feed, noise(longBytes))
		r.must(err)

		r.send("q", "other")
		r.fails(p.Send(r.briefly(), text("behind")), context.DeadlineExceeded)
		cancel()
		r.must(p.Send(r.ctx, text("after")))
		r.must(feed.Close())
		r.fails(<-sent, context.Canceled)
		r.drain("q", "other", "after")
	})
}

func TestAnUnreadBodyHoldsUpOnlyItsSubscription(t *testing.T) {
	eachJournal(t, func(r *rig) {
		r.send("q", "before")
		r.sendLong("q")
		r.send("q", "after")
		s := r.subscribe("q", client.StreamBodies())
		before, long := r.receive(s, "before"), r.next(s)
		r.must(before.Ack(r.ctx))
		r.sendLong("other")
		r.reads(r.next(r.subscribe("other")), longBytes)
		_, err := s.Receive(r.briefly())
		r.fails(err, context.DeadlineExceeded)
		r.reads(long, longBytes)
		r.receive(s, "after")
	})
}

func TestGivingUpABody(t *testing.T) {
	eachJournal(t, func(r *rig) {
		failsToRead := func(d *client.Delivery, want error) {
			_, err := io.ReadAll(d.Reader(r.ctx))
			r.fails(err, want)
		}
		r.sendLong("q")
		r.send("q", "after")

		s := r.subscribe("q", client.StreamBodies(), client.AutoAck(), client.Prefetch(0, 0))
		d := r.next(s)
		r.must(s.Close(r.ctx))
		failsToRead(d, client.ErrClosed)

		s = r.subscribe("q", client.StreamBodies())
		if d = r.next(s); !d.Redelivered {
			r.Error("a body that was begun is not marked")
		}
		r.must(d.Reader(r.ctx).Close())
		failsToRead(d, client.ErrDiscarded)
		r.receive(s, "after")
		r.must(s.Close(r.ctx))

		s = r.subscribe("q", client.StreamBodies(), client.Browse())
		shown := 0
		for _, err := range s.All(r.ctx) {
			r.must(err)
			shown++
		}
		if shown != 2 {
			r.Errorf("browsed %d messages", shown)
		}

		s = r.subscribe("q", client.StreamBodies(), client.UnconfirmedAcks())
		d = r.next(s)
		r.must(d.Ack(r.ctx))
		failsToRead(d, client.ErrDiscarded)
		r.must(s.Close(r.ctx))
		r.drain("q", "after*")
	})
}
