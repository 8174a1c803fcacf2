package clientcore

import (
	"cmp"
	"time"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/actors/filter"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/internal/frame"
)

// SubscriptionConfig is a subscription's settings.
type SubscriptionConfig struct {
	// PrefetchMessages bounds what is buffered. With 0, each waiting receive asks for one message.
	PrefetchMessages int
	// PrefetchBytes bounds its size, though any one message fits. 0 means 4 MiB.
	PrefetchBytes int64
	// MaxRate is in messages a second. 0 is no limit.
	MaxRate float64
	// AutoAckBatch is how many automatic acks go together. With 0, the application acks.
	AutoAckBatch int
	// UnconfirmedAcks makes acks end without waiting for the disk.
	UnconfirmedAcks bool

	// Filter picks this subscription's messages, and QueueFilter those of the
	// durable subscription that the source names.
	Filter, QueueFilter string
	// Browse removes nothing and sends no acks. Receives end with [ErrBrowseEnded].
	Browse bool
	// While a queue has Exclusive consumers, the first of them gets everything.
	Exclusive bool
	// Priority ranks it among its queue's consumers.
	Priority int32

	// Name, unless empty, names a subscription to a topic that is Durable, Shared or both.
	Name            string
	Durable, Shared bool
	// NoLocal keeps out what was sent under the same client id, or without one on this connection.
	NoLocal bool

	// BodyWindowBytes, unless 0, is the most that is buffered of one body.
	// A longer one comes as a [Delivery.Download].
	BodyWindowBytes int64
}

func (c *SubscriptionConfig) check() error {
	if c.AutoAckBatch < 0 {
		return fault.New(fault.InvalidValue, "a batch of acks must have at least one")
	}
	if err := checkSubscriptionName(c.Name); err != nil && (c.Durable || c.Shared || c.Name != "") {
		return err
	}
	if size := max(len(c.Filter), len(c.QueueFilter)); size > filter.MaxBytes {
		return fault.New(fault.InvalidFilter, "a filter of %d bytes, limit %d; shorten it", size, filter.MaxBytes)
	}
	return checkSettings(c.PrefetchMessages, min(c.PrefetchBytes, c.BodyWindowBytes), c.MaxRate)
}

// The defaults of a subscription's window.
const (
	DefaultPrefetchMessages = 1000
	DefaultPrefetchBytes    = 4 << 20
)

// The most that is allocated for a delivery before its bytes have come.
const maxTrustedBytes = 1 << 30

// A Delivery is a message that the application has taken.
type Delivery struct {
	Message
	// Tag counts a subscription's deliveries from 1.
	Tag, ID     uint64
	Destination string
	TimeMillis  int64
	// Failures counts earlier deliveries that an application may have seen.
	Failures uint32
	// DeadLetter is nil unless the broker has moved the message.
	DeadLetter *DeadLetter
	// Download, if set, has the body in place of Body.
	Download *Download
	// sizeBytes is 0 with a Download, which is counted when all of it has come.
	sizeBytes int64
}

// Timestamp is when the broker admitted the message.
func (d *Delivery) Timestamp() time.Time { return time.UnixMilli(d.TimeMillis) }

// A Subscription receives from one source.
type Subscription struct {
	link
	source string
	config SubscriptionConfig

	// Tags count on across links. Those up to lostTag were of earlier ones, which
	// ended with lostErr, and a frame's tag counts from there.
	lostTag uint64
	lostErr error

	// Invariant: seenTag <= takenTag <= arrivedTag <= permittedTag.
	// A message is taken when it leaves the window, and seen unless it was released.
	seenTag, takenTag, arrivedTag, permittedTag uint64
	takenBytes                                  int64
	// reported is the last credit written, which was when takenTag was reportedTag.
	reported    frame.Credit
	reportedTag uint64
	scheduled   bool // in Conn.reporting
	creditDue   bool

	// At most one of these has anything in it.
	buffer    supervision.FIFO[Delivery]
	receivers line
	// browsed says that nothing will follow what is in buffer.
	browsed bool

	arriving    frame.Deliver
	assembly    frame.Assembly
	destination string // of arriving
	// download is the body of arriving, if it is over the window. Only the head is assembled then.
	download *Download
	acks     acks
}

