package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/troupemq/troupe/cmd/internal/child"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/remote"
	"github.com/troupemq/troupe/wire/client"
)

// receiveBodies takes count messages, and settles none.
func receiveBodies(ctx context.Context, t *testing.T, conn *client.Conn, queue string, count int) (bodies []string) {
	t.Helper()
	sub, err := conn.Subscribe(ctx, queue)
	check(t, err)
	for range count {
		d, err := sub.Receive(ctx)
		if err != nil {
			t.Fatalf("%s gave %d of %d: %v", queue, len(bodies), count, err)
		}
		bodies = append(bodies, string(d.Body))
	}
	return bodies
}

func (b broker) awaitBridge(ctx context.Context, name string, holds func(admin.Bridge) bool) {
	b.t.Helper()
	api := remote.Client{URL: "http://" + b.HTTPAddress}
	for ; ; time.Sleep(20 * time.Millisecond) {
		bridge, err := api.Admin().Bridge(ctx, name)
		if err != nil {
			b.t.Fatalf("%v\n%s", err, b.Log())
		} else if holds(bridge) {
			return
		}
	}
}

// withCheapLogins copies a file with hashes of the least cost for its passwords, or the race detector would spend seconds on each.
func withCheapLogins(t *testing.T, path, password string) string {
	text, err := os.ReadFile(path)
	check(t, err)
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	check(t, err)
	path = filepath.Join(t.TempDir(), filepath.Base(path))
	check(t, os.WriteFile(path, regexp.MustCompile(`password: "\$\{\w+\}"`).ReplaceAllLiteral(text, fmt.Appendf(nil, "password_hash: %q", hash)), 0o600))
	return path
}

// An office is the three members of the retailer's, which keep their ports and data over a kill.
type office struct {
	t       *testing.T
	file    string
	plan    []child.Node
	members [3]broker
}

// planOffice takes the port that a plan has for HTTP as the cluster's.
func planOffice(t *testing.T) *office {
	plan, err := child.PlanGroup(t.TempDir(), "office-1", "office-2", "office-3")
	check(t, err)
	return &office{t: t, file: withCheapLogins(t, "../../docs/examples/retailer/office.yaml", "s3cret"), plan: plan}
}

func (o *office) open(i int) {
	n := o.plan[i]
	o.members[i] = serve(o.t, n.DataDir, "--config", o.file, "--listen", n.Clients, "--http", "127.0.0.1:0",
		"--member-name", n.Name, "--cluster-listen", n.HTTP, "--join", o.plan[0].HTTP, "--cluster-secret", o.t.Name())
	o.members[i].URL = "troupe://office:s3cret@" + n.Clients
}

func (o *office) command(i int, args ...string) *process {
	return command(o.t, append(args, "--api", "http://"+o.members[i].HTTPAddress, "--user", "office", "--password", "s3cret")...)
}

func (o *office) await(ctx context.Context, i int, what string, holds func(*admin.Client) bool) {
	o.t.Helper()
	api := remote.Client{URL: "http://" + o.members[i].HTTPAddress, User: "office", Password: "s3cret"}.Admin()
	for ; !holds(api); time.Sleep(20 * time.Millisecond) {
		if ctx.Err() != nil {
			o.t.Fatalf("on %s, never: %s\n%s", o.plan[i].Name, what, o.members[i].Log())
		}
	}
}

func (o *office) awaitDepth(ctx context.Context, i int, queue string, depth int64) {
	o.t.Helper()
	o.await(ctx, i, fmt.Sprint(queue, " holds ", depth), func(api *admin.Client) bool {
		q, err := api.Queue(ctx, queue)
		return err == nil && q.MessageCount == depth
	})
}

