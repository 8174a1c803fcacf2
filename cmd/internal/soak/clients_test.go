package soak

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/troupemq/troupe/wire/client"
	"github.com/troupemq/troupe/wire/stomp/stompframe"
)

const (
	prefetch    = 16
	goodbyeWait = 2 * time.Second
)

type message struct {
	body      []byte
	parity    string // a property, for filters
	transient bool
	ttl       time.Duration
}

// A source is a destination, as the Go client spells it. A durable subscription's name is also its client id.
type source struct{ name, durable, filter string }

// A conn has at most one subscription, and belongs to one goroutine. Each call waits for its confirm.
type conn interface {
	send(ctx context.Context, to string, m message) error
	subscribe(ctx context.Context, from source) error
	subscribeTemporary(ctx context.Context) (name string, err error)
	receive(ctx context.Context) (body []byte, err error)
	// ack and fail settle what was received last.
	ack(ctx context.Context) error
	fail(ctx context.Context) error
	goodbye()
}

// A forwarder can, in one transaction, acknowledge what it received last and send a message.
type forwarder interface {
	forward(ctx context.Context, to string, body []byte, commit bool) error
}

type protocol func(ctx context.Context, address, clientID string) (conn, error)

type nativeConn struct {
	conn         *client.Conn
	subscription *client.Subscription
	last         *client.Delivery
}

func dialNative(ctx context.Context, address, clientID string) (conn, error) {
	options := []client.DialOption{client.NoReconnect(), client.OnlyListedHosts()}
	if clientID != "" {
		options = append(options, client.ClientID(clientID))
	}
	c, err := client.Dial(ctx, "troupe://"+address, options...)
	return &nativeConn{conn: c}, err
}

func (c *nativeConn) send(ctx context.Context, to string, m message) error {
	return c.conn.Send(ctx, to, client.Message{Body: m.body, Transient: m.transient, TTL: m.ttl, Properties: map[string]any{"parity": m.parity}})
}

func (c *nativeConn) subscribe(ctx context.Context, from source) (err error) {
	options := []client.SubscribeOption{client.Prefetch(prefetch, 0), client.Filter(from.filter)}
	if from.durable != "" {
		options = append(options, client.Durable(from.durable))
	}
	c.subscription, err = c.conn.Subscribe(ctx, from.name, options...)
	return err
}

func (c *nativeConn) subscribeTemporary(ctx context.Context) (string, error) {
	queue, err := c.conn.TemporaryQueue(ctx)
	if err != nil {
		return "", err
	}
	return queue.Name(), c.subscribe(ctx, source{name: queue.Name()})
}

func (c *nativeConn) receive(ctx context.Context) (body []byte, err error) {
	if c.last, err = c.subscription.Receive(ctx); err != nil {
		return nil, err
	}
	return c.last.Body, nil
}

func (c *nativeConn) ack(ctx context.Context) error  { return c.last.Ack(ctx) }
func (c *nativeConn) fail(ctx context.Context) error { return c.last.Fail(ctx) }
func (c *nativeConn) goodbye()                       { c.conn.Close() }

