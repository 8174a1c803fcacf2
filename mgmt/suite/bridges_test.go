package suite

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/actors/bridgeinfo"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/config"
	"github.com/troupemq/troupe/wire/client"
	"github.com/troupemq/troupe/wire/transport/certtest"
)

// urlAs is for a bridge to r.
func (r *rig) urlAs(user, password string) string {
	return "troupe://" + user + ":" + password + "@" + r.broker.Addresses()[0]
}

func (r *rig) awaitBridge(name, state string) (b admin.Bridge) {
	r.Helper()
	r.eventually(name+" to be "+state, func() bool {
		b = must(r.Bridge(r.ctx, name))
		return b.State == state
	})
	return b
}

func (r *rig) awaitDepth(queue string, depth int64) {
	r.Helper()
	r.eventually(fmt.Sprint(depth, " in ", queue), func() bool {
		q, err := r.Queue(r.ctx, queue)
		return err == nil && q.MessageCount == depth
	})
}

// awaitOnlyCause returns the reason's text.
func (r *rig) awaitOnlyCause(queue, cause string) string {
	r.Helper()
	var reasons []admin.Reason
	defer func() {
		if r.Failed() {
			r.Logf("%+v", reasons)
		}
	}()
	r.eventually(cause, func() bool {
		reasons = must(r.Why(r.ctx, queue)).Reasons
		return len(reasons) == 1 && reasons[0].Cause == cause
	})
	return reasons[0].Text
}

func (r *rig) hasAll(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.Errorf("no %q in %.2000s", part, text)
		}
	}
}

func TestABridgeFromCreationToDeletion(t *testing.T) {
	everyWay(t, troupe.Config{Journal: "file"}, func(r *rig) {
		far := start(r.T, byGo, withUsers(troupe.Config{}))
		spec := admin.BridgeSpec{Name: "hq", Queue: "outbox", URL: far.urlAs("root", password), To: "inbox", Paused: new(true)}
		created := must(r.CreateBridge(r.ctx, spec))
		r.is([]any{created.State, created.URL, *created.MessageCount}, []any{admin.BridgePaused, far.urlAs("root", "***"), int64(0)})
		r.fails(admin.ErrConflict, errOf(r.CreateBridge(r.ctx, spec)))
		r.fill("outbox", "a", "b")

		r.restart()
		r.is(must(r.Bridge(r.ctx, "hq")).ID, created.ID)
		r.awaitOnlyCause("outbox", admin.CauseBridgePaused)
		must(r.ResumeBridge(r.ctx, "hq"))
		far.awaitDepth("inbox", 2)
		r.awaitDepth("outbox", 0)

		must(r.PauseBridge(r.ctx, "hq"))
		r.awaitBridge("hq", admin.BridgePaused)
		r.is(must(r.UpdateBridge(r.ctx, admin.BridgeChange{Name: "hq", To: new("other"), URL: &created.URL})).ID, created.ID)
		r.fill("outbox", "c")
		must(r.ResumeBridge(r.ctx, "hq"))
		far.awaitDepth("other", 1)
		r.eventually("the count", func() bool { return must(r.Bridges(r.ctx, admin.Page{})).Bridges[0].MessagesMoved == 3 })
		r.is(far.bodies("inbox"), []string{"a", "b"})

		r.ok(r.DeleteBridge(r.ctx, "hq"))
		r.fails(admin.ErrNotFound, errOf(r.PauseBridge(r.ctx, "hq")))
		far.eventually("the link's end", func() bool { return len(must(far.Connections(r.ctx, admin.ConnectionSearch{})).Connections) == 0 })
		must(r.Queue(r.ctx, "outbox"))
	})
}

