package peer_test

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/wire/amqp/codec"
	"github.com/troupemq/troupe/wire/amqp/peer"
)

func TestTheLoginFollowsTheUser(t *testing.T) {
	for user, want := range map[string]string{"": "ANONYMOUS", "ann": "PLAIN\xa0\x0b\x00ann\x00secret"} {
		c := peer.New(peer.Config{User: user, Password: "secret"})
		var events []peer.Event
		for _, b := range greeting(codec.Open{}, 1) {
			events = append(events, c.Input([]byte{b})...)
		}
		if out := c.Output(nil, math.MaxInt); !bytes.Contains(out, []byte(want)) || len(events) != 1 || events[0].Kind != peer.Opened {
			t.Errorf("the user %q wrote %q, and got %v", user, out, events)
		}
	}
}

func TestABadHandshakeIsAnError(t *testing.T) {
	offer := slices.Concat([]byte(codec.SASLHeader), frame(&codec.Mechanisms{Names: []string{"ANONYMOUS"}}))
	for want, input := range map[string][]byte{
		"as for AMQP 1.0":       []byte("AMQP\x00\x00\x09\x01"),
		"and not ANONYMOUS":     slices.Concat([]byte(codec.SASLHeader), frame(&codec.Mechanisms{Names: []string{"PLAIN"}})),
		"wrong user":            slices.Concat(offer, frame(&codec.Outcome{Code: codec.BadCredentials})),
		"not that of its":       slices.Concat(offer, frame(&codec.Open{})),
		"max-frame-size of 511": greeting(codec.Open{MaxFrameBytes: codec.Some(511)}, 1),
		"answers none":          slices.Concat(login(), frame(&codec.Open{}), frame(&codec.Begin{})),
		"go away":               slices.Concat(login(), frame(&codec.Open{}), frame(&codec.Close{Error: &codec.Error{Description: "go away"}})),
	} {
		c := peer.New(peer.Config{})
		if events := c.Input(input); len(events) > 0 || !c.Done() {
			t.Errorf("%s: got %v", want, events)
		}
		wantError(t, c.Err(), want)
	}
}

func TestBadFramesCloseTheConnectionWithAnError(t *testing.T) {
	for want, input := range map[string][]byte{
		"max-frame-size":         {0xff, 0xff, 0xff, 0xff, 2, 0, 0, channel},
		"no AMQP type":           frame(nil, 0x01),
		"has no session":         codec.AppendFrame(nil, channel+1, &codec.Flow{}),
		"in a session":           frame(&codec.Open{}),
		"is no link's":           frame(&codec.Detach{Handle: 99}),
		"answers none":           frame(&codec.Attach{Name: "c-1", Handle: 99, Receiver: true}),
		"takes none":             frame(&codec.Transfer{Handle: sendHandle, ID: codec.Some(0)}),
		"with no id":             frame(&codec.Transfer{Handle: receiveHandle}),
		"in the format":          frame(&codec.Transfer{Handle: receiveHandle, ID: codec.Some(0), Format: codec.Some(1)}),
		"in the middle of":       slices.Concat(delivery(0, true, "a"), delivery(1, false, "b")),
		"beyond the link's":      slices.Concat(delivery(0, false, "a"), delivery(1, false, "b")),
		"beyond the session's":   bytes.Repeat(delivery(0, true, ""), 1<<15),
		"disposition from 5 bac": frame(&codec.Disposition{Receiver: true, First: 5, Last: codec.Some(4), Settled: true}),
	} {
		s := newScript(t, codec.Open{}, 1)
		s.receiver.Grant(1)
		s.hears()
		s.Input(input)
		wantError(t, s.Err(), want)
		var told codec.Close
		s.hearsOnly(&told)
		wantError(t, told.Error, want)
	}
}

func TestTheBrokersEndIsAnsweredAndKeepsItsCause(t *testing.T) {
	s := newScript(t, codec.Open{}, 1)
	input := frame(&codec.End{Error: &codec.Error{Condition: codec.NotImplemented, Info: codec.MapOf("why", "not yet")}})
	s.Input(input)
	clear(input)
	s.hearsOnly(&codec.End{}, &codec.Close{})
	if cause, ok := errors.AsType[*codec.Error](s.Err()); !ok || !cause.Info.Get("why").Is("not yet") {
		t.Errorf("got %v", s.Err())
	}
	if _, err := s.NewSender(codec.Target{}); !errors.Is(err, peer.ErrNotReady) {
		t.Errorf("got %v", err)
	}
}

