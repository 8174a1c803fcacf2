package native_test

import (
	"bytes"
	"encoding/hex"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/wire/internal/frame"
	"github.com/troupemq/troupe/wire/internal/wiretest"
)

func specification(t *testing.T) string {
	text, err := os.ReadFile("../../docs/protocol.md")
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r", "")
}

// playQueue answers as a broker would that has one queue and room for one message.
func playQueue(p *peer) {
	var stored *actors.Message
	p.onBatch = func(_ uint64, batch actors.Commands) {
		for _, command := range batch {
			switch c := command.(type) {
			case actors.OpenProducer:
				p.post(actors.LinkOpened{Link: c.Link})
			case actors.OpenConsumer:
				p.post(actors.LinkOpened{Link: c.Link})
			case actors.Want:
				p.post(actors.Confirmed{Link: c.Link, GrantedBytes: 32 << 10})
			case actors.Publish:
				if c.Messages[0].Piece {
					continue
				}
				stored = c.Messages[0]
				stored.Address, stored.TimeMillis = "q", p.clock.Now().UnixMilli()
				p.post(actors.Confirmed{Link: c.Link, Through: 1, GrantedBytes: 32 << 10})
			case actors.Credit:
				if c.PassedTag == 0 {
					p.post(actors.Deliveries{Link: c.Link, FirstTag: 1, Items: []actors.Delivery{{Message: stored, ID: 42}}})
				}
			case actors.Settle:
				p.post(actors.Settled{Link: c.Link, Request: c.Request})
			}
		}
	}
}

func TestTheSpecificationsExample(t *testing.T) {
	p := newRig(t).connect()
	playQueue(p)
	var answered []byte
	for _, line := range regexp.MustCompile(`(?m)^([CB]) ([0-9a-f ]+)# (.*)$`).FindAllStringSubmatch(specification(t), -1) {
		data, err := hex.DecodeString(strings.ReplaceAll(line[2], " ", ""))
		if got := wiretest.Describe(t, data); err != nil || !slices.Equal(got, line[3:]) {
			t.Fatalf("%s\nreads as %q, %v", line[0], got, err)
		}
		if line[1] == "C" {
			p.write(data)
			answered = append(answered, p.Read()...)
			continue
		}
		var found bool
		if answered, found = bytes.CutPrefix(answered, data); !found {
			t.Fatalf("%s\nbut the broker wrote % x", line[0], answered)
		}
	}
	if len(answered) > 0 || !p.Last {
		t.Errorf("the broker also wrote % x, and closing is %v", answered, p.Last)
	}
}

func TestTheSpecificationListsEveryFrame(t *testing.T) {
	text := specification(t)
	for number := range 256 {
		name := frame.Type(number).String()
		if row := "| " + strconv.Itoa(number) + " | `" + name + "` |"; !strings.HasPrefix(name, "type ") && !strings.Contains(text, row) {
			t.Errorf("no row starts with %s", row)
		}
	}
}
