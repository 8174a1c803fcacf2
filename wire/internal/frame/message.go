package frame

import (
	"cmp"
	"math"

	"github.com/dustin/go-humanize"

	"github.com/troupemq/troupe/actors/fault"
)

// Content is what remains to be written of a message. Head and body travel as
// one run of bytes, which starts in a [Send] or [Deliver] and goes on in [Chunk] frames.
type Content struct {
	Head, Body []byte
	// LaterBytes is how much of the body follows Body, and is not at hand yet.
	LaterBytes int64
}

// Len is the number of bytes at hand.
func (c *Content) Len() int { return len(c.Head) + len(c.Body) }

func (w *Writer) data(c *Content) *Writer {
	head := min(len(c.Head), ChunkBytes)
	body := min(len(c.Body), ChunkBytes-head)
	w.binary(c.Head[:head], c.Body[:body])
	c.Head, c.Body = c.Head[head:], c.Body[body:]
	return w
}

func (w *Writer) opening(c *Content) *Writer {
	return w.size(int64(len(c.Head))).size(int64(len(c.Body)) + c.LaterBytes).data(c)
}

// An Opening is a message's declared sizes and its first bytes.
type Opening struct {
	HeadBytes, BodyBytes int64
	Data                 []byte
}

// SizeBytes is the size of the whole message.
func (o Opening) SizeBytes() int64 { return o.HeadBytes + o.BodyBytes }

func (r *Reader) opening() Opening {
	o := Opening{r.size(), r.size(), r.field().binary()}
	switch {
	case o.HeadBytes > MaxHeadBytes:
		r.fail(fault.TooLarge, headTooLarge, o.HeadBytes, MaxHeadBytes)
	case o.BodyBytes > math.MaxInt64-MaxHeadBytes:
		o.BodyBytes = math.MaxInt64 - MaxHeadBytes // Over any limit still, and safe to add to.
	case int64(len(o.Data)) > o.SizeBytes():
		r.fail(fault.Protocol, "%d bytes of a message that declares %d", len(o.Data), o.SizeBytes())
	}
	return o
}

// CheckSize refuses a message that is over the broker's limit.
func CheckSize(sizeBytes, limitBytes int64) *fault.Error {
	if sizeBytes <= limitBytes {
		return nil
	}
	return fault.New(fault.TooLarge, "a message of %d bytes, limit %d (%s); split it or raise --max-message-size, and with a memory journal --memory-limit",
		sizeBytes, limitBytes, humanize.IBytes(uint64(limitBytes)))
}

// CheckCost refuses what the broker would have to hold at once, and cannot. A limit of 0 is none.
func CheckCost(sizeBytes, maxCostBytes int64) *fault.Error {
	if maxCostBytes == 0 || sizeBytes <= maxCostBytes-OverheadBytes {
		return nil
	}
	return fault.New(fault.TooLarge, "the broker must hold %d bytes of a message at once, limit %d; use smaller properties or raise --memory-limit",
		sizeBytes, maxCostBytes-OverheadBytes)
}

// Send starts a message from a producer.
type Send struct {
	Link    uint64
	Durable bool
	Terms   Terms
	// Tx, which is left out if it is 0, is the transaction.
	Tx     uint64
	Stored Stored
	// Past, which is left out if nil, is for a member of a cluster.
	Past *Past
}

// Send appends the frame, and takes from content what fits.
func (w *Writer) Send(dst []byte, f Send, content *Content) []byte {
	if f.Past != nil {
		w.begin(dst, TypeSend, 9+storedFields+pastFields).number(f.Link).flag(f.Durable).opening(content).allTerms(f.Terms).number(f.Tx)
		return w.stored(f.Stored).past(f.Past).end()
	}
	if f.Stored.Format != 0 {
		return w.begin(dst, TypeSend, 9+storedFields).number(f.Link).flag(f.Durable).opening(content).allTerms(f.Terms).number(f.Tx).stored(f.Stored).end()
	}
	if f.Tx != 0 {
		return w.begin(dst, TypeSend, 9).number(f.Link).flag(f.Durable).opening(content).allTerms(f.Terms).number(f.Tx).end()
	}
	return w.begin(dst, TypeSend, 5+f.Terms.fields()).number(f.Link).flag(f.Durable).opening(content).terms(f.Terms).end()
}

// Send reads the frame.
func (r *Reader) Send() (Send, Opening, *fault.Error) {
	link, durable, opening := r.number(), r.flag(), r.opening()
	return Send{link, durable, r.terms(), optional(r, r.number), r.stored(), r.past()}, opening, r.End()
}

