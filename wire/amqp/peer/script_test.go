package peer_test

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/troupemq/troupe/wire/amqp/codec"
	"github.com/troupemq/troupe/wire/amqp/peer"
)

// reporter is what testing.T and rapid.T share.
type reporter interface {
	Helper()
	Fatalf(format string, args ...any)
}

func check(t reporter, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func wantError(t reporter, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("got the error %v, want one with %q", err, part)
	}
}

// The scripted broker's numbers differ from the client's, and its counts are about to wrap.
const (
	channel       = 7
	sendHandle    = 11
	receiveHandle = 12
	firstCount    = math.MaxUint32 - 1
)

var (
	epoch    = time.Unix(1e9, 0)
	accepted = codec.State{Outcome: codec.Accepted}
)

func frame(c codec.Composite, payload ...byte) []byte {
	return codec.EndFrame(append(codec.AppendFrame(nil, channel, c), payload...), 0)
}

func login() []byte {
	return slices.Concat([]byte(codec.SASLHeader), frame(&codec.Mechanisms{Names: []string{"PLAIN", "ANONYMOUS"}}), frame(&codec.Outcome{}), []byte(codec.AMQPHeader))
}

func greeting(open codec.Open, window uint32) []byte {
	return slices.Concat(login(), frame(&open), frame(&codec.Begin{RemoteChannel: codec.Some(0), NextOutgoingID: firstCount, IncomingWindow: window}))
}

// A script plays the broker, for what a real one does not do on request.
type script struct {
	t reporter
	*peer.Conn
	frameBytes       uint32
	sender, receiver *peer.Link
}

// A written is a frame from the client.
type written struct {
	codec.Descriptor
	value   codec.Value
	payload []byte
}

func newScript(t reporter, open codec.Open, window uint32) *script {
	s := &script{t: t, Conn: peer.New(peer.Config{ContainerID: "c"}), frameBytes: math.MaxUint32}
	if open.MaxFrameBytes.Set {
		s.frameBytes = open.MaxFrameBytes.Value
	}
	s.Input(greeting(open, window))
	s.Output(nil, math.MaxInt)
	var err error
	s.sender, err = s.NewSender(codec.Target{})
	check(t, err)
	s.receiver, err = s.NewReceiver(codec.Source{})
	check(t, err)
	s.says(frame(&codec.Attach{Name: "c-1", Handle: sendHandle, Receiver: true, Target: &codec.Target{}}),
		frame(&codec.Attach{Name: "c-2", Handle: receiveHandle, Source: &codec.Source{}, InitialDeliveryCount: codec.Some(firstCount)}))
	s.hears()
	return s
}

func (s *script) says(frames ...[]byte) []peer.Event {
	s.t.Helper()
	events := s.Input(slices.Concat(frames...))
	check(s.t, s.Err())
	return events
}

// hears takes all the output, which must be whole frames of an allowed size.
func (s *script) hears() (frames []written) {
	s.t.Helper()
	var data []byte
	for before := -1; len(data) > before; {
		before, data = len(data), s.Output(data, 700)
	}
	var splitter codec.Splitter
	for len(data) > 0 {
		f, rest, whole, err := splitter.Frame(data, s.frameBytes)
		if data = rest; !whole {
			s.t.Fatalf("a frame is cut short or wrong: %v", err)
		}
		var w written
		if len(f.Body) > 0 {
			if w.Descriptor, w.value, w.payload, err = f.Performative(); err != nil {
				s.t.Fatalf("%v", err)
			}
		}
		frames = append(frames, w)
	}
	return frames
}

// hearsOnly expects just these frames, and decodes into them.
func (s *script) hearsOnly(into ...codec.Composite) {
	s.t.Helper()
	frames := s.hears()
	if len(frames) != len(into) {
		s.t.Fatalf("got the frames %v, want %d", frames, len(into))
	}
	for i, f := range frames {
		decode(s.t, f, into[i])
	}
}

func decode(t reporter, f written, into codec.Composite) {
	t.Helper()
	if err := codec.Decode(f.value, into); err != nil {
		t.Fatalf("%v", err)
	}
}

func credit(count, credit, nextID, window uint32) *codec.Flow {
	return &codec.Flow{
		NextIncomingID: codec.Some(nextID), IncomingWindow: window,
		Handle: codec.Some(sendHandle), DeliveryCount: codec.Some(count), Credit: codec.Some(credit),
	}
}

func delivery(id uint32, more bool, payload string) []byte {
	return frame(&codec.Transfer{Handle: receiveHandle, ID: codec.Some(id), More: more}, []byte(payload)...)
}
