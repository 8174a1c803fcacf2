package cost

import (
	"bytes"

	"github.com/troupemq/troupe/wire/internal/frame"
	"github.com/troupemq/troupe/wire/internal/wiretest"
)

const (
	session, producerLink, consumerLink = 1, 1, 2
	costBytes                           = bodyBytes + 256
)

type nativeClient struct {
	*progress
	out                     []byte
	splitter                frame.Splitter
	reader                  frame.Reader
	greeted, wanting        bool
	opening, credited       int
	usedBytes, grantedBytes int64
	missingBytes            int64
	tx                      int
}

func dialNative(p *progress) client {
	c := &nativeClient{progress: p, out: []byte(frame.Preamble)}
	c.write(frame.TypeHello, 1, 1, "", "", "")
	c.write(frame.TypeOpenSession, session)
	if p.to != "" {
		c.opening++
		c.write(frame.TypeOpenProducer, session, producerLink, p.to, window, 0, 0)
	}
	if p.from != "" {
		c.opening++
		c.write(frame.TypeOpenConsumer, session, consumerLink, p.from, 0)
		c.credit()
	}
	return c
}

func (c *nativeClient) write(kind frame.Type, fields ...any) {
	c.out = append(c.out, wiretest.Frame(kind, fields...)...)
}

func (c *nativeClient) credit() {
	c.credited = c.acked
	c.write(frame.TypeCredit, consumerLink, c.acked+window, (c.acked+window)*bodyBytes, c.acked*bodyBytes)
}

func (c *nativeClient) ready() bool { return c.opening == 0 }

func (c *nativeClient) speak() (out []byte) {
	if c.play(c); c.acked-c.credited >= window/2 {
		c.credit()
	}
	out, c.out = c.out, nil
	return out
}

func (c *nativeClient) canSend() bool {
	covered := c.usedBytes+costBytes <= c.grantedBytes
	if !covered && !c.wanting {
		c.usedBytes = c.grantedBytes
		c.write(frame.TypeWant, producerLink, c.usedBytes, costBytes)
	}
	c.wanting = !covered
	return covered
}

func (c *nativeClient) send() {
	c.usedBytes += costBytes
	c.write(frame.TypeSend, producerLink, c.durable, 0, bodyBytes, body, frame.DefaultPriority, 0, 0, c.tx)
}

func (c *nativeClient) ack(through int) {
	c.write(frame.TypeSettle, consumerLink, c.acked+1, through, 0, 0, c.tx)
}

func (c *nativeClient) begin() {
	c.tx++
	c.write(frame.TypeBegin, session, c.tx, 0)
}

func (c *nativeClient) commit() { c.write(frame.TypeCommit, session, c.tx, c.tx) }

func (c *nativeClient) hear(data []byte) {
	if !c.greeted {
		data, c.greeted = bytes.CutPrefix(data, []byte(frame.Preamble))
	}
	for {
		next, rest, err := c.splitter.Next(data)
		if err != nil {
			c.t.Fatal(err)
		} else if next == nil {
			return
		}
		data = rest
		if !c.take(next) {
			c.t.Fatalf("the broker sent %q", wiretest.Describe(c.t, wiretest.Framed(next)))
		}
	}
}

func (c *nativeClient) take(data []byte) (expected bool) {
	kind, err := c.reader.Begin(data)
	if err != nil {
		return false
	}
	switch kind {
	case frame.TypeWelcome, frame.TypeHeartbeat:
		return true
	case frame.TypeLinkOpened:
		c.opening--
		return true
	case frame.TypeConfirmed:
		f, err := c.reader.Confirmed()
		c.confirmed, c.grantedBytes = int(f.Through), f.GrantedBytes
		return err == nil
	case frame.TypeDeliver:
		opening, err := c.reader.Deliver(new(frame.Deliver))
		c.missingBytes = opening.SizeBytes()
		c.fill(opening.Data)
		return err == nil
	case frame.TypeChunk:
		f, err := c.reader.Chunk()
		c.fill(f.Data)
		return err == nil
	case frame.TypeAnswer:
		f, err := c.reader.Answer()
		c.committed++
		return err == nil && f.Err == nil
	default:
		return false
	}
}

func (c *nativeClient) fill(data []byte) {
	if c.missingBytes -= int64(len(data)); c.missingBytes == 0 {
		c.received++
	}
}
