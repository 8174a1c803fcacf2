package native_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/supervision/stepped"
	"github.com/troupemq/troupe/wire/amqp"
	"github.com/troupemq/troupe/wire/internal/frame"
	"github.com/troupemq/troupe/wire/internal/wiretest"
	"github.com/troupemq/troupe/wire/protocol"
	"github.com/troupemq/troupe/wire/server"
	"github.com/troupemq/troupe/wire/stomp"
)

const (
	maxMessageBytes = 1 << 20
	pieceBytes      = 256 << 10
	heartbeat       = 5 * time.Second

	// The links of a peer from withLinks, each on the session of the same id.
	producer, consumer = 1, 2
)

var (
	f     = wiretest.Frame
	hello = slices.Concat([]byte(frame.Preamble), f(frame.TypeHello, 1, 1, "test", "", ""))
)

func send(link int, body string) []byte {
	return f(frame.TypeSend, link, true, 0, len(body), []byte(body))
}

func sendIn(tx int, body string) []byte {
	return f(frame.TypeSend, producer, true, 0, len(body), []byte(body), 4, 0, 0, tx)
}

// xa is a step in session 1.
func xa(request int, op frame.XAOp, tx int) []byte {
	return f(frame.TypeXA, 1, request, int(op), tx, 0, 7, []byte("g"), []byte("b"))
}

// A rig is a server whose core the test plays.
type rig struct {
	tb     testing.TB
	server *server.Server
	clock  stepped.Clock
	log    bytes.Buffer
	// opening is the peer whose input is being handled.
	opening *peer
}

func newRig(tb testing.TB, changes ...func(*protocol.Config)) *rig {
	r := &rig{tb: tb}
	config := protocol.Config{
		Core: r, Clock: &r.clock, Logger: slog.New(slog.NewTextHandler(&r.log, nil)), MaxMessageBytes: maxMessageBytes, Version: "1.0",
		PieceBytes: pieceBytes, MaxCostBytes: 12 << 20,
	}
	for _, change := range changes {
		change(&config)
	}
	config.Checks = map[actors.Format]actors.StoredCheck{actors.FormatAMQP: amqp.CheckStored, actors.FormatSTOMP: stomp.CheckStored}
	r.server = server.New(config)
	return r
}

func (r *rig) OpenSession(_ *actors.Login, number uint64, events supervision.Recipient) supervision.Recipient {
	p := r.opening
	p.events = events
	return supervision.RecipientFunc(func(message any) { p.onBatch(number, message.(actors.Commands)) })
}

type peer struct {
	*rig
	wiretest.Stream
	events  supervision.Recipient
	onBatch func(session uint64, batch actors.Commands)
	batches []string
}

func (r *rig) connect() *peer {
	p := &peer{rig: r}
	p.onBatch = func(session uint64, batch actors.Commands) {
		words := []string{fmt.Sprintf("%d:", session)}
		for _, command := range batch {
			words = append(words, describe(command))
		}
		p.batches = append(p.batches, strings.Join(words, " "))
	}
	p.Handler = r.server.Accept(&p.Stream)
	return p
}

// unusedFields are the last of a command's, which this protocol leaves zero.
var unusedFields = map[string]string{
	"Settle": " false", "Credit": " 0 <nil> 0 0", "Fetch": " 0", "OpenConsumer": " false false false ", "OpenProducer": " false false",
	"Identify": " false", "Unsubscribe": " false",
}

func describe(command actors.Command) string {
	switch c := command.(type) {
	case actors.Publish:
		var bodies []string
		for _, m := range c.Messages {
			body := string(m.Body)
			if len(body) > 32 {
				body = fmt.Sprintf("<%d>", len(body))
			}
			if m.Piece {
				body += "..."
			}
			bodies = append(bodies, body)
		}
		if c.Tx != 0 {
			bodies = append(bodies, fmt.Sprintf("in %d", c.Tx))
		}
		return fmt.Sprintf("Publish{%d %s}", c.Link, strings.Join(bodies, " "))
	case actors.CloseLink:
		return fmt.Sprintf("CloseLink{%d %d}", c.Link, c.Seen)
	case actors.CloseSession:
		return "CloseSession"
	default:
		text := strings.TrimPrefix(fmt.Sprintf("%T%v", c, c), "actors.")
		name, _, _ := strings.Cut(text, "{")
		if rest, found := strings.CutSuffix(text, unusedFields[name]+"}"); found {
			return rest + "}"
		}
		return text
	}
}

// withLinks has a producer with credit for 2 MiB and 3 messages, and a consumer
// that has been delivered tags 1 to 4, of one byte each.
func (r *rig) withLinks() *peer {
	p := r.connect()
	p.write(hello,
		f(frame.TypeOpenSession, 1), f(frame.TypeOpenProducer, 1, producer, "q", 3, 0, 0),
		f(frame.TypeOpenSession, 2), f(frame.TypeOpenConsumer, 2, consumer, "q", 0))
	p.post(actors.Confirmed{Link: producer, GrantedBytes: 2 << 20}, deliveries(consumer, 1, 1, 1, 1, 1))
	p.Read()
	p.batches = nil
	return p
}

func deliveries(link actors.LinkID, firstTag uint64, sizes ...int) actors.Deliveries {
	d := actors.Deliveries{Link: link, FirstTag: firstTag}
	for _, size := range sizes {
		d.Items = append(d.Items, actors.Delivery{ID: 9, Message: &actors.Message{Format: actors.FormatNative, Body: bytes.Repeat([]byte("x"), size), Address: "q"}})
	}
	return d
}

func (p *peer) write(parts ...[]byte) {
	p.opening = p
	p.Write(parts...)
}

func (p *peer) post(events ...any) {
	for _, event := range events {
		p.events.Post(event)
	}
}

func (p *peer) expect(frames ...string) {
	p.tb.Helper()
	p.Expect(p.tb, frames...)
}

func (p *peer) expectBatches(want ...string) {
	p.tb.Helper()
	if !slices.Equal(p.batches, want) {
		p.tb.Fatalf("batches:\n got %q\nwant %q", p.batches, want)
	}
	p.batches = nil
}

// expectDismissal checks that the output ends with the error, and the connection with it.
func (p *peer) expectDismissal(code fault.Code, detail string) {
	p.tb.Helper()
	frames := wiretest.Describe(p.tb, p.Read())
	if len(frames) == 0 {
		p.tb.Fatal("no frame was sent")
	}
	last := frames[len(frames)-1]
	if !strings.HasPrefix(last, fmt.Sprintf("close %d ", uint16(code))) || !strings.Contains(last, detail) || !p.Last {
		p.tb.Fatalf("the last frame is %s, and closing is %v; want %q with %q", last, p.Last, code, detail)
	}
}

func (r *rig) expectLog(text string) {
	r.tb.Helper()
	if !strings.Contains(r.log.String(), text) {
		r.tb.Fatalf("the log lacks %q:\n%s", text, &r.log)
	}
}