func TestABridgesPasswordIsNeverShown(t *testing.T) {
	t.Parallel()
	const secret = "s3c@r:et"
	r, far := start(t, byHTTP, troupe.Config{}), start(t, byGo, withUsers(troupe.Config{}))
	var shown []any
	show := func(answer any, err error) { shown = append(shown, answer, fmt.Sprint(err)) }
	good := admin.BridgeSpec{Name: "hq", Queue: "outbox", URL: far.urlAs("root", secret), To: "inbox"}
	applying := func(spec admin.BridgeSpec) admin.Application {
		return admin.Application{Document: &admin.Document{Bridges: []admin.BridgeSpec{spec}}}
	}
	for problem, spoil := range map[string]func(*admin.BridgeSpec){
		"no known scheme":   func(b *admin.BridgeSpec) { b.URL = "root:" + secret + "@host" },
		"port":              func(b *admin.BridgeSpec) { b.URL = "troupe://root:" + secret[:3] },
		"the order is":      func(b *admin.BridgeSpec) { b.URL, b.To = b.To, b.URL },
		"pattern":           func(b *admin.BridgeSpec) { b.To = "topic://a.#" },
		"write topic://a.*": func(b *admin.BridgeSpec) { b.Queue = "a.*" },
		"invalid name":      func(b *admin.BridgeSpec) { b.Queue = "a..b" },
		"keeps for itself":  func(b *admin.BridgeSpec) { b.To = admin.ManagementAddress },
		"invalid filter":    func(b *admin.BridgeSpec) { b.Filter = "a >" },
		"options for TLS":   func(b *admin.BridgeSpec) { b.CA = "ca.pem" },
		"cannot compress":   func(b *admin.BridgeSpec) { b.URL, b.Compress = "amqp"+b.URL[6:], true },
		"a cert and its":    func(b *admin.BridgeSpec) { b.URL, b.Cert = "troupes"+b.URL[6:], "c.pem" },
		"give the password": func(b *admin.BridgeSpec) { b.URL = far.urlAs("root", "***") },
	} {
		bad := good
		spoil(&bad)
		for _, err := range []error{errOf(r.CreateBridge(r.ctx, bad)), errOf(r.Apply(r.ctx, applying(bad)))} {
			r.fails(admin.ErrInvalid, err)
			r.hasAll(fmt.Sprint(err), problem)
			show(nil, err)
		}
	}
	r.is(len(must(r.Queues(r.ctx, admin.Search{})).Queues), 0)

	show(r.Apply(r.ctx, applying(good)))
	r.fill("outbox", "a")
	r.hasAll(r.awaitBridge("hq", admin.BridgeRetrying).LastError, "password")
	r.hasAll(r.awaitOnlyCause("outbox", admin.CauseBridgeDown), `"hq" is down`, "password")
	show(r.UpdateBridge(r.ctx, admin.BridgeChange{Name: "hq", URL: new(far.urlAs("root", secret+"2"))}))
	r.fails(admin.ErrInvalid, errOf(r.UpdateBridge(r.ctx, admin.BridgeChange{Name: "hq", URL: new(far.urlAs("other", "***"))})))
	show(r.Why(r.ctx, "outbox"))
	exec := `{"type": "exec", "mbean": "troupe:type=Server", "operation": "createBridge(java.lang.String,java.lang.String,java.lang.String,java.lang.String)", "arguments": ["hq", "a", "` + good.URL + `", "b"]}`
	echoed := must(http.Post(r.remote("").URL+"/jolokia", "application/json", strings.NewReader(exec))).Body
	defer echoed.Close()
	show(string(must(io.ReadAll(echoed))), nil)
	show(r.Server(r.ctx))

	good.URL = far.urlAs("root", password)
	mended := must(r.Apply(r.ctx, applying(good)))
	r.is(mended.Changes, []admin.Change{{Action: admin.Updated, Kind: "bridge", Name: "hq", Fields: []admin.FieldChange{{Field: "password"}}}})
	far.awaitDepth("inbox", 1)
	r.awaitBridge("hq", admin.BridgeRunning)
	text := config.Format(must(r.Export(r.ctx)))
	again := must(config.ReadDocument("export", strings.NewReader(text), nil)).Document
	r.is(len(must(r.Apply(r.ctx, admin.Application{Document: again, Prune: true})).Changes), 0)
	show(r.Bridges(r.ctx, admin.Page{}))
	show(r.Events(r.ctx, admin.EventSearch{}))

	metrics := must(r.remote("").Stream(r.ctx, "/metrics")).Body
	defer metrics.Close()
	all := string(must(json.Marshal(shown))) + text + r.log.String() + string(must(io.ReadAll(metrics)))
	r.hasAll(all, "there is a bridge", "BRIDGE_CREATED", "BRIDGE_FAILED", "BRIDGE_CONNECTED", "operation=bridge.update", `troupe_bridge_state{bridge="hq",state="running"} 1`)
	for _, password := range []string{secret[:3], password} {
		if at := strings.Index(all, password); at >= 0 {
			t.Errorf("a password is shown: %s", all[max(0, at-200):at+len(password)])
		}
	}
}

