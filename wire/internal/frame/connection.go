package frame

import "github.com/troupemq/troupe/actors/fault"

// Hello is the first frame from a client.
type Hello struct {
	MinVersion uint64
	MaxVersion uint64
	Client     string
	User       string
	Password   string
	// Profile, unless empty, names one for the [Welcome] to carry.
	Profile string
	// Pulse asks for one, as a client does that has other hosts.
	Pulse bool
}

// BridgeClient begins the [Hello.Client] of a bridge.
const BridgeClient = "bridge "

// Hello appends the frame.
func (w *Writer) Hello(dst []byte, f Hello) []byte {
	fields := 5 + min(len(f.Profile), 1)
	if f.Pulse {
		fields = 7
	}
	w.begin(dst, TypeHello, fields).number(f.MinVersion).number(f.MaxVersion).string(f.Client).string(f.User).string(f.Password)
	if fields > 5 {
		w.string(f.Profile)
	}
	if f.Pulse {
		w.flag(true)
	}
	return w.end()
}

// Hello reads the frame.
func (r *Reader) Hello() (Hello, *fault.Error) {
	return Hello{r.number(), r.number(), r.string(), r.string(), r.string(), optional(r, r.string), optional(r, r.flag)}, r.End()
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
	// Profile is none if it has no name.
	Profile
	// PulseMillis, unless 0, is an interval, shorter than the heartbeat's, in which the broker sends something.
	PulseMillis int64
	Members     []Member
}

// A Profile is the settings that an operator has given a name. A number that is 0 is the client's to choose.
type Profile struct {
	Name, ClientID                                        string
	AckBatch                                              int64
	ProducerWindowBytes, ConsumerWindowBytes              int64
	ProducerMaxRate, ConsumerMaxRate                      float64
	BlockOnAck, BlockOnDurableSend, BlockOnNonDurableSend bool
}

// Welcome appends the frame.
func (w *Writer) Welcome(dst []byte, f Welcome) []byte {
	fields := 10
	if f.PulseMillis != 0 || len(f.Members) > 0 {
		fields = 22
	} else if f.Name != "" {
		fields = 20
	}
	w.begin(dst, TypeWelcome, fields).number(f.Version).string(f.Server).size(f.HeartbeatMillis).
		size(f.MaxMessageBytes).size(f.MaxSessions).size(f.MaxLinks).size(f.MaxWindowMessages).size(f.MaxWindowBytes).
		size(f.PieceBytes).size(f.MaxCostBytes)
	if fields > 10 {
		w.string(f.Name).string(f.ClientID).size(f.AckBatch).size(f.ProducerWindowBytes).size(f.ConsumerWindowBytes).
			rate(f.ProducerMaxRate).rate(f.ConsumerMaxRate).flag(f.BlockOnAck).flag(f.BlockOnDurableSend).flag(f.BlockOnNonDurableSend)
	}
	if fields > 20 {
		w.size(f.PulseMillis).members(f.Members)
	}
	return w.end()
}

// Welcome reads the frame.
func (r *Reader) Welcome() (Welcome, *fault.Error) {
	return Welcome{
		r.number(), r.string(), r.size(), r.size(), r.size(), r.size(), r.size(), r.size(), optional(r, r.size), optional(r, r.size),
		optional(r, r.profile), optional(r, r.size), optional(r, r.members),
	}, r.End()
}

func (r *Reader) profile() Profile {
	name := r.string()
	if name == "" && r.fields == 0 {
		return Profile{}
	}
	return Profile{name, r.string(), r.size(), r.size(), r.size(), r.rate(), r.rate(), r.flag(), r.flag(), r.flag()}
}

// Close is the last frame from either side.
type Close struct {
	Err *fault.Error
	// Members are where else to go.
	Members []Member
}

// Close appends the frame.
func (w *Writer) Close(dst []byte, f Close) []byte {
	if len(f.Members) > 0 {
		return w.begin(dst, TypeClose, 3).fault(f.Err).members(f.Members).end()
	}
	return w.begin(dst, TypeClose, 2).fault(f.Err).end()
}

// Close reads the frame.
func (r *Reader) Close() (Close, *fault.Error) {
	return Close{r.fault(), optional(r, r.members)}, r.End()
}

// Heartbeat appends the frame, with no fields.
func (w *Writer) Heartbeat(dst []byte) []byte { return w.begin(dst, TypeHeartbeat, 0).end() }
