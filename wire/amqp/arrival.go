package amqp

import (
	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/amqp/codec"
	"github.com/troupemq/troupe/wire/internal/frame"
)

// An arrival is a message whose frames are coming in.
type arrival struct {
	ticket
	sizeBytes int64
	// start gathers it until the body begins. From then on message is set, and the body goes to producer.
	start    []byte
	message  *actors.Message
	producer *producer
	body     codec.BodyScanner
	// plainBytes is the length of a plain body's payload.
	plainBytes int64
	// err is told after the last frame: go-amqp would not hear it sooner.
	err *fault.Error
}

// onTransfer is told how many more are likely to follow at once.
func (s *session) onTransfer(t *codec.Transfer, payload []byte, likely int) *fault.Error {
	c := s.conn
	switch l := s.admit(t.Handle, len(payload)); {
	case l != nil && l.in == nil:
		return c.illegal("a transfer came on a link whose role is to receive")
	case l == nil || l.shut:
		c.transaction(t.State.Tx).doom(errLateWork)
	case l.in.arrival != nil:
		if t.ID.Set && t.ID.Value != l.in.arrival.id {
			return c.illegal("delivery %d began before delivery %d on its link had ended", t.ID.Value, l.in.arrival.id)
		}
		l.in.take(l.in.arrival, t, payload, likely)
	case !t.ID.Set:
		return fault.New(fault.InvalidValue, "the first transfer of a message has no delivery-id")
	case !l.in.useCredit():
		c.transaction(t.State.Tx).doom(errLateWork)
		l.close(c.breach(codec.TransferLimitExceeded, "a message came when the link had no credit"))
	default:
		l.in.begin(t, payload, likely)
	}
	return nil
}

// admit counts a transfer against the window. It returns nil if the session is ending, or ends for it.
func (s *session) admit(peerHandle uint32, payloadBytes int) *link {
	if s.ending {
		return nil
	}
	if s.windowLeft == 0 {
		s.fail(s.conn.breach(codec.WindowViolation, "a transfer came when the session's window was used up"))
		return nil
	}
	s.nextIncomingID++
	s.windowLeft--
	s.frameBytes.note(int64(payloadBytes))
	l := s.link(peerHandle)
	if l != nil && l.in != nil {
		l.in.review()
	}
	return l
}

func (in *inlet) begin(t *codec.Transfer, payload []byte, likely int) {
	a := arrival{ticket: ticket{inlet: in, id: t.ID.Value, settled: in.presettled}}
	if t.Format.Value != 0 {
		a.err = fault.New(fault.Version, "the only message-format is 0, not %d", t.Format.Value)
	}
	if in.take(&a, t, payload, likely) {
		kept := a // Only a message of several frames costs an allocation.
		in.arrival = &kept
	}
}

// take reports whether more frames of the message are to come.
func (in *inlet) take(a *arrival, t *codec.Transfer, payload []byte, likely int) (more bool) {
	if t.Aborted {
		in.forget(a)
		return false
	}
	if a.settled = a.settled || t.Settled; t.State.Tx != nil && a.tx == nil {
		if a.tx = in.conn().transaction(t.State.Tx); a.tx != nil {
			a.tx.arriving++
		} else if a.err == nil {
			a.err = errUnknownTransaction
		}
	}
	a.sizeBytes += int64(len(payload))
	if a.err == nil && !in.coordinator {
		a.err = in.read(a, payload, !t.More)
	} else if a.err == nil {
		a.err = in.gather(a, payload)
	}
	if err := frame.CheckSize(a.sizeBytes, in.conn().Config.MaxMessageBytes); err != nil {
		a.err = err
	}
	switch {
	case a.err != nil && (a.err.Code == fault.TooLarge || t.More && a.err.Code == fault.LimitExceeded):
		// Only the end of the link stops the rest from being sent.
		in.forget(a)
		a.refuse(a.err)
		in.fail(a.err)
		return false
	case t.More:
		if a.err != nil {
			in.letGo(a)
		}
		return true
	case a.err != nil:
	case in.coordinator:
		a.err = in.control(a.ticket, a.start)
	default:
		a.err = in.publish(a, likely)
	}
	if in.forget(a); a.err != nil {
		a.refuse(a.err)
	}
	return false
}

func (in *inlet) gather(a *arrival, payload []byte) *fault.Error {
	const maxControlBytes = 64 << 10
	a.start = append(a.start, payload...)
	if in.conn().arrivingBytes += len(payload); in.coordinator && len(a.start) > maxControlBytes {
		return fault.New(fault.TooLarge, "a message to a coordinator has at most %d bytes", maxControlBytes)
	}
	return nil
}

func (in *inlet) letGo(a *arrival) {
	if in.conn().arrivingBytes -= len(a.start); a.message != nil {
		in.conn().arrivingBytes -= len(a.message.Head)
	}
	if a.producer != nil {
		a.producer.Abort()
	}
	a.start, a.message, a.producer = nil, nil, nil
}

