package bridges

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/Azure/go-amqp"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/journal/faultproxy"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/wire/client"
	"github.com/troupemq/troupe/wire/interop/internal/rig"
)

const (
	duplicateKey = "_AMQ_DUPL_ID"
	// farLimitBytes is each vendor's limit on a message.
	farLimitBytes = 4 << 20
)

// long is a body that is stored in pieces.
var long = strings.Join(numbers(200_000), " ")

func numbers(count int) (bodies []string) {
	for i := range count {
		bodies = append(bodies, strconv.Itoa(i))
	}
	return bodies
}

// cases hold for every vendor. Each has the far queue of its name.
var cases = []struct {
	name string
	run  func(t *testing.T, far vendor, queue string)
}{
	{"login", aRefusedLoginIsAStatus},
	{"push", pushKeepsOrderAndContent},
	{"push-cut", pushSendsAgainWhatWasUnconfirmed},
	{"push-large", pushDeadLettersWhatIsTooLarge},
	{"push-odd", pushMendsWhatAStrictBrokerWouldNotTake},
	{"pull", pullKeepsOrderAndContent},
	{"pull-cut", pullDropsOnlyTrueCopies},
	{"pull-large", pullRejectsWhatIsTooLarge},
}

func runCases(t *testing.T, far vendor) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			c.run(t, far, c.name)
		})
	}
}

func troupeVendor(t *testing.T) vendor {
	limit := func(c *troupe.Config) { c.MaxMessageSize = farLimitBytes }
	far := newSite(t, rig.WithUsers, limit)
	return vendor{address: far.Address, dropsDuplicates: true}
}

func TestTroupeAsAVendor(t *testing.T) {
	t.Parallel()
	far := troupeVendor(t)
	runCases(t, far)
}

func pushKeepsOrderAndContent(t *testing.T, far vendor, queue string) {
	near := newSite(t)
	check(t, near.conn.Send(soon(t), "out", client.Message{Body: []byte("native"), Properties: map[string]any{"shop": int32(17)}, CorrelationID: "c"}))
	check(t, near.conn.Send(soon(t), "out", client.Message{Body: []byte("keyed"), DuplicateID: "own"}))
	near.send("out", long)
	signed := &amqp.Message{Header: &amqp.MessageHeader{Durable: true, Priority: 4}, Value: "signed", Properties: &amqp.MessageProperties{UserID: []byte("till"), MessageID: uint64(7)}}
	bodies := numbers(1000)
	vendor{address: near.Address}.send(t, "out", append([]*amqp.Message{signed}, messages(bodies...)...)...)

	near.bridge(admin.BridgeSpec{Queue: "out", URL: url(far.address), To: far.prefix + queue})
	got := far.receiver(t, queue)(append([]string{"native", "keyed", long, "signed"}, bodies...)...)
	if m := got[0]; m.ApplicationProperties["shop"] != int32(17) || m.Properties.CorrelationID != "c" || !m.Header.Durable {
		t.Errorf("the native message came as %+v with %+v", m, m.Properties)
	}
	keys := map[any]bool{}
	for _, m := range got {
		keys[m.ApplicationProperties[duplicateKey]] = true
	}
	if len(keys) != len(got) || keys[nil] || !keys["own"] || got[3].Properties.MessageID != uint64(7) {
		t.Errorf("%d messages have %d keys; own %v, id %v", len(got), len(keys), keys["own"], got[3].Properties.MessageID)
	}
	near.awaitCount("out", 0)
	near.awaitBridge(func(b admin.Bridge) bool { return b.MessagesMoved == int64(len(got)) && b.LastError == "" })
}

func pushSendsAgainWhatWasUnconfirmed(t *testing.T, far vendor, queue string) {
	near, link, expect := newSite(t), faultproxy.Start(t, "tcp", far.address), far.receiver(t, queue)
	near.bridge(admin.BridgeSpec{Queue: "out", URL: url(link.Address), To: far.prefix + queue})
	near.send("out", "first")
	expect("first")
	near.awaitCount("out", 0)

	link.Back.Losing.Store(true)
	bodies := numbers(10)
	near.send("out", bodies...)
	before := expect(bodies...) // with no confirm between them
	near.awaitCount("out", len(bodies))
	link.Cut()
	if near.send("out", "last"); !far.dropsDuplicates {
		for i, m := range expect(bodies...) {
			if was, is := before[i].ApplicationProperties[duplicateKey], m.ApplicationProperties[duplicateKey]; was != is {
				t.Errorf("the key %v has become %v", was, is)
			}
		}
	}
	expect("last")
	near.awaitCount("out", 0)
}

func pushDeadLettersWhatIsTooLarge(t *testing.T, far vendor, queue string) {
	near, large := newSite(t), strings.Repeat("x", farLimitBytes+1)
	near.send("out", "before", large, "after")
	near.bridge(admin.BridgeSpec{Queue: "out", URL: url(far.address), To: far.prefix + queue})
	far.receiver(t, queue)("before", "after")
	near.expect("DLQ", large)
	near.awaitBridge(func(b admin.Bridge) bool {
		return b.MessagesRefused == 1 && strings.Contains(b.LastError, "max-message-size")
	})
}

