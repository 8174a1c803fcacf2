package suite

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/metrics"
	"github.com/troupemq/troupe/mgmt/ops"
	"github.com/troupemq/troupe/wire/client"
)

// listeners each return what waits for the next event.
var listeners = map[string]func(r *rig) func() admin.Event{
	"stream": func(r *rig) func() admin.Event {
		body := must(r.remote("root").Stream(r.ctx, "/api/v1/events")).Body
		r.Cleanup(func() { body.Close() })
		lines := bufio.NewReader(body)
		return func() (event admin.Event) {
			for kind := ""; ; {
				switch field, value, _ := strings.Cut(strings.TrimSpace(must(lines.ReadString('\n'))), ": "); field {
				case "event":
					kind = value
				case "data":
					r.ok(json.Unmarshal([]byte(value), &event))
					r.is(kind, event.Type)
					return event
				}
			}
		}
	},
	"topic": func(r *rig) func() admin.Event {
		sub := must(r.dial("root").Subscribe(r.ctx, admin.NotificationTopic, client.AutoAck()))
		return func() (event admin.Event) {
			d := must(sub.Receive(r.ctx))
			r.ok(json.Unmarshal(d.Body, &event))
			r.is(d.Properties["event"], event.Type)
			return event
		}
	},
}

func TestNotifications(t *testing.T) {
	t.Parallel()
	for name, listen := range listeners {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := troupe.Config{Settings: []troupe.Setting{{Match: "jobs", AlertDepth: 2, AlertAge: time.Millisecond}}}
			r := start(t, byGo, withUsers(config, grant("shop", "jobs", admin.Rights{Read: true})))
			next := listen(r)
			await := func(want string) {
				for e := next(); strings.Join(strings.Fields(fmt.Sprint(e.Type, " ", e.Address, " ", e.Queue, " ", e.User)), " ") != want; e = next() {
					t.Log(e)
				}
			}
			must(r.CreateQueue(r.ctx, admin.QueueSpec{Name: "jobs"}))
			await("ADDRESS_ADDED jobs")
			await("QUEUE_CREATED jobs jobs")
			conn := r.dial("shop")
			await("CONNECTION_CREATED shop")
			r.ok(must(conn.Subscribe(r.ctx, "jobs")).Close(r.ctx))
			await("CONSUMER_CREATED jobs jobs shop")
			await("CONSUMER_CLOSED jobs jobs shop")
			r.fails(client.ErrForbidden, conn.Send(r.ctx, "jobs", client.Message{}))
			await("PERMISSION_DENIED jobs shop")
			r.ok(conn.Close())
			await("CONNECTION_DESTROYED shop")
			r.fails(client.ErrUnauthenticated, errOf(r.tryDial("")))
			await("LOGIN_REFUSED")
			r.fill("jobs", "1", "2")
			await("QUEUE_DEPTH_HIGH jobs jobs")
			must(r.DeleteQueue(r.ctx, "jobs"))
			await("QUEUE_DESTROYED jobs jobs")
			await("QUEUE_AGE_HIGH_CLEARED jobs jobs")
		})
	}
}

func TestASubscriberThatDoesNotReadKeepsOnlyTheLatestNotifications(t *testing.T) {
	t.Parallel()
	r := start(t, byGo, troupe.Config{})
	must(r.CreateQueue(r.ctx, admin.QueueSpec{Name: "slow", Address: "$notifications"}))
	everything := must(r.dial("").Subscribe(r.ctx, "topic://#"))
	var many admin.Document
	for i := range 1500 {
		many.Settings = append(many.Settings, admin.Setting{Match: fmt.Sprint("s", i), MaxMessages: 1})
	}
	must(r.Apply(r.ctx, admin.Application{Document: &many}))
	r.eventually("all are published", func() bool { return must(r.Queue(r.ctx, "slow")).MessagesAdded >= 1500 })
	r.is(must(r.Queue(r.ctx, "slow")).MessageCount, int64(1000))
	r.fill("topic://news", "first")
	r.is(string(must(everything.Receive(r.ctx)).Body), "first")
}

type loneMember struct{ ops.Replicas }

func (loneMember) Status() admin.Replicas {
	return admin.Replicas{Mode: admin.ModeReplicated, Replicas: []admin.Replica{{Name: "a"}}}
}

