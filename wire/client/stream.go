package client

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/clientcore"
)

// UnknownSize is the size of a body that ends where its reader does.
const UnknownSize = -1

// SendFrom is [Producer.SendFrom] on a producer of its own, so it holds up no other send.
func (c *Conn) SendFrom(ctx context.Context, destination string, message Message, body io.Reader, size int64) error {
	p, err := c.NewProducer(ctx, destination)
	if err != nil {
		return err
	}
	defer c.locked(func() { p.core.Close(nil) })
	return p.SendFrom(ctx, message, body, size)
}

// SendFrom sends message with the next size bytes of body, or with all of them
// if size is [UnknownSize], and waits for its confirm. message.Body must be empty.
// The body is read only as fast as the broker takes it, and the producer's later
// messages wait.
//
// If body fails, ends early or passes the broker's limit, or ctx ends before all
// is sent, nothing is delivered and the producer carries on. A Read that is
// blocked is not interrupted, but other sends do not wait for it once ctx has ended.
//
// A body that has begun to go in pieces is not resent after a lost connection. The
// error is then [ErrConnectionLost], and also [ErrOutcomeUnknown] if it may have arrived.
func (p *Producer) SendFrom(ctx context.Context, message Message, body io.Reader, size int64) error {
	if err := checkStreamed(message); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return p.explain(err)
	}
	return p.upload(ctx, body, size, func() *clientcore.Upload { return p.core.Upload(message.forCore(), size) })
}

func checkStreamed(message Message) error {
	if len(message.Body) > 0 {
		return fault.New(fault.InvalidValue, "the message has both a Body and a reader; leave Body empty")
	}
	return nil
}

// upload calls start under the lock, and feeds body to what that returns.
func (p *Producer) upload(ctx context.Context, body io.Reader, size int64, start func() *clientcore.Upload) error {
	var upload *clientcore.Upload
	var stretchBytes int64
	var err error
	p.conn.locked(func() {
		upload = start()
		stretchBytes, err = upload.StretchBytes(), upload.Err()
	})
	if err != nil {
		return err
	}
	abort := func(err error) { p.conn.locked(func() { upload.Abort(err) }) }
	defer abort(ErrClosed) // For a reader that fails or panics.
	defer context.AfterFunc(ctx, func() { abort(ctx.Err()) })()

	for left := size; ; {
		data, last, err := readStretch(body, stretchBytes, left)
		if err != nil {
			return fmt.Errorf("cannot read the body: %w", err)
		}
		if ctx.Err() != nil {
			abort(ctx.Err()) // The reader may have ended for that very reason.
		}
		give := upload.Write
		if last {
			give = upload.Finish
		}
		w := p.conn.run(ctx, func(call *clientcore.Call) { give(data, call) })
		receipt := Receipt{p, w.Number}
		if err := w.free(); err != nil {
			return err
		}
		if last {
			return receipt.Wait(ctx)
		}
		if left > 0 {
			left -= int64(len(data))
		}
	}
}

// readStretch reads up to mostBytes of a body that has leftBytes, or if that is negative, an unknown number.
// io.ReadFull would not do: it cannot tell a reader's own io.ErrUnexpectedEOF from a proper end.
func readStretch(body io.Reader, mostBytes, leftBytes int64) (data []byte, last bool, err error) {
	if leftBytes >= 0 {
		mostBytes = min(mostBytes, leftBytes)
	}
	data = make([]byte, 0, mostBytes)
	for len(data) < cap(data) && err == nil {
		var n int
		n, err = body.Read(data[len(data):cap(data)])
		data = data[:len(data)+n]
	}
	whole := int64(len(data)) == leftBytes
	switch {
	case err != io.EOF: // An error that wraps io.EOF is no proper end.
		return data, whole, err
	case whole || leftBytes < 0:
		return data, true, nil
	default:
		return nil, false, io.ErrUnexpectedEOF
	}
}

// Streamed reports whether the body must be read from [Delivery.Reader]. See [StreamBodies].
func (d *Delivery) Streamed() bool { return d.download != nil }

// BodySize is the length of the body, streamed or not.
func (d *Delivery) BodySize() int64 {
	if d.download != nil {
		return d.download.SizeBytes()
	}
	return int64(len(d.Body))
}

// Reader reads the body, streamed or not. ctx bounds each Read.
//
// A streamed body can be read once: another Reader goes on where the last left
// off. Close discards the rest. If the subscription ends before all has come,
// Read returns the reason, and never [io.EOF].
func (d *Delivery) Reader(ctx context.Context) io.ReadCloser {
	if d.download == nil {
		return io.NopCloser(bytes.NewReader(d.Body))
	}
	return &bodyReader{ctx: ctx, conn: d.subscription.conn, download: d.download}
}

type bodyReader struct {
	ctx      context.Context
	conn     *Conn
	download *clientcore.Download
}

func (r *bodyReader) Read(into []byte) (n int, err error) {
	// So that a large buffer does not keep the connection's lock for long.
	into = into[:min(len(into), clientcore.CopiedBodyBytes)]
	for err = r.ctx.Err(); err == nil; err = r.conn.run(r.ctx, r.download.Await).free() {
		if r.conn.locked(func() { n, err = r.download.Read(into) }); n > 0 || err != nil || len(into) == 0 {
			break
		}
	}
	return n, err
}

func (r *bodyReader) Close() error {
	r.conn.locked(r.download.Discard)
	return nil
}
