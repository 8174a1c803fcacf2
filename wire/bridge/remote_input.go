package bridge

import (
	"bytes"
	"cmp"
	"errors"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/internal/frame"
	"github.com/troupemq/troupe/wire/native"
)

// remoteInput is the part of a remote that reads. It trusts the peer with no memory beyond its credit.
type remoteInput struct {
	preambleBytes int // that have come
	welcomed      bool
	splitter      frame.Splitter
	reader        frame.Reader
	deliver       frame.Deliver
	branches      []actors.Branch // of an answer that has more to come
	inflow        inflow
}

// An inflow is the consumer of a remote.
type inflow struct {
	link uint64
	// allowed has the most of each that the peer has been given.
	allowed       actors.Credit
	tag           uint64
	receivedBytes int64
	whole         []actors.Delivery // up to the last that is not arriving; not yet posted
	firstTag      uint64

	// arriving is gathered in assembly, all of it or only its head.
	arriving *actors.Message
	assembly frame.Assembly
	// Of a long body. Invariant: passedBytes <= arrivedBytes <= limitBytes.
	longBytes, arrivedBytes, passedBytes, limitBytes int64
	missingHeadBytes                                 int64
	pieces                                           supervision.FIFO[actors.Piece]
	fetches                                          int
}

func (in *inflow) allow(c actors.Credit) {
	in.allowed = actors.Credit{
		LimitMessages: max(in.allowed.LimitMessages, c.LimitMessages), LimitBytes: max(in.allowed.LimitBytes, c.LimitBytes), TakenBytes: c.TakenBytes,
	}
}

var errNotTroupe = errors.New("the other side does not speak Troupe's protocol; check the port, and whether it wants TLS or AMQP")

func (r *remote) Input(data []byte) {
	r.silent = 0
	for ; r.preambleBytes < len(frame.Preamble) && len(data) > 0; r.preambleBytes, data = r.preambleBytes+1, data[1:] {
		if data[0] != frame.Preamble[r.preambleBytes] {
			r.fail(errNotTroupe)
		}
	}
	for r.err == nil {
		f, rest, err := r.splitter.Next(data)
		if data = rest; f != nil {
			err = r.read(f)
		}
		if err != nil {
			r.fail(err)
		}
		if f == nil {
			break
		}
	}
	r.postDeliveries()
}

func (r *remote) post(event any, err *fault.Error) *fault.Error {
	if err == nil {
		r.postDeliveries()
		r.pump.Post(event)
	}
	return err
}

func (r *remote) postDeliveries() {
	if in := &r.inflow; len(in.whole) > 0 {
		r.pump.Post(actors.Deliveries{Link: actors.LinkID(in.link), FirstTag: in.firstTag, Items: in.whole})
		in.whole = nil
	}
}

func (r *remote) read(data []byte) *fault.Error {
	kind, err := r.reader.Begin(data)
	if err != nil {
		return err
	}
	if kind != frame.TypeClose && r.welcomed == (kind == frame.TypeWelcome) {
		return fault.New(fault.Protocol, "the other broker sent %v out of turn", kind)
	}
	switch kind {
	case frame.TypeDeliver:
		return r.readDeliver()
	case frame.TypeChunk:
		return r.readChunk()
	case frame.TypeWelcome:
		return r.readWelcome()
	case frame.TypeAnswer:
		return r.readAnswer()
	case frame.TypeHeartbeat:
		list, err := r.reader.Heartbeat()
		return r.postMembers(list, err)
	case frame.TypeClose:
		f, err := r.reader.Close()
		return cmp.Or(r.postMembers(f.Members, err), f.Err, fault.New(fault.Closed, "the other broker gave no reason"))
	case frame.TypeConfirmed:
		f, err := r.reader.Confirmed()
		return r.post(actors.Confirmed{Link: actors.LinkID(f.Link), Through: f.Through, GrantedBytes: f.GrantedBytes}, err)
	case frame.TypeRefused:
		f, err := r.reader.Refused()
		return r.post(actors.Refused{Link: actors.LinkID(f.Link), Number: f.Number, Err: cmp.Or(f.Err, &fault.Error{Code: fault.Internal})}, err)
	case frame.TypeRecall:
		f, err := r.reader.Recall()
		return r.post(actors.Recall{Link: actors.LinkID(f.Link)}, err)
	case frame.TypeHeld:
		f, err := r.reader.Held()
		return r.post(actors.Held{Link: actors.LinkID(f.Link), Err: f.Err}, err)
	case frame.TypeAppetite:
		f, err := r.reader.Appetite()
		return r.post(actors.Appetite{Link: actors.LinkID(f.Link), LimitMessages: f.LimitMessages, Refilter: f.Refilter, Filters: f.Filters}, err)
	case frame.TypeLinkOpened:
		f, err := r.reader.LinkOpened()
		return r.post(actors.LinkOpened{Link: actors.LinkID(f.Link)}, err)
	case frame.TypeLinkClosed:
		f, err := r.reader.LinkClosed()
		return r.post(actors.LinkClosed{Link: actors.LinkID(f.Link), Err: f.Err}, err)
	case frame.TypeSessionClosed:
		f, err := r.reader.SessionClosed()
		return r.post(actors.SessionClosed{Session: f.Session, Err: f.Err}, err)
	}
	return fault.New(fault.Protocol, "the other broker sent %v, which a bridge has not asked for", kind)
}