func pushMendsWhatAStrictBrokerWouldNotTake(t *testing.T, far vendor, queue string) {
	near := newSite(t)
	vendor{address: near.Address}.send(t, "out",
		&amqp.Message{Properties: &amqp.MessageProperties{MessageID: "no body"}},
		&amqp.Message{Footer: amqp.Annotations{"x-sum": 1}},
		&amqp.Message{Value: "annotated", Annotations: amqp.Annotations{"reserved": 1, "x-cc": 2, "x-opt-jms-dest": int8(0), "x-opt-routing-type": int8(1), "x-opt-shop": "north"}})
	near.bridge(admin.BridgeSpec{Queue: "out", URL: url(far.address), To: far.prefix + queue})
	if got := far.receiver(t, queue)("", "", "annotated")[2].Annotations; got["x-opt-shop"] != "north" || got["reserved"] != nil || got["x-opt-jms-dest"] != nil || got["x-opt-routing-type"] != nil {
		t.Errorf("the annotations are %v", got)
	}
}

func aRefusedLoginIsAStatus(t *testing.T, far vendor, queue string) {
	near := newSite(t)
	near.send("out", "waits")
	near.bridge(admin.BridgeSpec{Queue: "out", URL: "amqp://shop:mistaken@" + far.address, To: far.prefix + queue})
	if b := near.awaitState(admin.BridgeRetrying, "wrong user or password"); strings.Contains(fmt.Sprint(b), "mistaken") {
		t.Errorf("the status has the password: %+v", b)
	}
	_, err := near.Admin().UpdateBridge(t.Context(), admin.BridgeChange{Name: "b", URL: new(url(far.address))})
	check(t, err)
	far.receiver(t, queue)("waits")
}

func pullKeepsOrderAndContent(t *testing.T, far vendor, queue string) {
	near, bodies := newSite(t), append([]string{long}, numbers(1000)...)
	all := messages(bodies...)
	all[1].ApplicationProperties = map[string]any{"shop": int32(17)}
	far.send(t, queue, all...)
	near.bridge(admin.BridgeSpec{Pull: true, Queue: far.prefix + queue, URL: url(far.address), To: "in"})
	if got := (vendor{address: near.Address}).receiver(t, "in")(bodies...); got[1].ApplicationProperties["shop"] != int32(17) {
		t.Errorf("the properties are %v", got[1].ApplicationProperties)
	}
	near.awaitBridge(func(b admin.Bridge) bool { return b.MessagesMoved == int64(len(bodies)) })
	_, err := near.Admin().PauseBridge(t.Context(), "b")
	check(t, err)
	near.awaitState(admin.BridgePaused, "")
	far.send(t, queue, messages("left")...)
	// RabbitMQ may forget the last settlements before a close.
	for next := far.receiver(t, queue); ; {
		switch body := bodyOf(next(anyBody)[0]); {
		case body == "left":
			return
		case body == long || far.dropsDuplicates:
			t.Fatalf("%.40q was not accepted", body)
		}
	}
}

func pullDropsOnlyTrueCopies(t *testing.T, far vendor, queue string) {
	near, link := newSite(t), faultproxy.Start(t, "tcp", far.address)
	bodies := []string{"first", "uuid", "same uuid", "jms", "keyed", "counted", "counted", "bare"}
	all := messages(bodies...)
	for i, id := range []any{amqp.UUID{1}, amqp.UUID{2}, amqp.UUID{2}, "ID:8d7f0c1e-52aa-4b0e-9f3c-0123456789ab:1:1:1-1", nil, "1", "1"} {
		all[i].Properties = &amqp.MessageProperties{MessageID: id}
	}
	all[4].ApplicationProperties = map[string]any{duplicateKey: "k"}
	near.bridge(admin.BridgeSpec{Pull: true, Queue: far.prefix + queue, URL: url(link.Address), To: "in"})
	far.send(t, queue, all[0])
	near.awaitCount("in", 1)

	link.Out.Losing.Store(true)
	far.send(t, queue, all[1:]...)
	near.awaitCount("in", len(all))
	link.Cut()
	near.awaitCount("in", len(all)+3)
	far.send(t, queue, messages("last")...)
	near.expect("in", slices.Concat(bodies, bodies[5:], []string{"last"})...)
}

func pullRejectsWhatIsTooLarge(t *testing.T, far vendor, queue string) {
	near := newSite(t, func(c *troupe.Config) { c.MaxMessageSize = 1 << 20 })
	far.send(t, queue, messages("before", long, "after")...)
	near.bridge(admin.BridgeSpec{Pull: true, Queue: far.prefix + queue, URL: url(far.address), To: "in"})
	near.expect("in", "before", "after")
	far.receiver(t, "DLQ")(long)
	near.awaitBridge(func(b admin.Bridge) bool { return b.MessagesRefused == 1 && b.Connections == 1 })
}
