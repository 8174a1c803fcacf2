package frame

import "github.com/troupemq/troupe/actors/fault"

// SessionClosed ends a session and any link that it still has.
type SessionClosed struct {
	Session uint64
	Err     *fault.Error
}

// SessionClosed appends the frame.
func (w *Writer) SessionClosed(dst []byte, f SessionClosed) []byte {
	return w.begin(dst, TypeSessionClosed, 3).number(f.Session).fault(f.Err).end()
}

// SessionClosed reads the frame.
func (r *Reader) SessionClosed() (SessionClosed, *fault.Error) {
	return SessionClosed{r.number(), r.fault()}, r.End()
}

// LinkOpened says that a link's destination exists.
type LinkOpened struct {
	Link uint64
	// Name answers an [OpenTemporary], and is otherwise left out.
	Name string
}

// LinkOpened appends the frame.
func (w *Writer) LinkOpened(dst []byte, f LinkOpened) []byte {
	if f.Name != "" {
		return w.begin(dst, TypeLinkOpened, 2).number(f.Link).string(f.Name).end()
	}
	return w.begin(dst, TypeLinkOpened, 1).number(f.Link).end()
}

// LinkOpened reads the frame.
func (r *Reader) LinkOpened() (LinkOpened, *fault.Error) {
	return LinkOpened{r.number(), optional(r, r.string)}, r.End()
}

// LinkClosed ends a link.
type LinkClosed struct {
	Link uint64
	Err  *fault.Error
}

// LinkClosed appends the frame.
func (w *Writer) LinkClosed(dst []byte, f LinkClosed) []byte {
	return w.begin(dst, TypeLinkClosed, 3).number(f.Link).fault(f.Err).end()
}

// LinkClosed reads the frame.
func (r *Reader) LinkClosed() (LinkClosed, *fault.Error) {
	return LinkClosed{r.number(), r.fault()}, r.End()
}

// Confirmed carries a producer's two totals.
type Confirmed struct {
	Link         uint64
	Through      uint64
	GrantedBytes int64
}

// Confirmed appends the frame.
func (w *Writer) Confirmed(dst []byte, f Confirmed) []byte {
	return w.begin(dst, TypeConfirmed, 3).number(f.Link).number(f.Through).size(f.GrantedBytes).end()
}

// Confirmed reads the frame.
func (r *Reader) Confirmed() (Confirmed, *fault.Error) {
	return Confirmed{r.number(), r.number(), r.size()}, r.End()
}

// Refused turns down one of a producer's messages, or a consumer's [Settle], whose Request is then the Number.
type Refused struct {
	Link   uint64
	Number uint64
	Err    *fault.Error
}

// Refused appends the frame.
func (w *Writer) Refused(dst []byte, f Refused) []byte {
	return w.begin(dst, TypeRefused, 4).number(f.Link).number(f.Number).fault(f.Err).end()
}

// Refused reads the frame.
func (r *Reader) Refused() (Refused, *fault.Error) {
	return Refused{r.number(), r.number(), r.fault()}, r.End()
}

// Recall asks a producer for a [Want].
type Recall struct {
	Link uint64
}

// Recall appends the frame.
func (w *Writer) Recall(dst []byte, f Recall) []byte {
	return w.begin(dst, TypeRecall, 1).number(f.Link).end()
}

// Recall reads the frame.
func (r *Reader) Recall() (Recall, *fault.Error) {
	return Recall{r.number()}, r.End()
}

// Settled answers each [Settle] up to a request.
type Settled struct {
	Link    uint64
	Request uint64
	Err     *fault.Error
}

// Settled appends the frame.
func (w *Writer) Settled(dst []byte, f Settled) []byte {
	return w.begin(dst, TypeSettled, 4).number(f.Link).number(f.Request).fault(f.Err).end()
}

// Settled reads the frame.
func (r *Reader) Settled() (Settled, *fault.Error) {
	return Settled{r.number(), r.number(), r.fault()}, r.End()
}

// BrowseEnded follows a browser's last delivery.
type BrowseEnded struct {
	Link uint64
}

// BrowseEnded appends the frame.
func (w *Writer) BrowseEnded(dst []byte, f BrowseEnded) []byte {
	return w.begin(dst, TypeBrowseEnded, 1).number(f.Link).end()
}

// BrowseEnded reads the frame.
func (r *Reader) BrowseEnded() (BrowseEnded, *fault.Error) {
	return BrowseEnded{r.number()}, r.End()
}

// Held says why the broker takes nothing from a producer, or with no error that it does again.
type Held struct {
	Link uint64
	Err  *fault.Error
}

// Held appends the frame.
func (w *Writer) Held(dst []byte, f Held) []byte {
	return w.begin(dst, TypeHeld, 3).number(f.Link).fault(f.Err).end()
}

// Held reads the frame.
func (r *Reader) Held() (Held, *fault.Error) {
	return Held{r.number(), r.fault()}, r.End()
}
