package e2e

import (
	"fmt"
	"testing"

	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/mgmt/admin"
)

func TestTenThousandQueuesAndBookmarks(t *testing.T) {
	t.Parallel()
	document := &admin.Document{}
	for i := range 10_000 {
		document.Queues = append(document.Queues, admin.QueueSpec{Name: fmt.Sprintf("shop.%04d", i)})
	}
	r := start(t, troupe.Config{Definitions: document})
	r.fill("shop.7777", 3)

	b := r.open("")
	b.seeIn("tbody tr:first-child", "shop.7777")
	b.see("1–50 of 10,000")
	b.click("Name")
	b.seeIn("tbody tr:first-child", "shop.0000")
	b.fill("Search by name", "SHOP.99")
	b.see("1–50 of 100")
	b.click("Next")
	b.seeIn("tbody tr:first-child", "shop.9950")
	b.seeRows(50)
	for _, title := range []string{"Addresses", "Usage"} {
		b.click(title)
		b.seeIn("h1", title)
		b.seeRows(50)
	}
	if most := b.eval(`() => Math.max(...calls("").map((call) => call.decodedBodySize))`).Value.Int(); most < 1000 || most > 32<<10 {
		t.Errorf("the largest answer had %d bytes", most)
	}

	b.back()
	b.seeIn("h1", "Addresses")
	b.back()
	b.see("51–100 of 100")
	r.is(b.eval(`() => location.hash`).Value.Str(), "#/?sort=name&search=SHOP.99&offset=50")
	b.reload()
	b.seeIn("tbody tr:first-child", "shop.9950")
	b.back()
	b.see("1–50 of 100")
	b.back()
	b.see("1–50 of 10,000")
	r.is(b.eval(`() => document.querySelector("input").value`).Value.Str(), "")
}

func (b *tab) focusIsOn(label string) {
	b.Helper()
	b.until("the focus", `(label) => document.activeElement !== document.body && labelOf(document.activeElement) === label`, label)
}

// tabTo presses Tab until it has reached a control.
func (b *tab) tabTo(label string) {
	b.Helper()
	for range 40 {
		if b.press(input.Tab); b.eval(`() => labelOf(document.activeElement)`).Value.Str() == label {
			return
		}
	}
	b.Fatalf("Tab does not reach %q", label)
}

func TestKeyboardAlone(t *testing.T) {
	t.Parallel()
	r := start(t, troupe.Config{})
	r.fill("apples", 2)
	r.fill("pears", 1)
	b := r.open("")
	b.seeRows(2)
	b.press(input.Tab)
	b.focusIsOn("Skip to the content")
	b.press(input.Enter, input.Tab)
	b.focusIsOn("Send a message")

	b.press('?')
	b.seeIn("dialog", "Next row")
	b.inspect("shortcuts")
	b.press(input.Escape, 'j', 'j')
	b.focusIsOn("pears")
	r.fill("pears", 4)
	b.seeIn("tbody tr:first-child", "pears")
	b.focusIsOn("pears") // Its row has moved.

	b.press('/', 'a', 'p')
	b.seeRows(1)
	b.press('p')
	b.until("the search keeps the focus", `() => location.hash === "#/?search=app"`)
	b.press(input.Escape, 'j', input.Enter)
	b.see("For all 2:")
	b.tabTo("Purge")
	b.press(input.Enter)
	b.focusIsOn("Cancel")
	b.press(input.Tab, input.Enter)
	b.seeToast("Deleted 2 messages")
	b.focusIsOn("Purge")

	b.press('g', 'c')
	b.seeIn("h1", "Connections")
	const isDark = `(dark) => (Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]) < 128) === dark`
	b.prefer("dark")
	b.until("the system's theme", isDark, true)
	b.press('t')
	b.reload()
	b.until("the chosen theme", isDark, false)

	b.resize(390, 800)
	b.seeIn("h1", "Connections")
	b.tabTo("Menu")
	b.press(input.Enter)
	b.seeIn("aside", "Dead letters")
}

func TestStaleFiguresAreMarkedAndRecover(t *testing.T) {
	t.Parallel()
	config := troupe.Config{DataDir: t.TempDir()}
	r := start(t, config)
	door := newDoor(t)
	door.leadTo(r)
	r.fill("orders", 3)
	for must(r.Overview(r.ctx, admin.OverviewSearch{})).Total.MessageCount != 3 {
		r.depth("orders") // The chart must not begin with an earlier sample. Each asking waits for the broker.
	}
	b := r.openAt(door.URL)
	b.seeIn("tr", "orders", "3")
	door.leadTo(nil)
	r.ok(r.broker.Close())
	b.press('r')
	b.seeIn("main.stale", "The broker cannot be reached", "These figures are from", "orders")
	b.seeNo("Healthy")
	b.inspect("unreachable")

	again := start(t, config)
	again.fill("invoices", 1)
	door.leadTo(again)
	b.seeIn("main:not(.stale)", "orders", "invoices")
	b.seeIn(".chart", "Depth", "4")

	// The chart has kept the earlier depth, and gives it under the pointer.
	box := must(must(b.page.Element(".plot")).Shape()).Box()
	b.ok(b.page.Mouse.MoveTo(proto.Point{X: box.X + 1, Y: box.Y + box.Height/2}))
	b.until("the first reading", `() => document.querySelector(".reading.depth").innerText.trim() === "3"`)
}

func TestPollingStopsWhereNobodyLooks(t *testing.T) {
	t.Parallel()
	r := start(t, troupe.Config{})
	left, hidden := r.open(""), r.open("")
	const asked = `() => begun.filter((url) => url.includes("/overview")).length`
	left.see("No queues yet")
	left.click("Topics")
	left.see("No topics yet")
	hidden.see("No queues yet")
	hidden.ok(proto.EmulationSetFocusEmulationEnabled{}.Call(hidden.page))
	hidden.ok(hidden.page.SetWindow(&proto.BrowserBounds{WindowState: proto.BrowserWindowStateMinimized}))
	hidden.until("the tab is hidden", `() => document.hidden`)

	// The list of topics is the clock. Between two of its requests lies a longer pause than the overview makes.
	before := []int{left.eval(asked).Value.Int(), hidden.eval(asked).Value.Int()}
	left.until("time passes", `(n) => begun.length >= n + 2`, left.eval(`() => begun.length`).Value.Int())
	r.is([]int{left.eval(asked).Value.Int(), hidden.eval(asked).Value.Int()}, before)

	r.fill("orders", 1)
	hidden.ok(hidden.page.SetWindow(&proto.BrowserBounds{WindowState: proto.BrowserWindowStateNormal}))
	hidden.see("orders")
}