func (c *nativeConn) forward(ctx context.Context, to string, body []byte, commit bool) error {
	tx, err := c.conn.Begin(ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(tx.Ack(c.last), tx.Send(ctx, to, client.Message{Body: body})); err != nil {
		return err
	}
	if commit {
		return tx.Commit(ctx)
	}
	return tx.Rollback(ctx)
}

type amqpConn struct {
	conn     *amqp.Conn
	session  *amqp.Session
	senders  map[string]*amqp.Sender
	receiver *amqp.Receiver
	last     *amqp.Message
}

func dialAMQP(ctx context.Context, address, clientID string) (conn, error) {
	c, err := amqp.Dial(ctx, "amqp://"+address, &amqp.ConnOptions{ContainerID: clientID, SASLType: amqp.SASLTypeAnonymous()})
	if err != nil {
		return nil, err
	}
	session, err := c.NewSession(ctx, nil)
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return &amqpConn{conn: c, session: session, senders: map[string]*amqp.Sender{}}, nil
}

func (c *amqpConn) send(ctx context.Context, to string, m message) error {
	if c.senders[to] == nil {
		sender, err := c.session.NewSender(ctx, to, nil)
		if err != nil {
			return err
		}
		c.senders[to] = sender
	}
	receipt, err := c.senders[to].SendWithReceipt(ctx, &amqp.Message{
		Header:                &amqp.MessageHeader{Durable: !m.transient, Priority: 4, TTL: m.ttl},
		ApplicationProperties: map[string]any{"parity": m.parity},
		Data:                  [][]byte{m.body},
	}, nil)
	if err != nil {
		return err
	}
	state, err := receipt.Wait(ctx)
	if _, accepted := state.(*amqp.StateAccepted); err == nil && !accepted {
		return fmt.Errorf("the outcome is %v", state)
	}
	return err
}

// receiving has the broker settle last, which confirms an ack.
func receiving() *amqp.ReceiverOptions {
	return &amqp.ReceiverOptions{Credit: prefetch, SettlementMode: amqp.ReceiverSettleModeSecond.Ptr()}
}

func (c *amqpConn) subscribe(ctx context.Context, from source) (err error) {
	options := receiving()
	if from.durable != "" {
		options.Name, options.SourceDurability, options.SourceExpiryPolicy = from.durable, amqp.DurabilityUnsettledState, amqp.ExpiryPolicyNever
	}
	if from.filter != "" {
		options.Filters = []amqp.LinkFilter{amqp.NewSelectorFilter(from.filter)}
	}
	c.receiver, err = c.session.NewReceiver(ctx, from.name, options)
	return err
}

func (c *amqpConn) subscribeTemporary(ctx context.Context) (name string, err error) {
	options := receiving()
	options.DynamicAddress = true
	if c.receiver, err = c.session.NewReceiver(ctx, "", options); err != nil {
		return "", err
	}
	return c.receiver.Address(), nil
}

func (c *amqpConn) receive(ctx context.Context) (body []byte, err error) {
	if c.last, err = c.receiver.Receive(ctx, nil); err != nil {
		return nil, err
	}
	return c.last.GetData(), nil
}

func (c *amqpConn) ack(ctx context.Context) error { return c.receiver.AcceptMessage(ctx, c.last) }
func (c *amqpConn) goodbye()                      { c.conn.Close() }

func (c *amqpConn) fail(ctx context.Context) error {
	return c.receiver.ModifyMessage(ctx, c.last, &amqp.ModifyMessageOptions{DeliveryFailed: true})
}

type stompConn struct {
	socket   net.Conn
	reader   stompframe.Reader
	buffer   []byte
	messages []stompframe.Frame
	// asked counts the frames that get an answer.
	asked, answered int
	last            string
}

func dialSTOMP(ctx context.Context, address, clientID string) (conn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	c := &stompConn{socket: socket, buffer: make([]byte, 32<<10)}
	c.reader.Version = stompframe.V12
	if err := c.ask(ctx, stompframe.Connect, nil, "accept-version", "1.2", "client-id", clientID); err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	return c, nil
}

// ask leaves out the headers that are empty.
func (c *stompConn) ask(ctx context.Context, command string, body []byte, headers ...string) error {
	frame := stompframe.Frame{Command: command, Body: body}
	for i := 0; i < len(headers); i += 2 {
		if headers[i+1] != "" {
			frame.Head = frame.Head.With(headers[i], headers[i+1])
		}
	}
	if body != nil {
		frame.Head = frame.Head.WithNumber(stompframe.ContentLength, uint64(len(body)))
	}
	if c.asked++; command != stompframe.Connect {
		frame.Head = frame.Head.With("receipt", strconv.Itoa(c.asked))
	}
	if _, err := c.socket.Write(frame.Append(nil, stompframe.V12)); err != nil {
		return err
	}
	return c.readUntil(ctx, func() bool { return c.answered == c.asked })
}

func (c *stompConn) readUntil(ctx context.Context, done func() bool) error {
	if err := c.socket.SetReadDeadline(time.Time{}); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = c.socket.SetReadDeadline(time.Now()) })() // It fails only on a closed socket.
	for !done() {
		n, err := c.socket.Read(c.buffer)
		if err != nil {
			return err
		}
		frames, problem := c.reader.Read(c.buffer[:n])
		if problem != nil {
			return problem
		}
		for _, frame := range frames {
			switch frame.Command {
			case stompframe.Message:
				c.messages = append(c.messages, frame)
			case stompframe.Error:
				return errors.New(frame.Head.Get("message").String())
			default:
				c.answered++
			}
		}
	}
	return nil
}

