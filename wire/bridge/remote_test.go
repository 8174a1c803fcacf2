package bridge_test

import (
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/bridgeinfo"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/internal/brokertest/fleet"
	"github.com/troupemq/troupe/wire/internal/frame"
	"github.com/troupemq/troupe/wire/server"
)

func TestAPassiveNodesRedirectIsFollowed(t *testing.T) {
	r := newSites(t, 1, false, troupe.Config{}, troupe.Config{})
	passive := server.NewPassive(server.PassiveConfig{Clock: r.Clock, Logger: slog.New(slog.DiscardHandler), Members: func() []server.Member {
		return []server.Member{{Address: "standby:5672"}, {Address: "far:5672", Active: true}}
	}})
	r.impostors = map[string]supervision.Acceptor{"standby:5672": passive.Accept}
	r.source.Send("out", fleet.Durable("1")...)
	r.define(func(b *actors.Bridge) { b.URL = "troupe://standby" })
	r.sink.Consume("in").Expect("1")
	if s := r.status(); s.Peer != "far:5672" || s.Failures != 1 {
		t.Errorf("%+v", s)
	}
}

// A script is a peer that says its words and no more. With a broker behind it, it first lets that
// speak until the bridge gives credit, and its words are made for the bridge's link.
type script struct {
	broker   supervision.Handler
	words    func(link uint64) []byte
	link     uint64
	credit   frame.Credit // the first
	preamble int
	splitter frame.Splitter
}

func (s *script) Input(data []byte) {
	if s.broker == nil || s.link != 0 {
		return
	}
	s.broker.Input(data)
	n := min(len(data), len(frame.Preamble)-s.preamble)
	for s.preamble, data = s.preamble+n, data[n:]; ; {
		var whole []byte
		if whole, data, _ = s.splitter.Next(data); whole == nil {
			return
		}
		var reader frame.Reader
		if kind, _ := reader.Begin(whole); kind == frame.TypeCredit {
			s.credit, _ = reader.Credit()
			s.link = s.credit.Link
		}
	}
}

func (s *script) Output(scratch []byte, room int) ([]byte, bool) {
	if s.broker != nil && s.link == 0 {
		return s.broker.Output(scratch, room)
	}
	words := s.words
	if s.words = nil; words == nil {
		return nil, false
	}
	return words(s.link), false
}

func (s *script) Closed(cause error) {
	if s.broker != nil {
		s.broker.Closed(cause)
	}
}

func pullFromScript(tb testing.TB, behindBroker bool, words func(link uint64) []byte) *twoSites {
	r := newSites(tb, 1, true, troupe.Config{}, troupe.Config{MemoryLimit: 256 << 10})
	r.impostors = map[string]supervision.Acceptor{"far:5672": func(stream supervision.Stream) supervision.Handler {
		s := &script{words: words}
		if behindBroker {
			s.broker = r.far.Broker.Server.Accept(stream)
		}
		return s
	}}
	r.define()
	return r
}

func deliver(link, tag uint64, format actors.Format, head string, bodyBytes int, laterBytes int64) []byte {
	f := &frame.Deliver{Link: link, Tag: tag, Stored: frame.Stored{Format: uint8(format)}}
	return new(frame.Writer).Deliver(nil, f, &frame.Content{Head: []byte(head), Body: make([]byte, bodyBytes), LaterBytes: laterBytes})
}

func TestAPeerThatIsNoGoodTroupeIsAStatus(t *testing.T) {
	var w frame.Writer
	const native, window = actors.FormatNative, 16 << 10
	welcome := w.Welcome([]byte(frame.Preamble), frame.Welcome{Version: 1, HeartbeatMillis: 1000})
	for cause, words := range map[string][]byte{
		"does not speak":   []byte("HTTP/1.1 400 Bad Request\r\n"),
		"has said nothing": nil,
		"out of turn":      w.Recall([]byte(frame.Preamble), frame.Recall{Link: 1}),
		"a frame of":       slices.Concat(welcome, []byte{0xce, 0xff, 0xff, 0xff, 0xff}),
		"not asked for":    w.OpenSession(slices.Clone(welcome), frame.OpenSession{Session: 1}),
	} {
		pullFromScript(t, false, func(uint64) []byte { return words }).awaitState(bridgeinfo.Retrying, cause)
	}
	for cause, words := range map[string]func(link uint64) []byte{
		"tag 2 out of turn": func(link uint64) []byte { return deliver(link, 2, native, "", 1, 0) },
		"more than its credit": func(link uint64) []byte {
			return slices.Concat(deliver(link, 1, native, "", 1, 0), deliver(link, 2, native, "", 1, 1<<40))
		},
		"more of a body": func(link uint64) []byte { return deliver(link, 1, native, "", 3*window, 1<<40) },
	} {
		pullFromScript(t, true, words).awaitState(bridgeinfo.Retrying, cause)
	}
	for cause, format := range map[string]actors.Format{"unknown format 9": 9, "not of the format": native} {
		r := pullFromScript(t, true, func(link uint64) []byte { return deliver(link, 1, format, "no head", 1, 0) })
		r.awaitState(bridgeinfo.Running, cause)
		r.sink.Consume("in").Expect()
	}
}

func TestABrokerThatHasNoIdentityIsTooOld(t *testing.T) {
	var w frame.Writer
	words := w.Welcome([]byte(frame.Preamble), frame.Welcome{Version: 1, HeartbeatMillis: 1000})
	r := pullFromScript(t, false, func(uint64) []byte { return words })
	r.Pass(100 * time.Millisecond)
	// An older broker takes the identify, and denies a step that it does not know.
	for _, answer := range []frame.Answer{{Request: 3}, {Request: 5, Err: &fault.Error{Code: fault.InvalidValue}}} {
		r.Cables[1].Write(w.Answer(nil, answer))
		r.Pass(100 * time.Millisecond)
	}
	r.awaitState(bridgeinfo.Retrying, "too old")
}

func FuzzWhatAPeerSays(f *testing.F) {
	var w frame.Writer
	const link = 9
	f.Add(deliver(link, 1, actors.FormatNative, "", 5, 0))
	f.Add(w.Chunk(deliver(link, 1, actors.FormatSTOMP, "a:b\n", 5, 1<<20), link, &frame.Content{Body: []byte("more")}))
	f.Add(w.Refused(nil, frame.Refused{Link: link, Err: &fault.Error{Code: fault.Full}}))
	f.Add(w.Answer(nil, frame.Answer{Request: 14, Branches: []frame.Branch{{Xid: frame.Xid{Global: "g"}}}, More: true}))
	f.Add(w.Close(nil, frame.Close{Members: []frame.Member{{Address: "elsewhere"}}}))
	f.Fuzz(func(t *testing.T, words []byte) {
		r := pullFromScript(t, true, func(got uint64) []byte {
			if got != link {
				t.Errorf("the seeds are for link %d, and the bridge has %d", link, got)
			}
			return words
		})
		r.Until("it has given the peer up", func() bool { return r.status().Failures > 0 })
	})
}
