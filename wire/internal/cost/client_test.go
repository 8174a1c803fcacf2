package cost

import "testing"

var body = make([]byte, bodyBytes)

// A client is one protocol's end of a connection. It has no I/O and no clock.
type client interface {
	// speak returns what it has to say now, and hear takes the broker's bytes.
	speak() []byte
	hear(data []byte)
	// ready says that its links are open.
	ready() bool
}

type dialer func(*progress) client

var dialers = map[string]dialer{"native": dialNative, "amqp": dialAMQP, "stomp": dialSTOMP}

// A role with only to is a producer's, and one with only from a consumer's, whose acks wait for
// nothing. One with both forwards each message in a transaction.
type role struct {
	from, to string
	durable  bool
	window   int
}

// progress is the part of a client that is the same in every protocol.
type progress struct {
	t *testing.T
	role
	goal, sent, confirmed int
	received, acked       int
	commits, committed    int
}

// moves are what a protocol can do. Each but ack is for one message.
type moves interface {
	canSend() bool
	send()
	// ack covers those after progress.acked, through the given one.
	ack(through int)
	begin()
	commit()
}

func (p *progress) forwards() bool { return p.from != "" && p.to != "" }

func (p *progress) play(m moves) {
	switch {
	case p.to == "":
		if p.acked < p.received {
			m.ack(p.received)
			p.acked = p.received
		}
	case p.from == "":
		for p.sent < p.goal && p.sent-p.confirmed < p.window && m.canSend() {
			p.sent++
			m.send()
		}
	case p.commits < p.sent: // A step after its work, which must not have been written by itself.
		p.commits++
		m.commit()
	case p.committed == p.sent && p.sent < min(p.goal, p.received) && m.canSend():
		p.sent++
		m.begin()
		m.ack(p.sent)
		p.acked++
		m.send()
	}
}