func (in *inlet) forget(a *arrival) {
	if in.letGo(a); a.tx != nil {
		a.tx.arriving--
	}
	in.arrival = nil
}

// dropArrival dooms the transaction that the message was meant for.
func (in *inlet) dropArrival(err *fault.Error) {
	if a := in.arrival; a != nil {
		in.forget(a)
		a.tx.doom(err)
	}
}

func (in *inlet) read(a *arrival, payload []byte, last bool) *fault.Error {
	if a.message != nil {
		if err := in.scan(a, payload); err != nil {
			return err
		}
		a.producer.Write(payload)
		return nil
	}
	if a.start != nil || !last {
		if err := in.gather(a, payload); err != nil {
			return err
		}
		payload = a.start
	}
	var head codec.Head
	if whole, err := splitHead(&head, payload, last); !whole {
		return err
	}
	return in.startBody(a, &head, payload, last)
}

// splitHead reports whether the start of a message has all of its head, and of what precedes a plain body's payload.
func splitHead(head *codec.Head, start []byte, last bool) (whole bool, err *fault.Error) {
	needBytes, err := head.Split(start)
	bodyless := head.SizeBytes == len(start)
	switch headBytes := max(needBytes-1, int64(head.SizeBytes)); {
	case err != nil:
		return false, err
	case headBytes > actors.MaxHeadBytes:
		return false, errLongHead(headBytes)
	case !last && (needBytes > 0 || codec.StartOfBody(start[head.SizeBytes:]).Short):
		return false, nil
	case needBytes > 0 && !bodyless:
		return false, errTruncated
	}
	return true, nil
}

var errTruncated = fault.New(fault.Protocol, "a message ends in the middle of a section")

// startBody takes all of the message so far, which has the whole head.
func (in *inlet) startBody(a *arrival, head *codec.Head, data []byte, last bool) *fault.Error {
	var properties codec.Properties
	m, err := newMessage(head, &properties)
	if err != nil {
		return err
	}
	body := data[head.SizeBytes:]
	if err := in.scan(a, body); err != nil {
		return err
	}
	if a.producer, err = in.producerFor(head, &properties); err != nil {
		return err
	}
	start := codec.StartOfBody(body)
	rest := body[start.PrefixBytes:]
	if a.plainBytes = start.PayloadBytes; last {
		m.Head, m.Body = keep(head, data, len(rest))
	} else {
		m.Head, _ = keep(head, data[:len(data)-len(rest)], 0)
		a.producer.Write(rest)
		in.session.expect(a.body.DeclaredBytes - int64(len(body)))
	}
	in.conn().arrivingBytes += len(m.Head) - len(a.start)
	a.message, a.start = m, nil
	return nil
}

// scan refuses a body by the length that it declares.
func (in *inlet) scan(a *arrival, data []byte) *fault.Error {
	if err := a.body.Scan(data); err != nil {
		return err
	}
	return frame.CheckSize(a.body.DeclaredBytes, in.conn().Config.MaxMessageBytes)
}

func (in *inlet) publish(a *arrival, likely int) *fault.Error {
	if !a.body.Whole() {
		return errTruncated
	}
	m, p := a.message, a.producer
	if err := checkNested(m, &a.body, a.plainBytes, p); err != nil {
		return err
	}
	var tx actors.TxID
	if a.tx != nil {
		tx = a.tx.id
	}
	in.costBytes.note(a.sizeBytes + actors.OverheadBytes)
	in.sentBytes += a.sizeBytes + actors.OverheadBytes
	in.conn().arrivingBytes -= len(m.Head)
	in.latest, a.message, a.producer = p, nil, nil // The core has the message now.
	return p.Send(m, tx, a.ticket, likely)
}

// checkNested looks into a body that is at hand. The broker never decodes one that is not.
func checkNested(m *actors.Message, body *codec.BodyScanner, plainBytes int64, written BodyWriter) (err *fault.Error) {
	if !body.Nested {
		return nil
	}
	rest := m.Body
	if sizeBytes, tail := written.Written(); sizeBytes > int64(len(tail)) {
		return nil
	} else if sizeBytes > 0 {
		rest = tail
	}
	// A producer that has closed has dropped the body, and will say why.
	for rest = rest[min(plainBytes, int64(len(rest))):]; len(rest) > 0 && err == nil; {
		_, rest, err = codec.Check(rest)
	}
	return err
}

// keep copies what is stored of a message, into one allocation. Its data ends with bodyBytes of the body's payload.
func keep(head *codec.Head, data []byte, bodyBytes int) (storedHead, storedBody []byte) {
	var all []byte
	if dropped := head.Section(codec.DeliveryAnnotationsSection); dropped == nil {
		all = make([]byte, len(data)) // In this form the compiler does not zero the memory first.
		copy(all, data)
	} else {
		all = make([]byte, 0, len(data)-len(dropped))
		for _, d := range storedSections {
			all = append(all, head.Section(d)...)
		}
		all = append(all, data[head.SizeBytes:]...)
	}
	n := len(all) - bodyBytes
	return all[:n:n], all[n:]
}