// Subscribe returns a subscription that may be used at once. call, which may be
// nil, ends when the broker has accepted or refused the source.
func (c *Conn) Subscribe(source string, config SubscriptionConfig, call *Call) *Subscription {
	s := &Subscription{source: source, config: config}
	s.receivers.cancelled = s.report
	s.open(c, s, source, config.check(), call)
	return s
}

func (s *Subscription) writeOpen() error {
	c, config := s.conn, &s.config
	config.PrefetchMessages = int(min(int64(config.PrefetchMessages), c.welcome.MaxWindowMessages))
	config.PrefetchBytes = min(cmp.Or(config.PrefetchBytes, DefaultPrefetchBytes), c.welcome.MaxWindowBytes)
	c.control = c.writer.OpenConsumer(c.control, frame.OpenConsumer{
		Session: sessionID, Link: s.id, Source: s.source, MaxRate: config.MaxRate,
		Filter: config.Filter, QueueFilter: config.QueueFilter, Browse: config.Browse, Exclusive: config.Exclusive, Priority: config.Priority,
		BodyWindowBytes: config.BodyWindowBytes, Subscription: config.Name, Durable: config.Durable, Shared: config.Shared, NoLocal: config.NoLocal,
	})
	s.report()
	return nil
}

// detached drops the deliveries, which the broker takes back. A browse cannot go on from where it was.
func (s *Subscription) detached(cause error) bool {
	if s.err != nil || s.config.Browse && s.arrivedTag > 0 || s.browsed {
		return false
	}
	s.buffer, s.assembly, s.scheduled = supervision.FIFO[Delivery]{}, frame.Assembly{}, false
	s.dropDownload(cause)
	s.loseAcks(cause)
	tag := s.arrivedTag
	s.lostTag, s.lostErr = tag, cause
	s.seenTag, s.takenTag, s.permittedTag, s.reportedTag = tag, tag, tag, tag
	s.takenBytes, s.reported = 0, frame.Credit{}
	return true
}

// Receive ends call with the next [Call.Delivery], acknowledged if the mode is automatic.
// Waiting calls are served in order.
func (s *Subscription) Receive(call *Call) { s.receive(call, true) }

// Take is Receive without the automatic ack, which [Subscription.Handled] makes later.
func (s *Subscription) Take(call *Call) { s.receive(call, false) }

func (s *Subscription) receive(call *Call, thorough bool) {
	call.start()
	call.thorough = thorough
	switch {
	case s.err != nil:
		call.finish(s.err)
	case s.buffer.Len() > 0:
		call.Delivery = s.buffer.Pop()
		s.hand(call)
	case s.browsed:
		call.finish(ErrBrowseEnded)
	default:
		// Until the broker knows that all is taken, a large message may not fit.
		s.receivers.push(call)
		s.report()
	}
}

// ReceiveBuffered is [Subscription.Receive] for a delivery that is at hand and needs no ack
// from here, which spares it a [Call]. It reports false, and does nothing, for any other.
func (s *Subscription) ReceiveBuffered(d *Delivery) bool {
	if s.err != nil || s.buffer.Len() == 0 || s.config.AutoAckBatch > 0 || s.buffer.At(0).Download != nil {
		return false
	}
	*d = s.buffer.Pop()
	s.see(d)
	return true
}

// Buffered is the number of deliveries that a receive would not wait for.
func (s *Subscription) Buffered() int {
	if s.buffer.Len() == 0 {
		s.report() // The caller may be polling, and never wait in a receive.
	}
	return s.buffer.Len()
}

