package bench

import (
	"context"
	"crypto/tls"
	"strings"

	"github.com/troupemq/troupe/cmd/internal/child"
	"github.com/troupemq/troupe/wire/client"
)

// A Protocol is how the driver talks to the broker.
type Protocol string

// The protocols. STOMP is only for idle subscribers.
const (
	Native Protocol = "native"
	AMQP   Protocol = "amqp"
	STOMP  Protocol = "stomp"
)

// ProtocolOf goes by a URL's scheme, and leaves all that is not AMQP's to the native client.
func ProtocolOf(url string) Protocol {
	if scheme, _, _ := strings.Cut(strings.ToLower(url), "://"); scheme == "amqp" || scheme == "amqps" {
		return AMQP
	}
	return Native
}

// An endpoint is a way to a broker.
type endpoint struct {
	url string
	tls *tls.Config // nil unless the URL asks for it
	// largestBytes is the size of the largest body.
	largestBytes int
	// inMemory is for NATS, where being transient is a matter of the queue and not of the message.
	inMemory bool
}

func childAddress(broker *child.Broker) string { return strings.TrimPrefix(broker.URL, "troupe://") }

func (o Options) childEndpoint(broker *child.Broker) endpoint { return o.endpointAt(broker.URL) }

// endpointAt turns a native URL, with or without TLS, into the way of the chosen protocol.
func (o Options) endpointAt(url string) endpoint {
	if o.Protocol == AMQP {
		url = "amqp" + strings.TrimPrefix(url, "troupe")
	}
	return endpoint{url: url, largestBytes: o.SizeBytes}
}

// dial uses the options only for the native protocol.
func (e endpoint) dial(ctx context.Context, options ...client.DialOption) (connection, error) {
	if ProtocolOf(e.url) == AMQP {
		return dialAMQP(ctx, e)
	}
	if strings.HasPrefix(e.url, natsScheme) {
		return dialNATS(ctx, e)
	}
	if e.tls != nil {
		options = append(options, client.TLS(e.tls))
	}
	conn, err := client.Dial(ctx, e.url, options...)
	if err != nil {
		return nil, err
	}
	return nativeConn{conn}, nil
}

// A destination is an address as the broker is to be told it.
type destination struct {
	name  string
	topic bool
}

func queue(name string) destination { return destination{name: name} }

// A connection is what the workloads need of a protocol's client. It is safe for
// concurrent use. Each of its links belongs to one goroutine.
type connection interface {
	// send waits for the confirm.
	send(ctx context.Context, to destination, m client.Message) error
	// newSender's link keeps up to windowMessages unconfirmed.
	newSender(ctx context.Context, to destination) (sender, error)
	newReceiver(ctx context.Context, from destination, prefetch int, filter string) (receiver, error)
	// newForwarder returns a function that, in one transaction, acknowledges
	// the message that from gave last and sends a durable one.
	newForwarder(ctx context.Context, from receiver, to destination) (func(ctx context.Context, body []byte) error, error)
	// watch returns when the context ends, and until then reports if the connection is lost.
	watch(ctx context.Context, lost func(error))
	Close() error
}

type sender interface {
	// Send waits for the confirm.
	Send(ctx context.Context, m client.Message) error
	sendAsync(ctx context.Context, m client.Message) error
	// lastReceipt is that of the last sendAsync. Any goroutine may wait for it.
	lastReceipt() receipt
	// Flush waits for every confirm, and so does Close.
	Flush(ctx context.Context) error
	Close(ctx context.Context) error
}

type receipt interface {
	Wait(ctx context.Context) error
}

type receiver interface {
	receive(ctx context.Context) (body []byte, err error)
	// acknowledge covers all that has been received, and does not wait.
	acknowledge(ctx context.Context) error
	// follow gives f every message up to the end marker, and acknowledges them.
	follow(ctx context.Context, f *follower) error
	// Close returns when the broker has dealt with the acks.
	Close(ctx context.Context) error
}
