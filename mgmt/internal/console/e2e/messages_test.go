package e2e

import (
	"bytes"
	"fmt"
	"math"
	"net/url"
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/input"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/wire/client"
)

const filterField = "Filter, such as region = 'eu'"

func (b *tab) filter(expression string) {
	b.Helper()
	b.fill(filterField, expression)
	b.press(input.Enter)
}

func TestSendBrowseAndActOnMessages(t *testing.T) {
	t.Parallel()
	r := start(t, troupe.Config{})
	b := r.open("")
	b.see("No queues yet")
	b.inspect("empty")
	b.click("Create queue")
	b.fill("Name", "a..b")
	b.click("Create")
	b.seeIn("dialog .problem", "..")
	b.fill("Name", "review")
	b.confirm("Create")
	b.see("No messages here")

	b.click("Send a message")
	b.fill("Body", `{"big":12345678901234567890123,"big":1.10}`, "Properties", "id=9007199254740993\ncode='007'")
	b.click("Headers")
	b.fill("Correlation id", "c-1")
	b.inspect("send")
	b.confirm("Send")
	b.seeIn("tr", "id=9007199254740993", "code='007'")
	b.click(r.messages("review")[0].ID)
	b.seeIn("pre", "{\n  \"big\": 12345678901234567890123,\n  \"big\": 1.10\n}")
	b.inspect("message")
	b.click("Hex")
	b.seeIn("pre", `00000000  7b 22 62 69 67 22 3a 31  32 33 34 35 36 37 38 39  {"big":123456789`)
	b.click("Set priority")
	b.fill("New priority", "0")
	b.confirm("Set priority")
	r.is(r.messages("review")[0].Priority, 0)
	b.click("Dead-letter")
	b.confirm("Dead-letter")
	b.see("No messages here")
	b.visit("#/queues/DLQ")
	b.click("Retry")
	b.confirm("Retry")
	r.is(r.depth("review"), 1)

	r.fill("orders", 60)
	b.visit("#/queues/orders")
	b.seeRows(50)
	b.click("Next")
	b.seeRows(10)
	b.filter("n >")
	b.see("The broker cannot take that")
	b.filter("n <= 4")
	b.seeRows(4)
	b.click("Move")
	b.seeIn("dialog", "4 messages", "n <= 4", "orders")
	b.fill("To the queue", "review")
	b.confirm("Move")
	b.see("No message matches")
	b.filter("n = 5")
	b.seeRows(1)
	b.click("Expire")
	b.confirm("Expire")
	r.is([]int{r.depth("orders"), r.depth("review")}, []int{55, 5})

	b.click("Attributes")
	b.seeIn("[aria-label=Definition]", "anycast", "DLQ")
	b.click("Edit")
	b.fill("Filter", "n > 7")
	b.confirm("Save")
	r.is(must(r.Queue(r.ctx, "orders")).Filter, "n > 7")

	// The address gives its queues messages in turn, but these are for the one whose page it is.
	must(r.CreateQueue(r.ctx, admin.QueueSpec{Name: "sibling", Address: "review"}))
	b.visit("#/queues/review")
	for range 2 {
		b.click("Send a message")
		b.confirm("Send")
	}
	r.is([]int{r.depth("review"), r.depth("sibling")}, []int{7, 0})
}

func TestNothingIsDestroyedUnconfirmed(t *testing.T) {
	t.Parallel()
	r := start(t, troupe.Config{})
	r.fill("orders", 5)
	r.fill("other", 3)
	b := r.open("#/queues/orders")
	for label, cancel := range map[string]func(){
		"Purge":        func() { b.press(input.Escape) },
		"Delete queue": func() { b.press(input.Enter) }, // The focus is on Cancel.
		"Delete":       func() { b.click("Cancel") },
	} {
		b.click(label)
		b.seeIn("dialog", "5 messages", "orders", "cannot be undone", "On this broker")
		cancel()
		b.until("the focus returns", `(label) => !document.querySelector("dialog") && document.activeElement.innerText === label`, label)
	}
	b.click("Purge")
	b.seeIn("dialog", "orders")
	b.inspect("confirmation")
	b.visit("#/queues/other")
	b.until("the dialog ends with its page", `() => !document.querySelector("dialog")`)
	r.is([]int{r.depth("orders"), r.depth("other")}, []int{5, 3})

	b.click("Purge")
	b.confirm("Purge")
	b.seeToast("Deleted 3 messages")
	b.visit("#/queues/orders?filter=n+%3D+1")
	b.click("Delete")
	b.confirm("Delete")
	r.is([]int{r.depth("orders"), r.depth("other")}, []int{4, 0})
	b.click("Delete queue")
	b.confirm("Delete")
	b.seeIn("h1", "Queues")
	b.seeRows(1)
	b.back()
	b.see("Not found")

	// An answer that comes after the operator has left leads nowhere.
	b.visit("#/queues/other")
	b.eval(`() => { gate = new Promise((open) => (window.openGate = open)) }`)
	b.click("Delete queue")
	b.click("Delete")
	b.visit("#/topics")
	b.eval(`() => openGate()`)
	b.seeToast("Deleted other")
	r.is(b.eval(`() => location.hash`).Value.Str(), "#/topics")
}

