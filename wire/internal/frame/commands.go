package frame

import "github.com/troupemq/troupe/actors/fault"

// OpenSession starts a session. It has no answer unless it fails.
type OpenSession struct {
	Session uint64
}

// OpenSession appends the frame.
func (w *Writer) OpenSession(dst []byte, f OpenSession) []byte {
	return w.begin(dst, TypeOpenSession, 1).number(f.Session).end()
}

// OpenSession reads the frame.
func (r *Reader) OpenSession() (OpenSession, *fault.Error) {
	return OpenSession{r.number()}, r.End()
}

// CloseSession ends a session and its links.
type CloseSession struct {
	Session uint64
}

// CloseSession appends the frame.
func (w *Writer) CloseSession(dst []byte, f CloseSession) []byte {
	return w.begin(dst, TypeCloseSession, 1).number(f.Session).end()
}

// CloseSession reads the frame.
func (r *Reader) CloseSession() (CloseSession, *fault.Error) {
	return CloseSession{r.number()}, r.End()
}

// OpenProducer opens a link that sends.
type OpenProducer struct {
	Session        uint64
	Link           uint64
	Destination    string
	WindowMessages int64
	WindowBytes    int64
	MaxRate        float64
}

// OpenProducer appends the frame.
func (w *Writer) OpenProducer(dst []byte, f OpenProducer) []byte {
	return w.begin(dst, TypeOpenProducer, 6).number(f.Session).number(f.Link).string(f.Destination).
		size(f.WindowMessages).size(f.WindowBytes).rate(f.MaxRate).end()
}

// OpenProducer reads the frame.
func (r *Reader) OpenProducer() (OpenProducer, *fault.Error) {
	return OpenProducer{r.number(), r.number(), r.string(), r.size(), r.size(), r.rate()}, r.End()
}

// Want gives up a producer's unused credit and asks for more.
type Want struct {
	Link      uint64
	UsedBytes int64
	NeedBytes int64
}

// Want appends the frame.
func (w *Writer) Want(dst []byte, f Want) []byte {
	return w.begin(dst, TypeWant, 3).number(f.Link).size(f.UsedBytes).size(f.NeedBytes).end()
}

// Want reads the frame.
func (r *Reader) Want() (Want, *fault.Error) {
	return Want{r.number(), r.size(), r.size()}, r.End()
}

// OpenConsumer opens a link that receives.
type OpenConsumer struct {
	Session uint64
	Link    uint64
	Source  string
	MaxRate float64

	// A plain consumer's frame leaves these out.
	Filter, QueueFilter string
	Browse, Exclusive   bool
	Priority            int32
	// BodyWindowBytes, unless 0, is how much of each body is sent before a [More].
	BodyWindowBytes int64
}

// OpenConsumer appends the frame.
func (w *Writer) OpenConsumer(dst []byte, f OpenConsumer) []byte {
	if f == (OpenConsumer{Session: f.Session, Link: f.Link, Source: f.Source, MaxRate: f.MaxRate}) {
		return w.begin(dst, TypeOpenConsumer, 4).number(f.Session).number(f.Link).string(f.Source).rate(f.MaxRate).end()
	}
	return w.begin(dst, TypeOpenConsumer, 10).number(f.Session).number(f.Link).string(f.Source).rate(f.MaxRate).
		string(f.Filter).string(f.QueueFilter).flag(f.Browse).flag(f.Exclusive).size(int64(f.Priority)).size(f.BodyWindowBytes).end()
}

// OpenConsumer reads the frame.
func (r *Reader) OpenConsumer() (OpenConsumer, *fault.Error) {
	f := OpenConsumer{Session: r.number(), Link: r.number(), Source: r.string(), MaxRate: r.rate()}
	f.Filter, f.QueueFilter = optional(r, r.string), optional(r, r.string)
	f.Browse, f.Exclusive, f.Priority = optional(r, r.flag), optional(r, r.flag), optional(r, r.int32)
	f.BodyWindowBytes = optional(r, r.size)
	return f, r.End()
}

// Credit sets a consumer's window, in totals since the link opened.
type Credit struct {
	Link          uint64
	LimitMessages uint64
	LimitBytes    int64
	TakenBytes    int64
}

// Credit appends the frame.
func (w *Writer) Credit(dst []byte, f Credit) []byte {
	return w.begin(dst, TypeCredit, 4).number(f.Link).number(f.LimitMessages).size(f.LimitBytes).size(f.TakenBytes).end()
}

// Credit reads the frame.
func (r *Reader) Credit() (Credit, *fault.Error) {
	return Credit{r.number(), r.number(), r.size(), r.size()}, r.End()
}

// An Outcome is what a consumer made of a delivery.
type Outcome uint8

// The outcomes.
const (
	Accepted Outcome = iota
	Released
	Failed
)

func (w *Writer) outcome(o Outcome) *Writer { return w.number(uint64(o)) }
func (r *Reader) outcome() Outcome          { return Outcome(r.field().uint(uint64(Failed))) }

// Settle applies an outcome to a range of tags.
type Settle struct {
	Link    uint64
	First   uint64
	Last    uint64
	Outcome Outcome
	Request uint64
}

// Settle appends the frame.
func (w *Writer) Settle(dst []byte, f Settle) []byte {
	return w.begin(dst, TypeSettle, 5).number(f.Link).number(f.First).number(f.Last).
		outcome(f.Outcome).number(f.Request).end()
}

// Settle reads the frame.
func (r *Reader) Settle() (Settle, *fault.Error) {
	return Settle{r.number(), r.number(), r.number(), r.outcome(), r.number()}, r.End()
}

// CloseLink closes a link in good order.
type CloseLink struct {
	Link uint64
	Seen uint64
}

// CloseLink appends the frame.
func (w *Writer) CloseLink(dst []byte, f CloseLink) []byte {
	return w.begin(dst, TypeCloseLink, 2).number(f.Link).number(f.Seen).end()
}

// CloseLink reads the frame.
func (r *Reader) CloseLink() (CloseLink, *fault.Error) {
	return CloseLink{r.number(), r.number()}, r.End()
}
