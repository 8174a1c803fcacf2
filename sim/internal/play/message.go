package play

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/sim/internal/check"
	"github.com/troupemq/troupe/sim/internal/guest"
	"github.com/troupemq/troupe/wire/clientcore"
	"github.com/troupemq/troupe/wire/formats"
)

// Every message carries its number in a property, so that a body can be anything.
const (
	idProperty     = "sim"
	poisonProperty = "poison"
	// lethalProperty kills a fragile consumer, and amountProperty is money.
	lethalProperty = "lethal"
	amountProperty = "amount"
)

func (p *play) newMessage(body []byte, durable, poison bool) *check.Message {
	p.messages++
	m := &check.Message{ID: p.messages, Body: body, Durable: durable, Rules: check.Rules{Priority: 4}, Properties: map[string]any{idProperty: p.messages}}
	if poison {
		m.Properties[poisonProperty] = true
		p.poisoned = true
	}
	return m
}

func giveKey(m *check.Message) { m.Properties[check.DuplicateProperty] = fmt.Sprint("key", m.ID) }

// number reads a property that may have crossed STOMP. It is 0 for any other value.
func number(value any) int64 {
	if text, ok := value.(string); ok {
		value, _ = strconv.ParseInt(text, 10, 64)
	}
	n, _ := value.(int64)
	return n
}

func (c *client) dialect() check.Dialect {
	return check.Dialect{Textual: c.protocol == stompProtocol, Untimed: !c.isNative()}
}

// outgoing is m for the client, which shares no memory with the checkers.
func (c *client) outgoing(m *check.Message) clientcore.Message {
	m.Dialect = c.dialect()
	return clientcore.Message{
		Body: bytes.Clone(m.Body), Properties: maps.Clone(m.Properties), Transient: !m.Durable,
		Priority: clientcore.PriorityOf(m.Priority), TTL: m.TTL, Delay: m.Delay,
	}
}

// incoming is d for the checkers.
func (c *client) incoming(d *clientcore.Delivery, buffered int) check.Delivery {
	delete(d.Properties, guest.DelayProperty)
	seen := check.Delivery{
		Dialect: c.dialect(), Message: number(d.Properties[idProperty]), ID: d.ID, Address: strings.TrimPrefix(d.Destination, "topic://"), Body: d.Body, Properties: d.Properties,
		Durable: !d.Transient, Redelivered: d.Failures > 0, Failures: int(d.Failures), Buffered: buffered,
		Rules: check.Rules{Priority: d.Priority.Level(), TTL: d.TTL, Delay: d.Delay},
	}
	if dead := d.DeadLetter; dead != nil {
		seen.Death = check.Death{Reason: reasons[actors.Reason(dead.Reason)], Queue: dead.Queue, Failures: int(int32(dead.Failures))}
	}
	return seen
}

var reasons = map[actors.Reason]check.Reason{actors.ReasonFailed: check.Spent, actors.ReasonPoison: check.Spent, actors.ReasonRejected: check.Rejected}

// A span is a range of sizes, both ends included.
type span struct{ least, most int64 }

// size favours the small end, as real traffic does, and meets both ends exactly.
func (p *play) size(s span) int {
	switch f := p.world.Rand.Float64(); {
	case f < 0.03:
		return int(s.least)
	case f > 0.97:
		return int(s.most)
	default:
		return int(s.least + int64(f*f*f*float64(s.most-s.least)))
	}
}

func (p *play) randomBody(sizeBytes int) []byte {
	body := make([]byte, sizeBytes+7)
	for i, state := 0, p.world.Rand.Uint64(); i < sizeBytes; i += 8 {
		state = state*6364136223846793005 + 1442695040888963407
		binary.LittleEndian.PutUint64(body[i:], state)
	}
	return body[:sizeBytes]
}

// decorate gives m a property of a type that the broker must keep.
func (p *play) decorate(m *check.Message) {
	n := p.world.Rand.Int64()
	values := [...]any{nil, n%2 == 0, int8(n), int16(n), int32(n), -n, uint8(n), uint32(n), float32(n), math.Pi, "zażółć", []byte{byte(n)}, time.Duration(n).String()}
	m.Properties["extra"] = values[p.world.Rand.IntN(len(values))]
}

// identify reads a message inside the broker, for the timeline and for poison. No checker does.
func identify(m *actors.Message) (id int64, poison bool) {
	if m.Piece {
		return 0, false
	}
	for _, property := range formats.ContentOf(m).Properties {
		if poison = poison || property.Name == poisonProperty; property.Name == idProperty {
			id = number(property.Value)
		}
	}
	return id, poison
}