// Deliver starts a message for a consumer.
type Deliver struct {
	Link, Tag, ID  uint64
	Failures       uint32
	TimeMillis     int64
	Address        string
	Topic, Durable bool
	Terms          Terms
	// DeadLetter is nil, and left out, unless the broker has moved the message.
	DeadLetter *DeadLetter
	Stored     Stored
}

// A DeadLetter says where a message came from, why and when.
type DeadLetter struct {
	Queue      string
	Reason     uint8
	TimeMillis int64
	Failures   uint32
}

// alive fills the place of a [DeadLetter] when fields follow.
var alive DeadLetter

// Deliver appends the frame, and takes from content what fits.
func (w *Writer) Deliver(dst []byte, f *Deliver, content *Content) []byte {
	dead, fields := f.DeadLetter, 11+f.Terms.fields()
	if f.Stored.Format != 0 {
		dead, fields = cmp.Or(dead, &alive), 18+storedFields
	} else if dead != nil {
		fields = 18
	}
	w.begin(dst, TypeDeliver, fields).number(f.Link).number(f.Tag).number(f.ID).number(uint64(f.Failures)).
		size(f.TimeMillis).string(f.Address).flag(f.Topic).flag(f.Durable).opening(content)
	if dead == nil {
		return w.terms(f.Terms).end()
	}
	w.allTerms(f.Terms).string(dead.Queue).number(uint64(dead.Reason)).size(dead.TimeMillis).number(uint64(dead.Failures))
	if f.Stored.Format != 0 {
		w.stored(f.Stored)
	}
	return w.end()
}

// Deliver reads the frame into f. If f holds the last one read, an address that
// repeats costs no allocation.
func (r *Reader) Deliver(f *Deliver) (Opening, *fault.Error) {
	f.Link, f.Tag, f.ID = r.number(), r.number(), r.number()
	f.Failures, f.TimeMillis = uint32(r.field().uint(math.MaxUint32)), r.field().int()
	if address := r.field().text(); string(address) != f.Address {
		f.Address = string(address)
	}
	f.Topic, f.Durable = r.flag(), r.flag()
	opening := r.opening()
	f.Terms, f.DeadLetter = r.terms(), nil
	if r.fields > 0 {
		if dead := (DeadLetter{r.string(), uint8(r.field().uint(math.MaxUint8)), r.field().int(), uint32(r.field().uint(math.MaxUint32))}); dead != alive {
			f.DeadLetter = new(dead)
		}
	}
	f.Stored = r.stored()
	return opening, r.End()
}

// Chunk continues the message that a link has started.
type Chunk struct {
	Link uint64
	Data []byte
}

// Chunk appends the frame, and takes from content what fits.
func (w *Writer) Chunk(dst []byte, link uint64, content *Content) []byte {
	return w.begin(dst, TypeChunk, 2).number(link).data(content).end()
}

// Chunk reads the frame.
func (r *Reader) Chunk() (Chunk, *fault.Error) {
	return Chunk{r.number(), r.field().binary()}, r.End()
}

// An Assembly gathers a message's bytes in one allocation.
type Assembly struct {
	data                    []byte
	headBytes, missingBytes int64
}

// Assemble starts on a message. It takes a declared size on trust only up to trustBytes.
func Assemble(o Opening, trustBytes int64) Assembly {
	a := Assembly{headBytes: o.HeadBytes, missingBytes: o.SizeBytes() - int64(len(o.Data))}
	if a.missingBytes > 0 {
		a.data = append(make([]byte, 0, min(o.SizeBytes(), trustBytes)), o.Data...)
		return a
	}
	// In this form the compiler does not zero the memory first.
	whole := o.Data
	data := make([]byte, len(whole))
	copy(data, whole)
	a.data = data
	return a
}

// Incomplete reports whether chunks have yet to come.
func (a *Assembly) Incomplete() bool { return a.missingBytes > 0 }

// Add takes the data of a [Chunk].
func (a *Assembly) Add(data []byte) *fault.Error {
	if len(data) == 0 || int64(len(data)) > a.missingBytes {
		return fault.New(fault.Protocol, "%d bytes when %d of a message are missing", len(data), a.missingBytes)
	}
	a.data = append(a.data, data...)
	a.missingBytes -= int64(len(data))
	return nil
}

// Take returns the complete message and empties the assembly.
func (a *Assembly) Take() (head, body []byte) {
	if a.headBytes > 0 {
		head = a.data[:a.headBytes:a.headBytes]
	}
	body = a.data[a.headBytes:]
	*a = Assembly{}
	return head, body
}