func TestHugeAndBinaryBodiesAreCutAndDownloaded(t *testing.T) {
	t.Parallel()
	r := start(t, troupe.Config{DataDir: t.TempDir()})
	binary := make([]byte, 3<<20)
	for i := range binary {
		binary[i] = byte(i*7 + i>>8)
	}
	bodies := [][]byte{bytes.Repeat([]byte("żółć "), 100_000), binary, bytes.Repeat([]byte("["), 70_000)}
	for _, body := range bodies {
		r.ok(r.conn.Send(r.ctx, "files", client.Message{Body: body}))
	}
	b := r.open("")
	for i, m := range r.messages("files") {
		b.visit("#/queues/files/messages/" + m.ID)
		b.seeIn("main", "Message "+m.ID, "This is only the first 64 KiB of "+[]string{"879 KiB", "3 MiB", "68.4 KiB"}[i])
		if i == 1 {
			b.see("The body is binary", "00000000  00 07 0e 15")
			b.inspect("binary")
		}
		if shown := b.eval(`() => document.querySelector("pre").textContent.length`).Value.Int(); shown > 400_000 {
			t.Errorf("the page has %d characters of body %d", shown, i)
		}
		if got := b.download("Download"); !bytes.Equal(got, bodies[i]) {
			t.Errorf("the download of body %d differs, and has %d bytes of %d", i, len(got), len(bodies[i]))
		}
	}
}

func TestHostileTextStaysText(t *testing.T) {
	t.Parallel()
	const (
		markup = `<img src=x onerror=alert(1)><b>"'&amp;`
		// It has all that a URL gives a meaning to, and would turn the rest of its line around.
		name  = markup + " a/b%2F?c=d+\u202ee"
		shown = markup + " a/b%2F?c=d+‹U+202E›e"
		body  = "</pre><script>alert(1)</script>\x1b[2J\x00#"
	)
	long := strings.Repeat("w", 255)
	r := start(t, withUsers(map[string]string{"root": "#"}))
	must(r.CreatePermission(r.ctx, admin.Permission{PermissionID: admin.PermissionID{Role: name, Match: "#"}, Rights: admin.Rights{Read: true, Write: true}}))
	must(r.CreateUser(r.ctx, admin.UserSpec{Name: name, PasswordHash: hash(), Roles: []string{name}}))
	must(r.CreateProfile(r.ctx, admin.Profile{Name: name, ClientID: name}))
	must(r.CreateQueue(r.ctx, admin.QueueSpec{Name: "s" + name, Address: "t" + name, Filter: "a = '<b>'"}))
	r.fill(long, 1)
	message := client.Message{Body: []byte(body), CorrelationID: name, Properties: map[string]any{
		name: body, "__proto__": "own", "least": int64(math.MinInt64), "most": uint64(math.MaxUint64), "long": strings.Repeat(long, 40),
	}}
	r.ok(r.conn.Send(r.ctx, name, message))
	r.reject(name)
	r.ok(r.conn.Send(r.ctx, name, message))
	r.prepare(markup, long)
	must(r.dial(client.Credentials(name, password), client.ClientID(name)).Subscribe(r.ctx, name, client.Filter("a = '<b>'")))

	b := r.open("")
	b.logIn("root")
	b.see(shown)
	b.inspect("hostile-overview")
	b.click(shown)
	b.seeIn("h1", shown)
	b.seeIn(".reasons", "filter")
	b.inspect("hostile-queue")
	b.click(r.messages(name)[0].ID)
	b.seeIn("pre", "</pre><script>alert(1)</script>‹U+001B›[2J‹U+0000›#")
	b.seeIn("[aria-label=Properties]", shown, "__proto__", "-9223372036854775808", "18446744073709551615")
	b.inspect("hostile-message")
	b.click(shown) // The queue, above the heading.
	b.click("Pause")
	b.see("Resume")
	r.is(must(r.Queue(r.ctx, name)).Paused, true)
	b.click("Purge")
	b.seeIn("dialog", shown)
	b.confirm("Cancel")

	b.visit("#/tap?address=" + url.QueryEscape(name))
	b.seeIn(".totals", "live")
	r.ok(r.conn.Send(r.ctx, name, message))
	b.seeIn("tr", shown, "<script>")
	b.inspect("hostile-tap")

	connection := must(r.Connections(r.ctx, admin.ConnectionSearch{User: name})).Connections[0].ID
	for i, fragment := range []string{
		"topics", "topics/" + url.PathEscape("t"+name), "addresses", "dead-letters", "dead-letters?queue=DLQ&preview=all", "trace?correlationID=" + url.QueryEscape(name),
		"usage", "events", "connections", "connections/" + connection, "users", "roles", "profiles", "queues/" + url.PathEscape("s"+name) + "?tab=attributes",
	} {
		b.visit("#/" + fragment)
		b.seeIn("main", shown)
		b.inspect(fmt.Sprint("hostile-", i))
	}
	for _, page := range []struct{ name, fragment, text string }{
		{"long", "queues/" + long, long},
		{"xid", "transactions", "prepared"},
		{"escape", "queues/%E0%A4%A", "No such page"},
		{"form", "queues/" + long + "/messages/" + r.messages(long)[0].ID + "?as=a+b", "Ada Lovelace"},
		{"dot", "queues/.", "only dots"},
		{"sort", "?sort=" + url.QueryEscape(markup), "cannot take that"},
	} {
		b.visit("#/" + page.fragment)
		b.seeIn("main", page.text)
		b.inspect("hostile-" + page.name)
	}
}
