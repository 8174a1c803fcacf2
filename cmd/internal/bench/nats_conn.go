package bench

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"

	"github.com/troupemq/troupe/wire/client"
)

// natsScheme is for the comparison, where NATS gets a client as lean as the
// others'. A queue is a JetStream work queue, and a topic a core subject.
const natsScheme = "nats://"

const natsBufferBytes = 256 << 10

type natsConn struct {
	endpoint
	socket net.Conn
	prefix string        // of its inboxes
	dirty  chan struct{} // wakes the writer
	gone   chan struct{}

	mutex sync.Mutex
	waiters
	out          []byte
	pings, pongs uint64
	// A subscription's id is its index.
	subscriptions []*natsSubscription
	// touched are those that have had messages in this read.
	touched []*natsSubscription
}

// A natsSubscription hands each message to take, under the connection's lock. Its bytes are valid only during the call.
type natsSubscription struct {
	waiters
	conn        *natsConn
	id, subject string
	take        func(reply, body []byte) error
	// endRun follows the messages of one read.
	endRun  func()
	touched bool
}

func dialNATS(ctx context.Context, e endpoint) (connection, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", strings.TrimPrefix(e.url, natsScheme))
	if err != nil {
		return nil, err
	}
	if e.tls != nil {
		// The server greets in the clear, and then says no more until the handshake.
		stop := context.AfterFunc(ctx, func() { socket.Close() })
		_, err := bufio.NewReader(socket).ReadSlice('\n')
		if !stop() || err != nil {
			return nil, errors.Join(cmp.Or(context.Cause(ctx), err), socket.Close())
		}
		socket = tls.Client(socket, e.tls)
	}
	c := &natsConn{endpoint: e, socket: socket, prefix: "_INBOX." + rand.Text()[:10] + ".", dirty: make(chan struct{}, 1), gone: make(chan struct{})}
	c.changed.L, c.out = &c.mutex, []byte(`CONNECT {"verbose":false,"echo":true,"headers":true,"no_responders":true,"protocol":1}`+"\r\n")
	go c.write()
	go func() { c.end(c.read()) }()
	if err := c.ping(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// when waits until ready says so, and then appends to the output. Both run under the lock, and either may be nil.
func (c *natsConn) when(ctx context.Context, w *waiters, ready func() bool, write func(out []byte) []byte) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if err := w.await(ctx, &c.waiters, ready); err != nil || write == nil {
		return err
	}
	c.enqueue(write(c.out))
	return nil
}

func (c *natsConn) enqueue(out []byte) {
	c.out = out
	select {
	case c.dirty <- struct{}{}:
	default:
	}
}

func (c *natsConn) write() {
	for spare := []byte(nil); ; {
		select {
		case <-c.dirty:
		case <-c.gone:
			return
		}
		c.mutex.Lock()
		spare, c.out = c.out, spare[:0]
		c.mutex.Unlock()
		if len(spare) == 0 {
			continue
		}
		if _, err := c.socket.Write(spare); err != nil {
			c.socket.Close() // The reader reports it.
		}
	}
}

// read parses in place. The buffer grows to natsBufferBytes while reads fill it, and beyond for one long message.
func (c *natsConn) read() error {
	for buffer := make([]byte, 0, 4<<10); ; {
		n, err := c.socket.Read(buffer[len(buffer):cap(buffer)])
		if err != nil {
			return fmt.Errorf("connection lost: %w", err)
		}
		buffer = buffer[:len(buffer)+n]
		rest, err := c.input(buffer)
		switch {
		case err != nil:
			return err
		case len(rest) > c.largestBytes+2*headBytes:
			return fmt.Errorf("NATS said %.200q", rest)
		case len(buffer) == cap(buffer) && (len(buffer) < natsBufferBytes || len(rest) == len(buffer)):
			buffer = append(make([]byte, 0, 4*len(buffer)), rest...)
		case len(rest) < len(buffer):
			buffer = append(buffer[:0], rest...)
		}
	}
}

// input returns the start of what has not all come.
func (c *natsConn) input(data []byte) (rest []byte, err error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for length := 1; length > 0 && err == nil; data = data[length:] {
		switch length = bytes.IndexByte(data, '\n') + 1; {
		case length == 0, bytes.HasPrefix(data, []byte("INFO")):
		case bytes.HasPrefix(data, []byte("MSG ")):
			length, err = c.readMessage(data, length)
		case bytes.HasPrefix(data, []byte("PING")):
			c.enqueue(append(c.out, "PONG\r\n"...))
		case bytes.HasPrefix(data, []byte("PONG")):
			c.pongs++
			c.changed.Broadcast()
		default: // No workload sends headers, so an HMSG is a status, such as 503.
			err = fmt.Errorf("NATS said %.200q", data)
		}
	}
	for _, s := range c.touched {
		s.touched = false
		s.endRun()
	}
	c.touched = c.touched[:0]
	return data, err
}

// readMessage takes data that starts with MSG SUBJECT ID [REPLY] SIZE. It returns the length with the body, or 0 if that has yet to come.
func (c *natsConn) readMessage(data []byte, lineBytes int) (length int, _ error) {
	space := []byte(" ")
	_, fields, _ := bytes.Cut(bytes.TrimRight(data[len("MSG "):lineBytes], "\r\n"), space)
	idText, fields, _ := bytes.Cut(fields, space)
	reply, sizeText, hasReply := bytes.Cut(fields, space)
	if !hasReply {
		reply, sizeText = nil, reply
	}
	id, idErr := strconv.Atoi(string(idText))
	size, sizeErr := strconv.Atoi(string(sizeText))
	if idErr != nil || sizeErr != nil || uint(id) >= uint(len(c.subscriptions)) || uint(size) > uint(c.largestBytes+headBytes) {
		return 0, fmt.Errorf("NATS said %.200q", data[:lineBytes])
	}
	if length = lineBytes + size + len("\r\n"); length > len(data) {
		return 0, nil
	}
	s := c.subscriptions[id]
	if !s.touched {
		s.touched, c.touched = true, append(c.touched, s)
	}
	s.err = cmp.Or(s.err, s.take(reply, data[lineBytes:][:size]))
	return length, nil
}

func (c *natsConn) end(cause error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.err = cause
	c.changed.Broadcast()
	for _, s := range c.subscriptions {
		s.changed.Broadcast()
	}
	close(c.gone)
}

// ping returns when the server has read all that came before.
func (c *natsConn) ping(ctx context.Context) error {
	var number uint64
	err := c.when(ctx, &c.waiters, nil, func(out []byte) []byte {
		c.pings++
		number = c.pings
		return append(out, "PING\r\n"...)
	})
	return cmp.Or(err, c.when(ctx, &c.waiters, func() bool { return c.pongs >= number }, nil))
}

// subscribe takes an empty subject for a new inbox.
func (c *natsConn) subscribe(ctx context.Context, subject string, take func(reply, body []byte) error) (*natsSubscription, error) {
	s := &natsSubscription{conn: c, take: take}
	s.changed.L, s.endRun = &c.mutex, s.changed.Broadcast
	return s, s.when(ctx, nil, func(out []byte) []byte {
		s.id, c.subscriptions = strconv.Itoa(len(c.subscriptions)), append(c.subscriptions, s)
		s.subject = cmp.Or(subject, c.prefix+s.id)
		return fmt.Appendf(out, "SUB %s %s\r\n", s.subject, s.id)
	})
}

func (s *natsSubscription) when(ctx context.Context, ready func() bool, write func([]byte) []byte) error {
	return s.conn.when(ctx, &s.waiters, ready, write)
}

func (s *natsSubscription) appendUnsubscribe(out []byte) []byte {
	return fmt.Appendf(out, "UNSUB %s\r\n", s.id)
}

func appendPublish(out []byte, subject, reply string, body []byte) []byte {
	out = append(append(append(out, "PUB "...), subject...), ' ')
	if reply != "" {
		out = append(append(out, reply...), ' ')
	}
	out = append(strconv.AppendInt(out, int64(len(body)), 10), "\r\n"...)
	return append(append(out, body...), "\r\n"...)
}

func checkJetStream(answer []byte) error {
	if bytes.Contains(answer, []byte(`"error"`)) {
		return fmt.Errorf("JetStream refused: %.300s", answer)
	}
	return nil
}

// request sends the value as JSON, or an empty body for nil, and waits for the answer.
func (c *natsConn) request(ctx context.Context, subject string, value any) (err error) {
	var body []byte
	if value != nil {
		if body, err = json.Marshal(value); err != nil {
			return err
		}
	}
	answered := false
	s, err := c.subscribe(ctx, "", func(_, answer []byte) error {
		answered = true
		return checkJetStream(answer)
	})
	return cmp.Or(err,
		s.when(ctx, nil, func(out []byte) []byte { return appendPublish(out, subject, s.subject, body) }),
		s.when(ctx, func() bool { return answered }, s.appendUnsubscribe))
}

func (c *natsConn) send(ctx context.Context, to destination, m client.Message) error {
	link, err := c.attachSender(ctx, to)
	if err != nil {
		return err
	}
	return cmp.Or(link.Send(ctx, m), link.Close(ctx))
}

func (c *natsConn) newForwarder(context.Context, receiver, destination) (func(context.Context, []byte) error, error) {
	return nil, errors.New("NATS has no transaction over an ack and a send")
}

func (c *natsConn) watch(ctx context.Context, lost func(error)) {
	select {
	case <-c.gone:
		lost(c.err) // It no longer changes.
	case <-ctx.Done():
	}
}

func (c *natsConn) Close() error {
	err := c.socket.Close()
	<-c.gone
	return err
}