// hand gives the application the delivery that is in call.
func (s *Subscription) hand(call *Call) {
	call.leave()
	s.see(&call.Delivery)
	if d := call.Delivery.Download; d != nil {
		d.autoAck = call.thorough
		call.finish(nil)
	} else if call.thorough {
		s.autoAck(call.Delivery.Tag, call)
	} else {
		call.finish(nil)
	}
}

func (s *Subscription) see(d *Delivery) {
	s.take(d)
	s.seenTag = d.Tag
	if !s.config.Browse { // With nothing unsettled, no mode has anything to acknowledge.
		s.acks.unsettled.Add(d.Tag)
	}
}

// take returns credit by halves of the window, which keeps both sides busy with few frames.
func (s *Subscription) take(d *Delivery) {
	s.takenTag = d.Tag
	s.takenBytes += d.sizeBytes
	if s.receivers.count > 0 && s.buffer.Len() == 0 ||
		s.config.PrefetchMessages > 0 && (2*(s.takenTag-s.reportedTag) >= uint64(s.config.PrefetchMessages) ||
			2*(s.takenBytes-s.reported.TakenBytes) >= s.config.PrefetchBytes) {
		s.report()
	}
}

func (s *Subscription) credit() frame.Credit {
	return frame.Credit{
		Link:          s.id,
		LimitMessages: s.takenTag - s.lostTag + uint64(cmp.Or(s.config.PrefetchMessages, s.receivers.count)),
		LimitBytes:    s.takenBytes + s.config.PrefetchBytes,
		TakenBytes:    s.takenBytes,
	}
}

// report has the credit and the due acks written by the next Output.
func (s *Subscription) report() {
	s.creditDue = s.creditDue || s.credit() != s.reported
	s.reportAcks()
}

// reportAcks is report for the acks alone.
func (s *Subscription) reportAcks() {
	if !s.scheduled && s.err == nil && s.attached && (s.acks.due || s.creditDue) {
		s.scheduled = true
		s.conn.reporting.Push(s)
		s.conn.wake()
	}
}

// writeReport orders its frames so that a released message is neither
// delivered again on withdrawn credit, nor passed by the next on new credit.
func (s *Subscription) writeReport() {
	s.scheduled = false
	if s.err != nil || s.draining() {
		return
	}
	c, credit := s.conn, s.credit()
	withdraws := credit.LimitMessages < s.reported.LimitMessages
	if s.acks.due && !withdraws {
		s.writeAcks()
	}
	// Credit rides with acks only if the next receive would send it anyway.
	// Otherwise a queue with a backlog would answer each ack with a write of one delivery.
	due := s.creditDue || withdraws || s.buffer.Len() == 0
	if s.creditDue = false; due && credit != s.reported {
		s.reported, s.reportedTag = credit, s.takenTag
		s.permittedTag = max(s.permittedTag, s.lostTag+credit.LimitMessages)
		c.control = c.writer.Credit(c.control, credit)
	}
	if s.acks.due {
		s.writeAcks()
	}
}

func (c *Conn) deliver() *fault.Error {
	opening, err := c.reader.Deliver(&c.arriving)
	s, err := roleFor[*Subscription](c, c.arriving.Link, err)
	switch f := &c.arriving; {
	case s == nil || s.err != nil:
		return err
	case s.assembly.Incomplete() || s.download != nil:
		return fault.New(fault.Protocol, "link %d has yet to finish its last message", s.id)
	case s.browsed:
		return fault.New(fault.Protocol, "link %d has ended its browse", s.id)
	case f.Tag != s.arrivedTag-s.lostTag+1 || f.Tag > s.permittedTag-s.lostTag:
		return fault.New(fault.Protocol, "tag %d follows %d, with credit up to %d", f.Tag, s.arrivedTag-s.lostTag, s.permittedTag-s.lostTag)
	case f.Address != s.arriving.Address || f.Topic != s.arriving.Topic:
		if s.destination = f.Address; f.Topic {
			s.destination = "topic://" + f.Address
		}
	}
	c.arriving.Tag += s.lostTag
	if window := s.config.BodyWindowBytes; window > 0 && opening.BodyBytes > window {
		s.arriving = c.arriving
		return s.beginDownload(opening)
	}
	// A message may be over the limit, if that was higher when it was sent.
	s.arriving, s.assembly = c.arriving, frame.Assemble(opening, min(c.welcome.MaxMessageBytes, maxTrustedBytes))
	return s.advance()
}

