package play

import (
	"slices"
	"time"

	"github.com/troupemq/troupe/sim/internal/guest"
)

const (
	nativeProtocol = "native"
	amqpProtocol   = "amqp"
	stompProtocol  = "stomp"
)

var protocols = []string{nativeProtocol, amqpProtocol, stompProtocol}

// A speech is how a client talks to its broker. The zero value is the native protocol.
type speech struct {
	// The seed picks one of choices.
	choices []string
	guest.Manners
	// user is empty for one who has every right.
	user string
}

func compileProtocol(a *arguments) action {
	s := speech{choices: protocols, user: a.speech.user}
	if name := a.oneOf("protocol", a.required("a protocol"), append(slices.Clone(protocols), "any")); name != "any" {
		s.choices = []string{name}
	}
	s.Manners = guest.Manners{
		Heartbeat: a.duration("heartbeat", 10*time.Second), FrameBytes: int(a.bytes("frame", 64<<10)), WindowFrames: a.count("window", 2048),
		DrainPercent: a.percent("drain"), ShrinkPercent: a.percent("shrink"),
	}
	switch {
	case s.Heartbeat < 500*time.Millisecond || s.Heartbeat > 20*time.Second || s.Heartbeat%time.Millisecond != 0:
		a.fail("heartbeat must be a whole number of milliseconds, from 500ms to 20s")
	case s.FrameBytes < 512 || s.WindowFrames == 0:
		a.fail("a frame has at least 512 bytes, and a window at least 1 frame")
	}
	a.speech = s
	return effect(func(*play) {})
}

// A need is an option or a step that not every protocol can say, and whether it is in use.
type need struct {
	what   string
	wanted bool
}

var ableTo = map[string][]string{
	"reconnect": {nativeProtocol}, "rate": {nativeProtocol}, "xa": {nativeProtocol}, "ask": {nativeProtocol}, "transacted": {nativeProtocol},
	"shared": {nativeProtocol, amqpProtocol}, "exclusive": {nativeProtocol, stompProtocol},
}

func (n need) barredBy(protocol string) bool {
	return n.wanted && !slices.Contains(ableTo[n.what], protocol)
}

// speechFor settles how a new client talks, which is natively if no other choice meets its needs.
func (a *arguments) speechFor(client string, needs ...need) speech {
	s := a.speech
	for _, n := range needs {
		s.choices = slices.DeleteFunc(slices.Clone(s.choices), n.barredBy)
	}
	a.speeches = setDefault(a.speeches, client, s)
	return s
}

// require is for a client that has been introduced.
func (a *arguments) require(client string, needs ...need) {
	choices := a.speeches[client].choices
	for _, n := range needs {
		if i := slices.IndexFunc(choices, n.barredBy); i >= 0 {
			a.fail("%s may speak %s, which has no %s; use another client", client, choices[i], n.what)
		}
	}
}
