package native

import (
	"fmt"

	"github.com/troupemq/troupe/wire/internal/frame"
)

// A signature tells a protocol by its first bytes.
type signature struct {
	name    string
	pattern string // '?' matches any byte
	// answer is the protocol's way to say no, if it has one.
	answer string
}

const (
	nativeName = "Troupe"

	refusal = "this port speaks Troupe's native protocol, not "

	tlsHandshakeFailure = "\x15\x03\x01\x00\x02\x02\x28"
	stompError          = "ERROR\nmessage:" + refusal + "STOMP\n\n\x00"
	mqtt3BadVersion     = "\x20\x02\x00\x01"
	mqtt5BadVersion     = "\x20\x03\x00\x84\x00"
)

// signatures are tried in order.
var signatures = func() []signature {
	all := []signature{
		{nativeName, frame.Preamble, ""},
		{"TLS", "\x16\x03", tlsHandshakeFailure},
		// An AMQP server refuses by sending the header that it would accept.
		{"AMQP 1.0", "AMQP?\x01\x00\x00", frame.Preamble},
		{"AMQP 0-9-1", "AMQP????", frame.Preamble},
		{"STOMP", "CONNECT\n", stompError},
		{"STOMP", "CONNECT\r", stompError},
		{"STOMP", "STOMP", stompError},
		{"Artemis Core", "ARTEMIS", ""},
		{"OpenWire", "\x00\x00??\x01ActiveMQ", ""},
	}
	for _, length := range []string{"?", "??", "???"} {
		all = append(all,
			signature{"MQTT", "\x10" + length + "\x00\x04MQTT\x05", mqtt5BadVersion},
			signature{"MQTT", "\x10" + length + "\x00\x04MQTT?", mqtt3BadVersion},
			signature{"MQTT", "\x10" + length + "\x00\x06MQIsdp", mqtt3BadVersion})
	}
	const body = refusal + "HTTP; the management API is on the port of --http\n"
	badRequest := fmt.Sprintf("HTTP/1.1 400 Bad Request\r\nContent-Type: text/plain\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s",
		len(body), body)
	for _, method := range []string{"GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH", "PRI"} {
		all = append(all, signature{"HTTP", method + " ", badRequest})
	}
	return all
}()

// detectBytes is enough to decide on any signature.
const detectBytes = 16

// detect returns the signature that a connection's first bytes match.
// If there is none, undecided says whether more bytes could change that.
func detect(first []byte) (match *signature, undecided bool) {
	for i := range signatures {
		switch s := &signatures[i]; {
		case !s.agrees(first):
		case len(first) >= len(s.pattern):
			return s, false
		default:
			undecided = true
		}
	}
	return nil, undecided
}

func (s *signature) agrees(first []byte) bool {
	for i := range min(len(first), len(s.pattern)) {
		if s.pattern[i] != '?' && s.pattern[i] != first[i] {
			return false
		}
	}
	return true
}
