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
	// If both are 0, the frame leaves these out.
	Identity, FirstSequence uint64
	// Relay, which is left out if false, is for a bridge.
	Relay bool
	// These two, which are left out if they are zero, are for a member of a cluster.
	Transfer uint8
	Into     string
}

// OpenProducer appends the frame.
func (w *Writer) OpenProducer(dst []byte, f OpenProducer) []byte {
	fields := 6
	switch {
	case f.Transfer != 0 || f.Into != "":
		fields += 5
	case f.Relay:
		fields += 3
	case f.Identity != 0 || f.FirstSequence != 0:
		fields += 2
	}
	w.begin(dst, TypeOpenProducer, fields).number(f.Session).number(f.Link).string(f.Destination).
		size(f.WindowMessages).size(f.WindowBytes).rate(f.MaxRate)
	if fields > 6 {
		w.number(f.Identity).number(f.FirstSequence)
	}
	if fields > 8 {
		w.flag(f.Relay)
	}
	if fields > 9 {
		w.number(uint64(f.Transfer)).string(f.Into)
	}
	return w.end()
}

// OpenProducer reads the frame.
func (r *Reader) OpenProducer() (OpenProducer, *fault.Error) {
	return OpenProducer{
		r.number(), r.number(), r.string(), r.size(), r.size(), r.rate(), optional(r, r.number), optional(r, r.number), optional(r, r.flag),
		optional(r, r.format), optional(r, r.string),
	}, r.End()
}

// OpenTemporary opens a link for whose life a queue or topic exists.
type OpenTemporary struct {
	Session, Link uint64
	Topic         bool
	// Name is empty for a new one.
	Name string
}

// OpenTemporary appends the frame.
func (w *Writer) OpenTemporary(dst []byte, f OpenTemporary) []byte {
	return w.begin(dst, TypeOpenTemporary, 4).number(f.Session).number(f.Link).flag(f.Topic).string(f.Name).end()
}

// OpenTemporary reads the frame.
func (r *Reader) OpenTemporary() (OpenTemporary, *fault.Error) {
	return OpenTemporary{r.number(), r.number(), r.flag(), r.string()}, r.End()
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

	// Without any of these, the frame leaves them out.
	Subscription             string
	Durable, Shared, NoLocal bool
	// Relay, which is left out if false, is for a bridge.
	Relay bool
}

// OpenConsumer appends the frame.
func (w *Writer) OpenConsumer(dst []byte, f OpenConsumer) []byte {
	if f == (OpenConsumer{Session: f.Session, Link: f.Link, Source: f.Source, MaxRate: f.MaxRate}) {
		return w.begin(dst, TypeOpenConsumer, 4).number(f.Session).number(f.Link).string(f.Source).rate(f.MaxRate).end()
	}
	fields := 10
	if f.Relay {
		fields += 5
	} else if f.Subscription != "" || f.Durable || f.Shared || f.NoLocal {
		fields += 4
	}
	w.begin(dst, TypeOpenConsumer, fields).number(f.Session).number(f.Link).string(f.Source).rate(f.MaxRate).
		string(f.Filter).string(f.QueueFilter).flag(f.Browse).flag(f.Exclusive).size(int64(f.Priority)).size(f.BodyWindowBytes)
	if fields > 10 {
		w.string(f.Subscription).flag(f.Durable).flag(f.Shared).flag(f.NoLocal)
	}
	if f.Relay {
		w.flag(true)
	}
	return w.end()
}

// OpenConsumer reads the frame.
func (r *Reader) OpenConsumer() (OpenConsumer, *fault.Error) {
	f := OpenConsumer{Session: r.number(), Link: r.number(), Source: r.string(), MaxRate: r.rate()}
	f.Filter, f.QueueFilter = optional(r, r.string), optional(r, r.string)
	f.Browse, f.Exclusive, f.Priority = optional(r, r.flag), optional(r, r.flag), optional(r, r.int32)
	f.BodyWindowBytes, f.Subscription = optional(r, r.size), optional(r, r.string)
	f.Durable, f.Shared, f.NoLocal = optional(r, r.flag), optional(r, r.flag), optional(r, r.flag)
	f.Relay = optional(r, r.flag)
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
	Rejected
)

func (w *Writer) outcome(o Outcome) *Writer { return w.number(uint64(o)) }
func (r *Reader) outcome() Outcome          { return Outcome(r.field().uint(uint64(Rejected))) }

// Settle applies an outcome to a range of tags.
type Settle struct {
	Link    uint64
	First   uint64
	Last    uint64
	Outcome Outcome
	Request uint64
	// Tx, which is left out if it is 0, is the transaction.
	Tx uint64
}

// Settle appends the frame.
func (w *Writer) Settle(dst []byte, f Settle) []byte {
	fields := 5
	if f.Tx != 0 {
		fields++
	}
	w.begin(dst, TypeSettle, fields).number(f.Link).number(f.First).number(f.Last).outcome(f.Outcome).number(f.Request)
	if f.Tx != 0 {
		w.number(f.Tx)
	}
	return w.end()
}

// Settle reads the frame.
func (r *Reader) Settle() (Settle, *fault.Error) {
	return Settle{r.number(), r.number(), r.number(), r.outcome(), r.number(), optional(r, r.number)}, r.End()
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
