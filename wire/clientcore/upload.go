package clientcore

import (
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/internal/frame"
)

// An Upload is a message whose body is given a stretch at a time. It keeps its
// place among its producer's messages, so later ones wait until it ends.
// It takes one call at a time, and cancelling that aborts it.
type Upload struct {
	producer *Producer
	// place stands in the producer's line until the message has gone or failed.
	place   Call
	writing line

	givenBytes, sizeBytes int64
}

// Upload starts a message like m, but with a body of sizeBytes, or of a length
// yet unknown if that is negative. If it cannot be sent, [Upload.Err] says why.
func (p *Producer) Upload(m Message, sizeBytes int64) *Upload {
	u := &Upload{producer: p, sizeBytes: sizeBytes}
	u.writing.hold, u.writing.cancelled = &p.hold, func() { u.Abort(ErrClosed) }
	u.place.Notify = func() {
		if call := u.writing.front; call != nil {
			call.Number = u.place.Number
			call.finish(u.place.Err)
		}
	}
	if m.Body = nil; p.prepare(m, max(sizeBytes, 0), &u.place) {
		u.place.message.upload, u.place.message.streamed = u, true
		p.block(&u.place)
	}
	return u
}

// Err is why the upload has failed, or nil.
func (u *Upload) Err() error { return u.place.Err }

// StretchBytes is the best length for each Write.
func (u *Upload) StretchBytes() int64 {
	if pieceBytes := u.producer.conn.welcome.PieceBytes; pieceBytes > 0 {
		return min(pieceBytes, maxStretchBytes)
	}
	return frame.ChunkBytes
}

const maxStretchBytes = 1 << 20

// Write adds to the body, and ends call when the broker's credit has covered it.
// For a broker that takes no pieces, it gathers the body. data must never change.
func (u *Upload) Write(data []byte, call *Call) { u.add(data, false, call) }

// Finish adds the last of the body, and ends call as [Producer.SendAsync] does.
func (u *Upload) Finish(data []byte, call *Call) { u.add(data, true, call) }

// Abort ends the upload with err, unless it has ended. Nothing is delivered.
func (u *Upload) Abort(err error) { u.place.Cancel(err) }

func (u *Upload) add(data []byte, last bool, call *Call) {
	call.start()
	p, m := u.producer, &u.place.message
	switch {
	case u.place.Err != nil:
		call.finish(u.place.Err)
		return
	case m.upload == nil || u.writing.count > 0:
		panic("clientcore: an Upload was written to after Finish, or during another call")
	}
	u.writing.push(call)
	u.givenBytes += int64(len(data))
	if err := u.check(last); err != nil {
		u.place.finish(err)
		p.advance()
		return
	}
	if len(m.Body) == 0 {
		m.Body = data[:len(data):len(data)]
	} else {
		m.Body = append(m.Body, data...)
	}
	if last {
		m.upload, m.whole = nil, m.Body
	} else if p.pieceBytes(m) == 0 {
		call.finish(nil)
	}
	p.advance()
}

func (u *Upload) check(last bool) *fault.Error {
	if u.sizeBytes >= 0 && (u.givenBytes > u.sizeBytes || last && u.givenBytes < u.sizeBytes) {
		return fault.New(fault.InvalidValue, "%d bytes of a body that was declared to have %d", u.givenBytes, u.sizeBytes)
	}
	return frame.CheckSize(int64(len(u.place.message.Head))+u.givenBytes, u.producer.conn.welcome.MaxMessageBytes)
}