func (r *remote) postMembers(list []frame.Member, err *fault.Error) *fault.Error {
	if len(list) == 0 {
		return err
	}
	return r.post(members(list), err)
}

func (r *remote) readWelcome() *fault.Error {
	f, err := r.reader.Welcome()
	if err != nil {
		return err
	}
	millis := min(f.HeartbeatMillis, cmp.Or(f.PulseMillis, f.HeartbeatMillis), time.Hour.Milliseconds())
	r.welcomed, r.tick = true, max(time.Duration(millis)*time.Millisecond/2, leastTick)
	if r.timer.Stop() {
		r.awaitTick()
	}
	return r.post(welcomed(f), r.postMembers(f.Members, nil))
}

func (r *remote) readAnswer() *fault.Error {
	f, err := r.reader.Answer()
	for _, b := range f.Branches {
		r.branches = append(r.branches, actors.Branch{Xid: actors.Xid(b.Xid), Heuristic: b.Heuristic})
	}
	if len(r.branches) > actors.MaxTransactions {
		return fault.New(fault.Protocol, "the other broker lists more transactions than it can have")
	}
	if f.More {
		return err
	}
	answer := actors.Answer{Session: f.Session, Request: f.Request, Err: f.Err, ReadOnly: f.ReadOnly, Identity: f.Identity}
	if len(f.Branches) > 0 {
		answer.Branches, r.branches = r.branches, nil
	}
	return r.post(answer, err)
}

func (r *remote) readDeliver() *fault.Error {
	f, in := &r.deliver, &r.inflow
	opening, err := r.reader.Deliver(f)
	switch {
	case err != nil || f.Link != in.link || in.link == 0:
		return err
	case f.Tag != in.tag+1 || in.arriving != nil || in.arrivedBytes < in.longBytes:
		return fault.New(fault.Protocol, "the other broker delivered tag %d out of turn", f.Tag)
	case f.Tag > in.allowed.LimitMessages || opening.SizeBytes() > in.allowed.LimitBytes-in.receivedBytes && in.allowed.TakenBytes < in.receivedBytes,
		in.receivedBytes+opening.SizeBytes() < 0:
		return fault.New(fault.Protocol, "the other broker delivered more than its credit")
	}
	in.tag, in.receivedBytes = f.Tag, in.receivedBytes+opening.SizeBytes()
	in.arriving = &actors.Message{Format: actors.Format(f.Stored.Format), Durable: f.Durable, Urgency: f.Terms.Urgency, Rules: native.RulesOf(f.Stored)}
	if opening.BodyBytes <= r.bodyWindowBytes {
		in.assembly = frame.Assemble(opening, opening.SizeBytes())
		r.gathered()
		return nil
	}
	in.arriving.LongBytes, in.missingHeadBytes = opening.BodyBytes, opening.HeadBytes
	in.longBytes, in.arrivedBytes, in.passedBytes, in.limitBytes = opening.BodyBytes, 0, 0, r.bodyWindowBytes
	in.assembly = frame.Assemble(frame.Opening{HeadBytes: opening.HeadBytes}, opening.HeadBytes)
	return r.addLong(opening.Data)
}

func (r *remote) readChunk() *fault.Error {
	in := &r.inflow
	f, err := r.reader.Chunk()
	switch {
	case err != nil || f.Link != in.link:
		return err
	case in.arrivedBytes < in.longBytes:
		return r.addLong(f.Data)
	}
	if err := in.assembly.Add(f.Data); err != nil {
		return err
	}
	r.gathered()
	return nil
}

// gathered delivers what is arriving, if the assembly is complete.
func (r *remote) gathered() {
	in := &r.inflow
	if in.arriving == nil || in.assembly.Incomplete() {
		return
	}
	if len(in.whole) == 0 {
		in.firstTag = in.tag
	}
	in.arriving.Head, in.arriving.Body = in.assembly.Take()
	in.whole, in.arriving = append(in.whole, actors.Delivery{Message: in.arriving}), nil
}

func (r *remote) addLong(data []byte) *fault.Error {
	in := &r.inflow
	if n := min(int64(len(data)), in.missingHeadBytes); n > 0 {
		if err := in.assembly.Add(data[:n]); err != nil {
			return err
		}
		in.missingHeadBytes, data = in.missingHeadBytes-n, data[n:]
	}
	if r.gathered(); len(data) == 0 {
		return nil
	}
	if in.arrivedBytes += int64(len(data)); in.arrivedBytes > min(in.limitBytes, in.longBytes) {
		return fault.New(fault.Protocol, "the other broker sent more of a body than was asked for")
	}
	in.pieces.Push(actors.Piece{Link: actors.LinkID(in.link), Tag: in.tag, Data: bytes.Clone(data)})
	r.passPieces()
	return nil
}

// passPieces answers the pump's fetches, and keeps a window of the body on its way.
func (r *remote) passPieces() {
	in := &r.inflow
	for ; in.fetches > 0 && in.pieces.Len() > 0; in.fetches-- {
		piece := in.pieces.Pop()
		if piece.Tag == in.tag {
			in.passedBytes += int64(len(piece.Data))
		}
		r.postDeliveries()
		r.pump.Post(piece)
	}
	if limit := in.passedBytes + r.bodyWindowBytes; limit > in.limitBytes && in.limitBytes < in.longBytes {
		in.limitBytes = limit
		r.urgent = r.writer.More(r.urgent, frame.More{Link: in.link, Tag: in.tag, LimitBytes: limit})
	}
}