func stompName(name string) string { return strings.Replace(name, "topic://", "/topic/", 1) }

func (c *stompConn) send(ctx context.Context, to string, m message) error {
	expires := ""
	if m.ttl > 0 {
		expires = strconv.FormatInt(time.Now().Add(m.ttl).UnixMilli(), 10)
	}
	return c.ask(ctx, stompframe.Send, m.body, "destination", stompName(to), "persistent", strconv.FormatBool(!m.transient), "expires", expires, "parity", m.parity)
}

func (c *stompConn) subscribe(ctx context.Context, from source) error {
	return c.ask(ctx, stompframe.Subscribe, nil, "id", "0", "destination", stompName(from.name), "ack", "client-individual",
		"activemq.prefetchSize", strconv.Itoa(prefetch), "selector", from.filter, "durable-subscription-name", from.durable)
}

func (c *stompConn) subscribeTemporary(ctx context.Context) (string, error) {
	const name = "/temp-queue/replies"
	return name, c.subscribe(ctx, source{name: name})
}

func (c *stompConn) receive(ctx context.Context) ([]byte, error) {
	if err := c.readUntil(ctx, func() bool { return len(c.messages) > 0 }); err != nil {
		return nil, err
	}
	frame := c.messages[0]
	c.messages, c.last = c.messages[1:], frame.Head.Get("ack").String()
	return frame.Body, nil
}

func (c *stompConn) ack(ctx context.Context) error {
	return c.ask(ctx, stompframe.Ack, nil, "id", c.last)
}

func (c *stompConn) fail(ctx context.Context) error {
	return c.ask(ctx, stompframe.Nack, nil, "id", c.last)
}

func (c *stompConn) forward(ctx context.Context, to string, body []byte, commit bool) error {
	tx, end := rand.Text(), stompframe.Abort
	if commit {
		end = stompframe.Commit
	}
	err := c.ask(ctx, stompframe.Begin, nil, "transaction", tx)
	if err == nil {
		err = c.ask(ctx, stompframe.Ack, nil, "transaction", tx, "id", c.last)
	}
	if err == nil {
		err = c.ask(ctx, stompframe.Send, body, "transaction", tx, "destination", to, "persistent", "true")
	}
	if err == nil {
		err = c.ask(ctx, end, nil, "transaction", tx)
	}
	return err
}

func (c *stompConn) goodbye() {
	ctx, cancel := context.WithTimeout(context.Background(), goodbyeWait)
	defer cancel()
	_ = c.ask(ctx, stompframe.Disconnect, nil) // The broker may be dead, or the cable cut.
	c.socket.Close()
}

// layCable relays one connection to the broker, until cut resets it with no word to either end.
func layCable(ctx context.Context, broker string) (address string, cut func(), err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	far, err := new(net.Dialer).DialContext(ctx, "tcp", broker)
	if err != nil {
		return "", nil, errors.Join(err, listener.Close())
	}
	_ = far.(*net.TCPConn).SetLinger(0) // It fails only on a closed socket.
	go func() {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		defer near.Close()
		// Either copy's failure is the end of the connection, which both ends see.
		go func() { _, _ = io.Copy(far, near) }()
		_, _ = io.Copy(near, far)
	}()
	return listener.Addr().String(), func() { far.Close(); listener.Close() }, nil
}