func TestBridgesFollowTheBrokersFile(t *testing.T) {
	t.Parallel()
	far := start(t, byGo, troupe.Config{})
	url := far.urlAs("any", "any")
	file := troupe.Config{Journal: "file", Definitions: &admin.Document{Bridges: []admin.BridgeSpec{
		{Name: "push", Queue: "sales::reported", URL: url, To: "inbox"}, {Name: "pull", Queue: "prices", URL: url, To: "topic://prices", Pull: true},
		{Name: "bare", Queue: "sales", URL: url, To: "copies"},
	}}}
	r := start(t, byGo, file)
	r.awaitBridge("bare", admin.BridgeRunning)
	r.fill("topic://sales", "a")
	far.awaitDepth("inbox", 1)
	far.awaitDepth("copies", 1)
	r.is(len(must(r.Apply(r.ctx, admin.Application{Document: file.Definitions})).Changes), 0)
	must(r.Topic(r.ctx, "prices"))

	must(r.PauseBridge(r.ctx, "push"))
	must(r.CreateBridge(r.ctx, admin.BridgeSpec{Name: "extra", Queue: "extra", URL: url, To: "inbox", Paused: new(true)}))
	names := func() []string {
		return each(must(r.Bridges(r.ctx, admin.Page{})).Bridges, func(b admin.Bridge) string { return fmt.Sprint(b.Name, " ", b.Paused) })
	}
	r.restart()
	r.is(names(), []string{"bare false", "extra true", "pull false", "push true"})
	r.awaitBridge("pull", admin.BridgeRunning)

	pruning := admin.Application{Document: &admin.Document{}, Prune: true, DryRun: true}
	changes := each(must(r.Apply(r.ctx, pruning)).Changes, func(c admin.Change) string { return c.Action + " " + c.Kind + " " + c.Name })
	r.is(changes, []string{"delete bridge extra", "delete queue extra", "keep bridge bare", "keep bridge pull", "keep bridge push"})
	r.is(len(names()), 4)

	before := must(r.Bridge(r.ctx, "pull")).ID
	file.Definitions = &admin.Document{Bridges: []admin.BridgeSpec{{Name: "pull", Queue: "back", URL: url, To: "inbox"}}}
	r.ok(r.broker.Reload(r.ctx, file))
	r.is(names(), []string{"extra true", "pull false"})
	r.is(must(r.Bridge(r.ctx, "pull")).ID == before, false)
	r.fill("back", "b")
	far.awaitDepth("inbox", 2)
}

func TestWhyNamesABridge(t *testing.T) {
	t.Parallel()
	r, far := start(t, byGo, troupe.Config{}), start(t, byGo, troupe.Config{Settings: []troupe.Setting{{Match: "small", MaxMessages: 1}}})
	url := far.urlAs("any", "any")
	r.fill("topic://news", "unheard")
	for _, spec := range []admin.BridgeSpec{
		{Name: "picky", Queue: "mixed", To: "inbox", Filter: "n > 1"}, {Name: "full", Queue: "many", To: "small"},
		{Name: "fetch", Queue: "there", To: "here", Pull: true, Paused: new(true)}, {Name: "news", Queue: "news", To: "inbox"},
	} {
		spec.URL = url
		must(r.CreateBridge(r.ctx, spec))
	}
	r.fill("mixed", "left")
	r.hasAll(r.awaitOnlyCause("mixed", admin.CauseBridgeFilter), "picky", "n > 1")
	r.hasAll(r.awaitOnlyCause("here", admin.CauseBridgePaused), "fetch", "far broker")

	far.fill("small", "first")
	r.fill("many", "a", "b", "c")
	r.eventually("the far side to hold it back", func() bool {
		return slices.ContainsFunc(must(r.Why(r.ctx, "many")).Reasons, func(r admin.Reason) bool { return r.Cause == admin.CauseBridgeBlocked })
	})

	r.awaitBridge("news", admin.BridgeRunning)
	must(r.PauseBridge(r.ctx, "news"))
	r.awaitBridge("news", admin.BridgePaused)
	r.ok(r.dial("").Send(r.ctx, "topic://news", client.Message{}))
	r.awaitOnlyCause("topic://news", admin.CauseBridgePaused)
	r.is(*must(r.Bridge(r.ctx, "news")).MessageCount, int64(1))
}

func TestABridgeOverTLSLogsInWithItsCertificate(t *testing.T) {
	t.Parallel()
	authority := certtest.New(t)
	server, shop := authority.Issue("hq"), authority.Issue("shop")
	secure := withUsers(troupe.Config{ListenTLS: []string{"127.0.0.1:0"}, TLSCert: server.CertFile, TLSKey: server.KeyFile, TLSClientCA: authority.File})
	secure.Definitions.Users[0].Certificate = "CN=shop"
	r, far := start(t, byGo, troupe.Config{}), start(t, byGo, secure)
	for _, scheme := range []string{"troupes", "amqps"} {
		must(r.CreateBridge(r.ctx, admin.BridgeSpec{
			Name: scheme, Queue: scheme, URL: scheme + "://" + far.broker.TLSAddresses()[0], To: scheme, Cert: shop.CertFile, Key: shop.KeyFile, CA: certtest.New(t).File,
		}))
		r.fill(scheme, "a")
		failsWith := func(text string) {
			r.eventually(text, func() bool { return strings.Contains(must(r.Bridge(r.ctx, scheme)).LastError, text) })
		}
		failsWith("as its ca")
		must(r.UpdateBridge(r.ctx, admin.BridgeChange{Name: scheme, CA: &authority.File, ServerName: new("other.example")}))
		failsWith("other.example")
		must(r.UpdateBridge(r.ctx, admin.BridgeChange{Name: scheme, ServerName: new(""), Key: new(t.TempDir())}))
		failsWith("is not a file")
		must(r.UpdateBridge(r.ctx, admin.BridgeChange{Name: scheme, Key: &shop.KeyFile}))
		far.awaitDepth(scheme, 1)
	}
}