func TestHeartbeatsMeetTheBrokersTimeOutAndSilenceEndsTheConnection(t *testing.T) {
	s := newScript(t, codec.Open{IdleMillis: 2000}, 1)
	lastWritten, lastSaid := epoch, epoch
	for now := epoch; now.Sub(epoch) < time.Hour; {
		if now.Sub(epoch) < 5*time.Minute {
			s.says(frame(nil))
			lastSaid = now
		}
		wait := s.Tick(now)
		if s.Done() {
			if !errors.Is(s.Err(), fault.Timeout) || now.Sub(lastSaid) != time.Minute {
				t.Errorf("%v after %v of silence", s.Err(), now.Sub(lastSaid))
			}
			return
		}
		if now.Sub(lastWritten) > time.Second {
			t.Fatalf("nothing written for %v", now.Sub(lastWritten))
		}
		if len(s.hears()) > 0 {
			lastWritten = now
		}
		now = now.Add(wait)
	}
	t.Error("the silence went unnoticed")
}

func TestHeartbeatsDoNotProlongAHandshakeOrAClose(t *testing.T) {
	opening, closing := peer.New(peer.Config{}), newScript(t, codec.Open{}, 1).Conn
	opening.Input(login())
	closing.Close()
	for _, c := range []*peer.Conn{opening, closing} {
		c.Tick(epoch)
		c.Input(frame(nil))
		c.Tick(epoch.Add(time.Minute))
		wantError(t, c.Err(), "has not answered")
	}
}

func TestAFloodOfEchoesMakesOneAnswer(t *testing.T) {
	s := newScript(t, codec.Open{}, 1)
	echo := credit(0, 5, 0, 1)
	echo.Echo = true
	s.says(bytes.Repeat(frame(echo), 1000))
	var flow codec.Flow
	if s.hearsOnly(&flow); flow.Credit != codec.Some(5) {
		t.Errorf("got %+v", flow)
	}
}

func TestAnAttachMustFitTheBrokersFrames(t *testing.T) {
	s := newScript(t, codec.Open{MaxFrameBytes: codec.Some(512)}, 1)
	_, err := s.NewSender(codec.Target{Terminus: codec.Terminus{Address: strings.Repeat("a", 512)}})
	wantError(t, err, "max-frame-size is 512")
	s.hearsOnly()
}

// FuzzInput gives the same bytes to a new connection and to one at work.
func FuzzInput(f *testing.F) {
	f.Add(greeting(codec.Open{IdleMillis: 1, MaxFrameBytes: codec.Some(512)}, 1), uint8(3))
	f.Add(slices.Concat(delivery(0, true, "a"), delivery(0, false, "b"), frame(credit(1, 9, 2, 9)), frame(&codec.Close{})), uint8(255))
	f.Add(slices.Concat(frame(&codec.Disposition{Receiver: true, Last: codec.Some(9), State: accepted}), frame(&codec.End{})), uint8(40))
	f.Add(slices.Concat(frame(&codec.Attach{Name: "c-3", Receiver: true}), frame(&codec.Detach{}), frame(&codec.Detach{Handle: sendHandle})), uint8(9))
	f.Fuzz(func(t *testing.T, data []byte, stride uint8) {
		fresh, s := peer.New(peer.Config{}), newScript(t, codec.Open{MaxFrameBytes: codec.Some(512)}, 2)
		_, err := s.NewCoordinator()
		check(t, err)
		s.receiver.Grant(3)
		s.says(frame(credit(0, 3, 0, 2)))
		for piece := range slices.Chunk(data, int(stride)+1) {
			fresh.Input(piece)
			if s.sender.Ready() {
				_, err := s.sender.Send(make([]byte, 1500), nil)
				check(t, err)
			}
			for _, e := range s.Input(piece) {
				if e.Kind == peer.Settled && e.Count == 0 {
					t.Fatalf("got %+v", e)
				}
				if e.Kind == peer.Delivered && !s.Done() {
					check(t, s.Settle(e.ID, accepted))
				}
			}
			s.Tick(epoch)
			s.hears()
		}
		if s.Done() != (s.Err() != nil) || fresh.Done() != (fresh.Err() != nil) {
			t.Fatal("it ended without an error, or goes on after one")
		}
	})
}