// Each shop is bridged to a member of its own, and the staff work on the third. So all that they get or send crosses a bridge and a link.
func TestTheRetailerOutlastsDeathsInItsOffice(t *testing.T) {
	t.Parallel()
	const each, desk = 200, 2
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	names, hq := []string{"lyon", "paris"}, planOffice(t)
	for i := range hq.members {
		hq.open(i)
	}
	shops, tills := map[string]broker{}, map[string]*client.Conn{}
	for i, name := range names {
		shops[name] = serve(t, t.TempDir(), "--config", "../../docs/examples/retailer/shop.yaml", "--http", "127.0.0.1:0",
			"--set", "SHOP_PASSWORD=s3cret", "--set", "OFFICE="+hq.plan[i].Clients, "--set", "SHOP="+name)
		tills[name] = shops[name].dial()
		check(t, tills[name].Send(ctx, "sales", client.Message{Body: []byte("practice"), Properties: map[string]any{"training": true}}))
	}
	staff := hq.members[desk].dial()
	price := func(body string, properties map[string]any) {
		check(t, staff.Send(ctx, "prices", client.Message{Body: []byte(body), Properties: properties}))
	}
	want := map[string]string{}
	sell := func(from, to int) {
		for n := from; n < to; n++ {
			for _, name := range names {
				body := fmt.Sprint(name, " ", n)
				want[name] += body + "\n"
				check(t, tills[name].Send(ctx, "sales", client.Message{Body: []byte(body), Properties: map[string]any{"amount": n % 100 * 11}}))
			}
		}
	}
	// It draws sales to its member, and settles none, so that all are there to be checked at the end.
	watcher, err := staff.Subscribe(ctx, "accounting")
	check(t, err)

	sell(0, 1)
	for range names {
		_, err = watcher.Receive(ctx)
		check(t, err)
	}
	sell(1, each/2)
	price("for all", nil)
	price("for lyon", map[string]any{"shop": "lyon"})
	hq.members[0].Kill()
	sell(each/2, each*3/4)
	price("meanwhile", nil)
	shops["lyon"].awaitBridge(ctx, "sales", func(b admin.Bridge) bool { return b.State == admin.BridgeRetrying })
	wantParts(t, command(t, "why", "outbox", "--api", "http://"+shops["lyon"].HTTPAddress).exits(0), `The bridge "sales" is down`)

	hq.members[desk].Kill()
	sell(each*3/4, each)
	hq.await(ctx, 1, "why names the member with the consumers", func(api *admin.Client) bool {
		d, _ := api.Why(ctx, "accounting")
		return len(d.Reasons) > 0 && d.Reasons[0].Cause == admin.CauseMemberUnreachable && d.Reasons[0].Member == "office-3"
	})
	hq.open(0)
	hq.open(desk)
	staff = hq.members[desk].dial()
	price("later", nil)

	got := map[string]string{}
	for _, body := range receiveBodies(ctx, t, staff, "accounting", 2*each) {
		got[strings.Fields(body)[0]] += body + "\n"
	}
	const large = 2 * each / 100 * 9
	receiveBodies(ctx, t, staff, "review", large)
	for name, prices := range map[string][]string{"lyon": {"for all", "for lyon", "meanwhile", "later"}, "paris": {"for all", "meanwhile", "later"}} {
		wantText(t, got[name], want[name])
		wantText(t, fmt.Sprint(receiveBodies(ctx, t, tills[name], "shelves", len(prices))), fmt.Sprint(prices))
		shops[name].awaitBridge(ctx, "sales", func(b admin.Bridge) bool { return *b.MessageCount == 0 })
		if strings.Contains(shops[name].Log(), "s3cret") {
			t.Errorf("the log of %s has the password", name)
		}
	}
	// Nothing has been settled, so a copy too many would now be at the desk.
	for i, name := range names {
		hq.command(i, "cluster", "drain").exits(0)
		check(t, tills[name].Send(ctx, "sales", client.Message{Body: []byte("last")}))
		shops[name].awaitBridge(ctx, "sales", func(b admin.Bridge) bool { return *b.MessageCount == 0 })
		// A bridge stays with its member, which waits for it.
		wantParts(t, hq.command(i, "cluster", "show").exits(0), "is draining", "bridge is connected")
		for _, bridge := range []string{"sales", "prices"} {
			command(t, "bridge", "update", bridge, "--url", "troupe://shop:s3cret@"+hq.plan[desk].Clients, "--api", "http://"+shops[name].HTTPAddress).exits(0)
		}
		wantParts(t, hq.command(i, "cluster", "drain", "--wait").exits(0), hq.plan[i].Name+" is drained")
	}
	for queue, depth := range map[string]int64{"accounting": 2*each + 2, "review": large, "for.lyon": 0, "for.paris": 0} {
		hq.awaitDepth(ctx, desk, queue, depth)
	}
}
