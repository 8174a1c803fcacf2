package frame

import "github.com/troupemq/troupe/actors/fault"

// Hello is the first frame from a client.
type Hello struct {
	MinVersion uint64
	MaxVersion uint64
	Client     string
	User       string
	Password   string
}

// Hello appends the frame.
func (w *Writer) Hello(dst []byte, f Hello) []byte {
	return w.begin(dst, TypeHello, 5).number(f.MinVersion).number(f.MaxVersion).string(f.Client).
		string(f.User).string(f.Password).end()
}

// Hello reads the frame.
func (r *Reader) Hello() (Hello, *fault.Error) {
	return Hello{r.number(), r.number(), r.string(), r.string(), r.string()}, r.End()
}

// Welcome accepts a [Hello].
type Welcome struct {
	Version           uint64
	Server            string
	HeartbeatMillis   int64
	MaxMessageBytes   int64
	MaxSessions       int64
	MaxLinks          int64
	MaxWindowMessages int64
	MaxWindowBytes    int64
	// PieceBytes is the most of a body that one [Send] or [Piece] may have. With 0 there are no pieces.
	PieceBytes int64
	// MaxCostBytes, unless 0, bounds the cost of either.
	MaxCostBytes int64
}

// Welcome appends the frame.
func (w *Writer) Welcome(dst []byte, f Welcome) []byte {
	return w.begin(dst, TypeWelcome, 10).number(f.Version).string(f.Server).size(f.HeartbeatMillis).
		size(f.MaxMessageBytes).size(f.MaxSessions).size(f.MaxLinks).size(f.MaxWindowMessages).size(f.MaxWindowBytes).
		size(f.PieceBytes).size(f.MaxCostBytes).end()
}

// Welcome reads the frame.
func (r *Reader) Welcome() (Welcome, *fault.Error) {
	return Welcome{
		r.number(), r.string(), r.size(), r.size(), r.size(), r.size(), r.size(), r.size(), optional(r, r.size), optional(r, r.size),
	}, r.End()
}

// Close is the last frame from either side.
type Close struct {
	Err *fault.Error
}

// Close appends the frame.
func (w *Writer) Close(dst []byte, f Close) []byte {
	return w.begin(dst, TypeClose, 2).fault(f.Err).end()
}

// Close reads the frame.
func (r *Reader) Close() (Close, *fault.Error) {
	return Close{r.fault()}, r.End()
}

// Heartbeat appends the frame, which has no fields.
func (w *Writer) Heartbeat(dst []byte) []byte { return w.begin(dst, TypeHeartbeat, 0).end() }