func TestMetricsHaveBoundedLabelsAndAllThatTheAlertRulesUse(t *testing.T) {
	t.Parallel()
	const odd, extra = `z"\ {é}`, 5
	many := &admin.Document{Bridges: []admin.BridgeSpec{{Name: odd, Queue: "q0", URL: "troupe://127.0.0.1:1", To: "inbox", Paused: new(true)}}}
	for i := range metrics.MaxLabelledQueues + extra - 1 {
		many.Queues = append(many.Queues, admin.QueueSpec{Name: fmt.Sprint("q", i), Durable: new(false)})
	}
	r := start(t, byHTTP, troupe.Config{Journal: "file", Definitions: many, ClusterListen: "127.0.0.1:0"})
	r.fill(odd, "1", "2")
	must(r.dial("").TemporaryQueue(r.ctx))
	response := must(r.remote("").Stream(r.ctx, "/metrics"))
	defer response.Body.Close()
	text := string(must(io.ReadAll(response.Body)))
	families := must(new(expfmt.NewTextParser(model.LegacyValidation)).TextToMetricFamilies(strings.NewReader(text)))

	depths := map[string]float64{}
	for _, m := range families["troupe_queue_messages"].GetMetric() {
		depths[m.GetLabel()[0].GetValue()] = m.GetGauge().GetValue()
	}
	r.is([]any{len(depths), depths[odd]}, []any{metrics.MaxLabelledQueues, 2.0})
	for _, line := range []string{"troupe_messages 2", fmt.Sprint("troupe_queues_unlabelled ", extra+1), `troupe_events_total{type="LOGIN_REFUSED"} 0`} {
		r.is(strings.Contains(text, "\n"+line+"\n"), true)
	}
	ofGroup := httptest.NewRecorder()
	metrics.Passive(func() admin.Server { return admin.Server{} }, loneMember{}).ServeHTTP(ofGroup, httptest.NewRequest("", "/metrics", nil))
	used := regexp.MustCompile(`troupe_\w+`).FindAllString(string(must(os.ReadFile("../../docs/alerts.yml"))), -1)
	r.is(len(used) > 5, true)
	for _, name := range used {
		if families[name] == nil && !strings.Contains(ofGroup.Body.String(), "\n"+name+"{") {
			t.Errorf("the alert rules use %s, which is not served", name)
		}
	}
}

func TestTheManagementAddressInOtherProtocols(t *testing.T) {
	t.Parallel()
	r := start(t, byGo, withUsers(troupe.Config{}, grant("keeper", "jobs.#", admin.Rights{Manage: true})))

	stomp := dialSTOMP(r, "keeper").(*stompPeer)
	must(stomp.temporary())
	request := func(headers, body string) {
		fmt.Fprintf(stomp.conn, "SEND\ndestination:/queue/$management\n%s\n\n%s\x00", headers, body)
	}
	request("operation:queue.create\nreply-to:/queue/private", `{"name": "jobs.untold"}`)
	request("operation:queue.create", `{"name": "jobs.a"}`)
	for _, c := range []struct{ operation, body, status, answer string }{
		{"queue.list", "", "200", `{"queues":[{"name":"jobs.a",`},
		{"queue.show", `{"nam": "jobs.a"}`, "400", `did you mean \"name\"?`},
		{"queue.show", `{"name"`, "400", "malformed"},
		{"queue.burn", "", "404", "no operation"},
		{"", "", "400", "name an operation"},
		{"user.list", "", "403", "lacks the right"},
	} {
		request("reply-to:/temp-queue/mine\ncorrelation-id:7\noperation:"+c.operation, c.body)
		if reply := must(stomp.next()); !strings.Contains(reply, "\nstatus:"+c.status+"\n") || !strings.Contains(reply, "\ncorrelation-id:7\n") || !strings.Contains(reply, c.answer) {
			t.Errorf("%s %s gave %s", c.operation, c.body, reply)
		}
	}
	r.fails(admin.ErrNotFound, errOf(r.Queue(r.ctx, "jobs.untold")))

	peer := dialAMQP(r, "keeper").(amqpPeer)
	replies := must(peer.session.NewReceiver(r.ctx, "", &amqp.ReceiverOptions{DynamicAddress: true, Credit: 100}))
	const count = 100 // More than may be unanswered at once.
	for i := range count {
		r.ok(peer.sendBy(admin.ManagementAddress, &amqp.Message{
			Properties:            &amqp.MessageProperties{MessageID: uint64(i), ReplyTo: new(replies.Address())},
			ApplicationProperties: map[string]any{admin.OperationProperty: "queue.show"}, Value: map[string]any{"name": "jobs.a"},
		}))
	}
	for i := range count {
		reply := must(replies.Receive(r.ctx, nil))
		r.is([]any{reply.Properties.CorrelationID, strings.HasPrefix(reply.Value.(string), `{"name":"jobs.a"`)}, []any{uint64(i), true})
	}

	tx := must(r.dial("keeper").Begin(r.ctx))
	err := tx.Send(r.ctx, admin.ManagementAddress, client.Message{})
	if err == nil {
		err = tx.Commit(r.ctx)
	}
	r.is(strings.Contains(fmt.Sprint(err), "cannot be part of a transaction"), true)
}
