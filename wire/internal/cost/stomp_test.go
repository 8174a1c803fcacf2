package cost

import (
	"strconv"
	"strings"

	"github.com/troupemq/troupe/wire/stomp/stompframe"
)

type stompClient struct {
	*progress
	out    []byte
	reader stompframe.Reader
	open   bool
	held   []string
	tx     []string // the header, if any
}

func dialSTOMP(p *progress) client {
	c := &stompClient{progress: p}
	c.reader.Version = stompframe.V12
	c.write(stompframe.Connect, nil, "accept-version", "1.2")
	if p.from != "" {
		c.write(stompframe.Subscribe, nil, "id", "0", "destination", stompName(p.from), "ack", "client", "receipt", "subscribed")
	}
	return c
}

func stompName(name string) string { return strings.Replace(name, "topic://", "/topic/", 1) }

func (c *stompClient) write(command string, body []byte, headers ...string) {
	c.out = stompframe.Frame{Command: command, Head: stompframe.NewHead(append(headers, c.tx...)...), Body: body}.Append(c.out, stompframe.V12)
}

func (c *stompClient) ready() bool   { return c.open }
func (c *stompClient) canSend() bool { return true }

func (c *stompClient) speak() (out []byte) {
	c.play(c)
	out, c.out = c.out, nil
	return out
}

func (c *stompClient) send() {
	headers := []string{"destination", stompName(c.to), "persistent", strconv.FormatBool(c.durable), stompframe.ContentLength, strconv.Itoa(bodyBytes)}
	if !c.forwards() {
		headers = append(headers, "receipt", "sent")
	}
	c.write(stompframe.Send, body, headers...)
}

func (c *stompClient) ack(through int) {
	c.write(stompframe.Ack, nil, "id", c.held[through-c.acked-1])
	c.held = c.held[through-c.acked:]
}

func (c *stompClient) begin() {
	c.tx = []string{"transaction", strconv.Itoa(c.sent)}
	c.write(stompframe.Begin, nil)
}

func (c *stompClient) commit() { c.write(stompframe.Commit, nil, "receipt", "committed") }

func (c *stompClient) hear(data []byte) {
	frames, err := c.reader.Read(data)
	if err != nil {
		c.t.Fatal(err)
	}
	for _, f := range frames {
		switch receipt := f.Head.Get("receipt-id").String(); {
		case f.Command == stompframe.Connected:
			c.open = c.from == ""
		case f.Command == stompframe.Message:
			c.received++
			c.held = append(c.held, f.Head.Get("ack").String())
		case f.Command != stompframe.Receipt:
			c.t.Fatalf("the broker sent %s %q", f.Command, f.Head)
		case receipt == "subscribed":
			c.open = true
		case receipt == "committed":
			c.committed++
		default:
			c.confirmed++
		}
	}
}