func (c *Conn) chunk() *fault.Error {
	f, err := c.reader.Chunk()
	s, err := roleFor[*Subscription](c, f.Link, err)
	if s != nil && s.download != nil {
		return s.download.add(f.Data)
	}
	if s == nil || s.err != nil {
		return err
	}
	if err := s.assembly.Add(f.Data); err != nil {
		return err
	}
	return s.advance()
}

// advance passes on the arriving message if it is now whole, or lacks only a download.
func (s *Subscription) advance() *fault.Error {
	if s.assembly.Incomplete() {
		return nil
	}
	head, body := s.assembly.Take()
	properties, labels, err := s.conn.reader.LabelledProperties(head, s.conn.config.BareDuplicateID)
	if err != nil {
		return err
	}
	f := &s.arriving
	s.arrivedTag = f.Tag
	priority, ttl, delay := f.Terms.Values()
	d := Delivery{
		Message: Message{
			Body: body, Properties: properties, Transient: !f.Durable, Priority: PriorityOf(priority), TTL: ttl, Delay: delay,
			ReplyTo: labels.ReplyTo, CorrelationID: labels.CorrelationID, DuplicateID: labels.DuplicateID,
		},
		Tag: f.Tag, ID: f.ID, Destination: s.destination, TimeMillis: f.TimeMillis, Failures: f.Failures, DeadLetter: f.DeadLetter,
		sizeBytes: int64(len(head) + len(body)),
	}
	if s.download != nil {
		d.Body, d.Download, d.sizeBytes = nil, s.download, 0
	}
	switch call := s.receivers.front; {
	case call != nil:
		call.Delivery = d
		s.hand(call)
	case s.config.PrefetchMessages > 0, s.config.Browse: // A browser would not be shown it again.
		s.buffer.Push(d)
	default: // It crossed the withdrawal of its credit.
		s.take(&d)
		s.release(d.Tag)
	}
	return nil
}

func (c *Conn) browseEnded() *fault.Error {
	f, err := c.reader.BrowseEnded()
	s, err := roleFor[*Subscription](c, f.Link, err)
	switch {
	case s == nil || s.err != nil:
		return err
	case !s.config.Browse || s.assembly.Incomplete() || s.download != nil:
		return fault.New(fault.Protocol, "link %d is not a browser between messages", s.id)
	}
	s.browsed = true
	s.receivers.finishAll(ErrBrowseEnded)
	return nil
}

func (s *Subscription) close() {
	if s.err == nil {
		s.err = ErrClosed
		if s.drop(); !s.draining() {
			s.finishClosing()
		}
	}
}

func (s *Subscription) finishClosing() {
	s.dropDownload(s.err)
	s.writeAcks()
	s.writeClose(s.seenTag - s.lostTag)
}

// drop discards the deliveries that nobody could now acknowledge.
func (s *Subscription) drop() {
	s.buffer, s.assembly = supervision.FIFO[Delivery]{}, frame.Assembly{}
	s.receivers.finishAll(s.err)
}

func (s *Subscription) ended(cause error) bool {
	s.drop()
	s.dropDownload(s.err)
	if cause == nil {
		s.ledger.answer(s.ledger.issued)
		return false
	}
	return s.acks.anyUnconfirmed || s.ledger.answered < s.ledger.issued || s.acks.undone != nil && !s.conn.online
}

// closeResult tells of the failed acks that no call could.
func (s *Subscription) closeResult() error {
	if s.config.AutoAckBatch == 0 || s.acks.undone != nil {
		return s.acks.undone
	}
	return s.ledger.result(0, s.ledger.answered)
}
