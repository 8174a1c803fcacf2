package codec

import "github.com/troupemq/troupe/actors/fault"

// The types below have the specification's fields, in its order, up to the last
// that anybody uses. A zero field is null unless it is mandatory.

// Open starts a connection.
type Open struct {
	ContainerID, Hostname     string
	MaxFrameBytes, ChannelMax Optional
	IdleMillis                uint32
	OutgoingLocales           []string
	IncomingLocales           []string
	Offered, Desired          []string
	Properties                Value
}

func (*Open) descriptor() Descriptor { return DescribesOpen }

func (o *Open) fields(f *fields) {
	if f.writes {
		f.must() // Some clients leave out an id that is empty.
	}
	f.string(&o.ContainerID)
	f.string(&o.Hostname)
	f.optional(&o.MaxFrameBytes)
	f.ushort(&o.ChannelMax)
	f.uint(&o.IdleMillis)
	f.symbols(&o.OutgoingLocales)
	f.symbols(&o.IncomingLocales)
	f.symbols(&o.Offered)
	f.symbols(&o.Desired)
	f.mapping(&o.Properties)
}

// Begin starts a session.
type Begin struct {
	RemoteChannel                                  Optional
	NextOutgoingID, IncomingWindow, OutgoingWindow uint32
	HandleMax                                      Optional
}

func (*Begin) descriptor() Descriptor { return DescribesBegin }

func (b *Begin) fields(f *fields) {
	f.ushort(&b.RemoteChannel)
	f.must().uint(&b.NextOutgoingID)
	f.must().uint(&b.IncomingWindow)
	f.must().uint(&b.OutgoingWindow)
	f.optional(&b.HandleMax)
}

// The modes in which a link's sender settles.
const (
	SendUnsettled uint8 = iota
	SendSettled
	SendMixed
)

// The modes in which a link's receiver settles.
const (
	ReceiveFirst uint8 = iota
	ReceiveSecond
)

// Attach starts a link.
type Attach struct {
	Name   string
	Handle uint32
	// Receiver is the role of whoever sends the frame.
	Receiver              bool
	SendMode, ReceiveMode uint8
	Source                *Source
	// At most one of these is set.
	Target      *Target
	Coordinator *Coordinator

	Unsettled            Value
	IncompleteUnsettled  bool
	InitialDeliveryCount Optional
	MaxMessageBytes      uint64
	Offered, Desired     []string
	Properties           Value
}

func (*Attach) descriptor() Descriptor { return DescribesAttach }

func (a *Attach) fields(f *fields) {
	f.must().string(&a.Name)
	f.must().uint(&a.Handle)
	f.must().bool(&a.Receiver)
	f.ubyte(&a.SendMode, SendMixed)
	f.ubyte(&a.ReceiveMode, ReceiveFirst)
	nested(f, &a.Source)
	if next, _ := Value(f.data).Described(); a.Coordinator != nil || !f.writes && next == describesCoordinator {
		nested(f, &a.Coordinator)
	} else {
		nested(f, &a.Target)
	}
	f.mapping(&a.Unsettled)
	f.bool(&a.IncompleteUnsettled)
	f.optional(&a.InitialDeliveryCount)
	f.ulong(&a.MaxMessageBytes)
	f.symbols(&a.Offered)
	f.symbols(&a.Desired)
	f.mapping(&a.Properties)
}

// Flow gives a session's windows and, with a Handle, a link's credit.
type Flow struct {
	NextIncomingID                                 Optional
	IncomingWindow, NextOutgoingID, OutgoingWindow uint32
	Handle, DeliveryCount, Credit, Available       Optional
	Drain, Echo                                    bool
}

func (*Flow) descriptor() Descriptor { return DescribesFlow }

func (w *Flow) fields(f *fields) {
	f.optional(&w.NextIncomingID)
	f.must().uint(&w.IncomingWindow)
	f.must().uint(&w.NextOutgoingID)
	f.must().uint(&w.OutgoingWindow)
	f.optional(&w.Handle)
	f.optional(&w.DeliveryCount)
	f.optional(&w.Credit)
	f.optional(&w.Available)
	f.bool(&w.Drain)
	f.bool(&w.Echo)
}

// Transfer comes before a message, or a stretch of one.
type Transfer struct {
	Handle          uint32
	ID              Optional
	Tag             []byte
	Format          Optional
	Settled, More   bool
	ReceiveMode     uint8
	State           State
	Resume, Aborted bool
}

func (*Transfer) descriptor() Descriptor { return DescribesTransfer }

func (t *Transfer) fields(f *fields) {
	f.must().uint(&t.Handle)
	f.optional(&t.ID)
	f.binary(&t.Tag)
	f.optional(&t.Format)
	f.bool(&t.Settled)
	f.bool(&t.More)
	f.ubyte(&t.ReceiveMode, ReceiveFirst)
	f.state(&t.State)
	f.bool(&t.Resume)
	f.bool(&t.Aborted)
}

// Decode is [Decode] without its allocations.
func (t *Transfer) Decode(v Value) *fault.Error {
	f := reading(v, DescribesTransfer)
	t.fields(&f)
	return f.err
}

// Append is [AppendComposite] without its allocations.
func (t *Transfer) Append(out []byte) []byte {
	f := writing(out, DescribesTransfer)
	t.fields(&f)
	return f.finish()
}

// AppendWholeTransfer is [Transfer.Append] for the usual delivery, which is unsettled and
// fits one frame. Its tag has at most 32 bytes. A topic's message takes one for each subscriber.
func AppendWholeTransfer(out []byte, handle, id uint32, tag []byte) []byte {
	const fieldCount = 4
	out = append(out, codeDescribed, codeSmallUlong, byte(DescribesTransfer), codeList8, 0, fieldCount)
	first := len(out)
	out = appendUint(appendUint(out, handle), id)
	out = append(append(append(out, codeBinary8, byte(len(tag))), tag...), codeUint0)
	out[first-2] = byte(len(out) - first + 1)
	return out
}

// Disposition gives the state of the deliveries from First to Last.
type Disposition struct {
	// Receiver is the role of whoever sends the frame.
	Receiver bool
	First    uint32
	Last     Optional
	Settled  bool
	State    State
}

func (*Disposition) descriptor() Descriptor { return DescribesDisposition }

func (d *Disposition) fields(f *fields) {
	f.must().bool(&d.Receiver)
	f.must().uint(&d.First)
	f.optional(&d.Last)
	f.bool(&d.Settled)
	f.state(&d.State)
}

// Decode is [Decode] without its allocations.
func (d *Disposition) Decode(v Value) *fault.Error {
	f := reading(v, DescribesDisposition)
	d.fields(&f)
	return f.err
}

// Append is [AppendComposite] without its allocations.
func (d *Disposition) Append(out []byte) []byte {
	f := writing(out, DescribesDisposition)
	d.fields(&f)
	return f.finish()
}

// Detach ends a link.
type Detach struct {
	Handle uint32
	Closed bool
	Error  *Error
}

func (*Detach) descriptor() Descriptor { return DescribesDetach }

func (d *Detach) fields(f *fields) {
	f.must().uint(&d.Handle)
	f.bool(&d.Closed)
	nested(f, &d.Error)
}

// End ends a session.
type End struct{ Error *Error }

func (*End) descriptor() Descriptor { return DescribesEnd }
func (e *End) fields(f *fields)     { nested(f, &e.Error) }

// Close ends a connection.
type Close struct{ Error *Error }

func (*Close) descriptor() Descriptor { return DescribesClose }
func (c *Close) fields(f *fields)     { nested(f, &c.Error) }
