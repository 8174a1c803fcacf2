package server

import (
	"bytes"

	"github.com/troupemq/troupe/wire/internal/compressed"
	"github.com/troupemq/troupe/wire/internal/frame"
	"github.com/troupemq/troupe/wire/transport/websocket"
)

// A signature tells a protocol by its first bytes.
type signature struct {
	name    string
	pattern string // '?' matches any byte
	// answer is the protocol's way to say no, if it has one.
	answer string
}

const (
	notSpoken = "this port speaks Troupe's native protocol, AMQP 1.0 and STOMP, not "

	httpGet             = "GET "
	amqpHeader          = "AMQP\x00\x01\x00\x00"
	tlsHandshakeFailure = "\x15\x03\x01\x00\x02\x02\x28"
	stompError          = "ERROR\nmessage:this port does not speak STOMP\n\n\x00"
	mqtt3BadVersion     = "\x20\x02\x00\x01"
	mqtt5BadVersion     = "\x20\x03\x00\x84\x00"
)

// signatures are tried in order.
var signatures = func() []signature {
	all := []signature{
		{nativeName, frame.Preamble, ""},
		{compressedName, compressed.Preamble, ""},
		{"TLS", "\x16\x03", tlsHandshakeFailure},
		{amqpName, amqpHeader, frame.Preamble},
		{amqpName, "AMQP\x03\x01\x00\x00", frame.Preamble},
		// An AMQP server refuses by sending the header that it would accept.
		{"AMQP 0-9-1", "AMQP\x00\x00\x09\x01", amqpHeader},
		{"AMQP of another version", "AMQP????", amqpHeader},
		{"Artemis Core", "ARTEMIS", ""},
		{"OpenWire", "\x00\x00??\x01ActiveMQ", ""},
	}
	// A STOMP client that skips CONNECT is owed an ERROR frame.
	for _, command := range []string{"CONNECT", "STOMP", "SEND", "SUBSCRIBE", "UNSUBSCRIBE", "ACK", "NACK", "BEGIN", "COMMIT", "ABORT", "DISCONNECT"} {
		all = append(all, signature{stompName, command + "\n", stompError}, signature{stompName, command + "\r", stompError})
	}
	for _, length := range []string{"?", "??", "???"} {
		all = append(all,
			signature{"MQTT", "\x10" + length + "\x00\x04MQTT\x05", mqtt5BadVersion},
			signature{"MQTT", "\x10" + length + "\x00\x04MQTT?", mqtt3BadVersion},
			signature{"MQTT", "\x10" + length + "\x00\x06MQIsdp", mqtt3BadVersion})
	}
	badRequest := string(websocket.Refusal("400 Bad Request", notSpoken+"HTTP; the management API is on the port of --http"))
	for _, method := range []string{"GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH", "PRI"} {
		all = append(all, signature{"HTTP", method + " ", badRequest})
	}
	return all
}()

// maxLineEndBytes bounds the line ends that may come before STOMP's first frame.
const maxLineEndBytes = 1024

// detect returns the signature that a connection's first bytes match.
// If there is none, undecided says whether more bytes could change that.
func detect(first []byte) (match *signature, undecided bool) {
	lineEnds := len(first) - len(bytes.TrimLeft(first, "\r\n"))
	if lineEnds > maxLineEndBytes {
		return nil, false
	}
	first = first[lineEnds:]
	for i := range signatures {
		switch s := &signatures[i]; {
		case !s.agrees(first), lineEnds > 0 && s.name != stompName:
		case len(first) >= len(s.pattern):
			return s, false
		default:
			undecided = true
		}
	}
	return nil, undecided
}

// ProtocolOf names the protocol that starts with these bytes, for a log.
func ProtocolOf(first []byte) string {
	if match, _ := detect(first); match != nil {
		return match.name
	}
	return "unknown"
}

func (s *signature) agrees(first []byte) bool {
	for i := range min(len(first), len(s.pattern)) {
		if s.pattern[i] != '?' && s.pattern[i] != first[i] {
			return false
		}
	}
	return true
}
