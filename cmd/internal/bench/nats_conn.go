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
	"io"
	"net"
	"strconv"
	"strings"
	"sync"

	"github.com/troupemq/troupe/wire/client"
)

// natsScheme is for the comparison, where NATS gets a client as lean as the
// others'. A queue is a JetStream work queue, and a topic a core subject.
const natsScheme = "nats://"

const natsBufferBytes = 64 << 10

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
}

// A natsSubscription hands each message to take, under the connection's lock.
type natsSubscription struct {
	waiters
	conn        *natsConn
	id, subject string
	take        func(reply string, body []byte) error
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

func (c *natsConn) read() error {
	in := bufio.NewReaderSize(c.socket, natsBufferBytes)
	for fields := make([][]byte, 0, 8); ; {
		line, err := in.ReadSlice('\n')
		if err != nil {
			return fmt.Errorf("connection lost: %w", err)
		}
		fields = fields[:0]
		for field := range bytes.FieldsSeq(line) {
			fields = append(fields, field)
		}
		switch {
		case len(fields) >= 4 && bytes.HasSuffix(fields[0], []byte("MSG")):
			err = c.readMessage(in, fields)
		case bytes.HasPrefix(line, []byte("PING")):
			err = c.when(context.Background(), &c.waiters, nil, func(out []byte) []byte { return append(out, "PONG\r\n"...) })
		case bytes.HasPrefix(line, []byte("PONG")):
			c.mutex.Lock()
			c.pongs++
			c.changed.Broadcast()
			c.mutex.Unlock()
		case !bytes.HasPrefix(line, []byte("INFO")):
			err = fmt.Errorf("NATS said %.200q", line)
		}
		if err != nil {
			return err
		}
	}
}

// readMessage follows MSG SUBJECT ID [REPLY] SIZE. No workload sends headers, so an HMSG is a status, such as 503.
func (c *natsConn) readMessage(in io.Reader, fields [][]byte) error {
	id, idErr := strconv.ParseUint(string(fields[2]), 10, 31)
	size, sizeErr := strconv.ParseUint(string(fields[len(fields)-1]), 10, 31)
	if idErr != nil || sizeErr != nil || size > uint64(c.largestBytes+headBytes) {
		return fmt.Errorf("NATS said %.200q", fields)
	}
	status, reply := len(fields[0]) > len("MSG"), ""
	if len(fields) == 5 {
		reply = string(fields[3])
	}
	body := make([]byte, size+2)
	if _, err := io.ReadFull(in, body); err != nil {
		return fmt.Errorf("connection lost: %w", err)
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if status || id >= uint64(len(c.subscriptions)) {
		return fmt.Errorf("NATS said %.200q", body)
	}
	s := c.subscriptions[id]
	if err := s.take(reply, body[:size]); s.err == nil {
		s.err = err
	}
	s.changed.Broadcast()
	return nil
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
func (c *natsConn) subscribe(ctx context.Context, subject string, take func(reply string, body []byte) error) (*natsSubscription, error) {
	s := &natsSubscription{conn: c, take: take}
	s.changed.L = &c.mutex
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
	s, err := c.subscribe(ctx, "", func(_ string, answer []byte) error {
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
