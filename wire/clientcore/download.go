package clientcore

import (
	"bytes"
	"io"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/internal/frame"
)

// A Download is the body of a delivery, which comes only as fast as it is read.
// Its subscription's later deliveries wait until it is read or discarded.
// If it came from a Receive, that is also when an automatic ack is made.
type Download struct {
	subscription *Subscription
	tag          uint64

	// headLeftBytes has yet to come before the body does.
	headBytes, headLeftBytes int64
	// Invariant: readBytes <= arrivedBytes <= limitBytes <= sizeBytes.
	readBytes, arrivedBytes, limitBytes, sizeBytes int64
	chunks                                         supervision.FIFO[[]byte]
	readers                                        line
	// err is what Read returns from now on. No chunk is kept once it is set.
	err error

	autoAck bool
	// settled says that a settlement waits for the last chunk, as the protocol demands.
	settled bool
}

// SizeBytes is the length of the whole body.
func (d *Download) SizeBytes() int64 { return d.sizeBytes }

// Read is that of [io.Reader], but returns 0 and nil if nothing has come yet.
func (d *Download) Read(into []byte) (n int, err error) {
	if d.err != nil {
		return 0, d.err
	}
	for n < len(into) && d.chunks.Len() > 0 {
		chunk := d.chunks.At(0)
		copied := copy(into[n:], *chunk)
		if n, *chunk = n+copied, (*chunk)[copied:]; len(*chunk) == 0 {
			d.chunks.Pop()
		}
	}
	d.readBytes += int64(n)
	window := d.subscription.config.BodyWindowBytes
	if d.readBytes == d.sizeBytes {
		d.end(io.EOF)
	} else if d.limitBytes-d.readBytes <= window/2 {
		d.allow(d.readBytes + min(window, d.sizeBytes-d.readBytes))
	}
	return n, nil
}

// Await ends call when Read has bytes or an error to return.
func (d *Download) Await(call *Call) {
	if call.start(); d.err != nil || d.chunks.Len() > 0 {
		call.finish(nil)
	} else {
		d.readers.push(call)
	}
}

// Discard gives up what has not been read. It still travels, since the broker cannot skip it.
func (d *Download) Discard() {
	if d.err == nil {
		d.allow(d.sizeBytes)
		d.end(ErrDiscarded)
	}
}

func (d *Download) allow(limitBytes int64) {
	if s := d.subscription; limitBytes > d.limitBytes {
		d.limitBytes = limitBytes
		s.conn.control = s.conn.writer.More(s.conn.control, frame.More{Link: s.id, Tag: d.tag - s.lostTag, LimitBytes: limitBytes})
		s.conn.wake()
	}
}

// end is for a body that the application is done with.
func (d *Download) end(err error) {
	if d.fail(err); d.autoAck {
		d.subscription.autoAck(d.tag, new(Call))
	}
}

func (d *Download) fail(err error) {
	if d.err == nil {
		d.err, d.chunks = err, supervision.FIFO[[]byte]{}
		d.readers.finishAll(nil)
	}
}

func (s *Subscription) beginDownload(o frame.Opening) *fault.Error {
	s.download = &Download{
		subscription: s, tag: s.arriving.Tag, headBytes: o.HeadBytes, headLeftBytes: o.HeadBytes,
		sizeBytes: o.BodyBytes, limitBytes: s.config.BodyWindowBytes,
	}
	s.assembly = frame.Assemble(frame.Opening{HeadBytes: o.HeadBytes}, o.HeadBytes)
	if err := s.advance(); err != nil || len(o.Data) == 0 {
		return err
	}
	return s.download.add(o.Data)
}

// add takes the next bytes of the head and the body.
func (d *Download) add(data []byte) *fault.Error {
	s := d.subscription
	if allowed := d.limitBytes - d.arrivedBytes; len(data) == 0 || int64(len(data))-d.headLeftBytes > allowed {
		return fault.New(fault.Protocol, "%d bytes when the window has room for %d of a body", len(data), allowed)
	}
	if n := min(int64(len(data)), d.headLeftBytes); n > 0 {
		d.headLeftBytes -= n
		if err := s.assembly.Add(data[:n]); err != nil {
			return err
		}
		if err := s.advance(); err != nil {
			return err
		}
		data = data[n:]
	}
	if len(data) > 0 && d.err == nil {
		d.chunks.Push(bytes.Clone(data))
		d.readers.finishAll(nil)
	}
	if d.arrivedBytes += int64(len(data)); d.arrivedBytes < d.sizeBytes {
		return nil
	}
	s.download = nil
	s.takenBytes += d.headBytes + d.sizeBytes
	if s.report(); s.err != nil {
		s.finishClosing()
	}
	return nil
}

// drainThrough is told of each settlement, and discards the arriving body if it is covered.
func (s *Subscription) drainThrough(tag uint64) {
	if d := s.download; d != nil && d.tag <= tag {
		d.settled, d.autoAck = true, false
		d.Discard()
	}
}

// draining holds back settlements, and the credit and close that must keep their order with them.
func (s *Subscription) draining() bool { return s.download != nil && s.download.settled }

func (s *Subscription) dropDownload(err error) {
	if d := s.download; d != nil {
		s.download = nil
		d.fail(err)
	}
}