func TestABridgeHasWhatATopicGetsFromTheMomentOfItsCreation(t *testing.T) {
	t.Parallel()
	r := start(t, byGo, troupe.Config{})
	conn, document := r.dial(""), &admin.Document{}
	for i := range 200 { // So many that their actors are not done by the time of the answer.
		document.Bridges = append(document.Bridges, admin.BridgeSpec{Name: fmt.Sprint("b", i), Queue: "topic://news", URL: r.urlAs("any", "any"), To: "inbox", Paused: new(true)})
	}
	producer := must(conn.NewProducer(r.ctx, "topic://news"))
	must(r.Apply(r.ctx, admin.Application{Document: document}))
	r.ok(producer.Send(r.ctx, client.Message{}))
	for _, spec := range document.Bridges {
		r.awaitDepth("bridge-"+must(r.Bridge(r.ctx, spec.Name)).ID, 1)
	}
}

func TestABridgeIsNotDeletedOverWhatItHasInDoubt(t *testing.T) {
	t.Parallel()
	r, far := start(t, byGo, troupe.Config{}), start(t, byGo, troupe.Config{})
	created := must(r.CreateBridge(r.ctx, admin.BridgeSpec{Name: "hq", Queue: "there", URL: far.urlAs("any", "any"), To: "inbox", Pull: true, Paused: new(true)}))
	must(r.CreateBridge(r.ctx, admin.BridgeSpec{Name: "other", Queue: "there", URL: far.urlAs("any", "any"), To: "inbox", Pull: true, Paused: new(true)}))
	xa, xid := r.dial("").XA(), client.Xid{Format: bridgeinfo.XidFormat, Global: created.ID + "/1", Branch: "sink"}
	branch := must(xa.Start(r.ctx, xid))
	r.ok(branch.Send(r.ctx, "inbox", client.Message{}))
	r.ok(branch.End(r.ctx))
	must(xa.Prepare(r.ctx, xid))

	err := r.DeleteBridge(r.ctx, "hq")
	r.fails(admin.ErrConflict, err)
	r.hasAll(fmt.Sprint(err), "1 transaction", "troupe tx commit "+xid.String())
	r.ok(r.DeleteBridge(r.ctx, "other"))
	must(r.CommitTransaction(r.ctx, admin.Xid{Xid: xid.String()}))
	r.ok(r.DeleteBridge(r.ctx, "hq"))
}

func TestTwoBridgesThatWouldEchoForEverAreRefused(t *testing.T) {
	t.Parallel()
	r, far := start(t, byGo, troupe.Config{}), start(t, byGo, troupe.Config{})
	up := admin.BridgeSpec{Name: "up", Queue: "topic://news", URL: far.urlAs("any", "any"), To: "topic://news"}
	down := admin.BridgeSpec{Name: "down", Queue: "topic://news", URL: far.urlAs("other", "other"), To: "news", Pull: true}
	must(r.CreateBridge(r.ctx, up))
	for _, err := range []error{errOf(r.CreateBridge(r.ctx, down)), errOf(r.Apply(r.ctx, admin.Application{Document: &admin.Document{Bridges: []admin.BridgeSpec{down}}}))} {
		r.fails(admin.ErrInvalid, err)
		r.hasAll(fmt.Sprint(err), `"up"`, `"down"`, "for ever")
	}
	r.ok(r.DeleteBridge(r.ctx, "up"))

	// The manual's way: each message says where it began, and leaves only from there.
	up.Queue, up.To, up.Filter = "topic://chat", "topic://chat", "site = 'shop'"
	down.Queue, down.To, down.Filter = "topic://chat", "topic://chat", "site <> 'shop'"
	for _, spec := range []admin.BridgeSpec{up, down} {
		must(r.CreateBridge(r.ctx, spec))
		r.awaitBridge(spec.Name, admin.BridgeRunning)
	}
	sites := map[string]*rig{"shop": r, "office": far}
	for _, at := range sites {
		must(at.CreateQueue(r.ctx, admin.QueueSpec{Name: "heard", Address: "chat"}))
	}
	for round := range int64(2) { // An echo of the first would come before the second.
		for site, at := range sites {
			r.ok(at.dial("").Send(r.ctx, "topic://chat", client.Message{Properties: map[string]any{"site": site}}))
		}
		r.awaitDepth("heard", 2*(round+1))
		far.awaitDepth("heard", 2*(round+1))
	}
}
