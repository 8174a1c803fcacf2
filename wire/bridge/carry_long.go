package bridge

import (
	"bytes"
	"cmp"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
)

// A longMessage is one whose body the source gives in pieces, or the sink takes in pieces.
// One that is refused is still read to its end, since only then can it be settled.
type longMessage struct {
	// Invariant: passedBytes <= arrivedBytes <= bodyBytes.
	bodyBytes, arrivedBytes, passedBytes int64
	pieces                               supervision.FIFO[[]byte]
	fetching                             bool

	checkBody bodyCheck
	err       *fault.Error
	// needsPreview says that the sink has yet to be shown the head, by which it checks the pieces.
	needsPreview bool
	// whole gathers the body for a sink that takes no pieces.
	whole []byte
}

func (p *nativePump) beginLong(m *actors.Message) *longMessage {
	l := &longMessage{bodyBytes: int64(len(m.Body)) + m.LongBytes, arrivedBytes: int64(len(m.Body))}
	if len(m.Body) > 0 {
		l.pieces.Push(m.Body)
	}
	atOnceBytes := m.SizeBytes()
	if p.sinkLimits.pieceBytes > 0 {
		atOnceBytes, l.needsPreview = int64(len(m.Head)), !p.bridge.Pull && m.Format != actors.FormatNative
	}
	if l.err = p.sinkLimits.check(m.SizeBytes(), atOnceBytes); l.err == nil {
		l.checkBody, l.err = p.checkHead(&actors.Message{Head: m.Head, Format: m.Format, LongBytes: l.bodyBytes})
	}
	return l
}

func (p *nativePump) onPiece(data []byte) {
	if l := p.long; l != nil {
		l.fetching, l.arrivedBytes = false, l.arrivedBytes+int64(len(data))
		l.pieces.Push(data)
	}
}

// carryLong reports whether it is done with m.
func (p *nativePump) carryLong(b *batch, m *actors.Message) bool {
	if p.long == nil {
		p.long = p.beginLong(m)
	}
	l := p.long
	if l.needsPreview && l.err == nil {
		if !p.covers(int64(len(m.Head)) + actors.OverheadBytes) {
			return false
		}
		l.needsPreview = false
		p.pay(b, &actors.Message{Piece: true, Head: m.Head, Format: m.Format, LongBytes: l.bodyBytes}, 0)
	}
	for l.pieces.Len() > 0 {
		if !p.passPiece(b, l) {
			break
		}
	}
	if !l.fetching && l.arrivedBytes < l.bodyBytes && l.pieces.Len() < actors.MaxFetches {
		l.fetching = true
		p.source.commands = append(p.source.commands, actors.Fetch{Link: p.source.link})
	}
	if l.passedBytes < l.bodyBytes || l.err == nil && !p.covers(int64(len(m.Head)+len(l.whole))+actors.OverheadBytes) {
		return false
	}
	if p.long = nil; l.err == nil && l.whole != nil { // A whole body is checked more closely.
		checkBody, err := p.checkHead(&actors.Message{Head: m.Head, Body: l.whole, Format: m.Format})
		l.err = cmp.Or(err, checkBody.on(l.whole, true))
	}
	if l.err == nil {
		// The head may share its memory with all of the body.
		last := &actors.Message{
			Head: bytes.Clone(m.Head), LongBytes: l.bodyBytes, Format: m.Format, Durable: m.Durable, Urgency: m.Urgency, Rules: m.Rules, TimeMillis: m.TimeMillis,
		}
		last.KeepPast(m)
		p.send(b, last, l.whole)
		return true
	}
	if p.publish(); p.sinkLimits.pieceBytes > 0 {
		p.sink.commands = append(p.sink.commands, actors.Abort{Link: p.sink.link})
	}
	p.reject(p.takenTag+1, l.err)
	return true
}

// passPiece takes as much of the first piece as the sink does at once, if there is credit for that.
func (p *nativePump) passPiece(b *batch, l *longMessage) bool {
	rest := l.pieces.At(0)
	data, inPieces := *rest, p.sinkLimits.pieceBytes > 0
	if inPieces {
		data = data[:min(int64(len(data)), p.sinkLimits.pieceBytes)]
	}
	if l.err == nil && inPieces && !p.covers(int64(len(data))+actors.OverheadBytes) {
		return false
	}
	if *rest = (*rest)[len(data):]; len(*rest) == 0 {
		l.pieces.Pop()
	}
	if l.passedBytes += int64(len(data)); l.err == nil {
		l.err = l.checkBody.on(data, l.passedBytes == l.bodyBytes)
	}
	switch {
	case l.err != nil:
	case inPieces:
		piece := &actors.Message{Piece: true, Body: data}
		p.pay(b, piece, piece.CostBytes())
	default:
		l.whole = append(l.whole, data...)
	}
	return true
}
