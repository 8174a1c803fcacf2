package e2e

import (
	"testing"

	"github.com/go-rod/rod/lib/input"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/wire/client"
)

func TestFindAStuckQueueAndRetryItsDeadLetters(t *testing.T) {
	t.Parallel()
	r := start(t, troupe.Config{DataDir: t.TempDir()})
	for _, name := range []string{"billing", "shipping"} {
		must(r.CreateQueue(r.ctx, admin.QueueSpec{Name: name, Address: "orders"}))
	}
	r.fill("topic://orders", 6)
	r.reject("billing")
	r.reject("shipping")
	r.fill("orders::billing", 20)
	must(r.PauseQueue(r.ctx, "billing"))
	why := must(r.Why(r.ctx, "billing")).Reasons[0]
	r.is(why.Cause, admin.CausePaused)

	b := r.open("")
	b.seeIn("tbody tr:first-child", "billing", "paused", "20")
	b.click("billing")
	b.seeIn(".reasons", why.Text, "troupe queue resume billing")
	b.inspect("queue")
	b.click("Resume")
	b.seeNo(why.Text)

	b.click("Review and retry them")
	b.seeIn("tr", "billing", "6")
	b.click("Show all groups")
	b.seeIn("tr", "shipping", "rejected", "6", `{"order":1,`)
	b.inspect("dead-letters")
	b.clickIn("billing", "Preview retry")
	b.see("Would go back to", `{"order":2,`)
	b.inspect("retry-preview")
	b.click("Retry 6 messages")
	b.fill("Messages a second", "50")
	b.confirm("Retry")
	b.seeIn("tr", "done", "6 of 6", "50/s")
	r.is([]int{r.depth("billing"), r.depth("shipping"), r.depth("DLQ")}, []int{26, 0, 6})

	b.clickIn("shipping", "Preview retry")
	b.click("Retry 6 messages")
	b.fill("Messages a second", "0.001")
	b.confirm("Retry")
	b.seeIn("tr", "running", "of 6")
	b.inspect("retries")
	b.click("Cancel retry")
	b.see("canceled")
	if left := r.depth("DLQ"); left < 5 || left+r.depth("shipping") != 6 {
		t.Errorf("a canceled retry left %d dead letters of 6, and returned %d", left, r.depth("shipping"))
	}

	b.click("Dead letters") // It finds their queue, which is not the deepest.
	b.until("the desk opens", `() => location.hash === "#/dead-letters?queue=DLQ"`)

	b.visit("#/trace")
	b.fill("Message id or correlation id", "order-3")
	b.press(input.Enter)
	b.seeIn(".timeline", "arrived", "delivered", "dead-lettered", "billing", "DLQ")
	b.inspect("trace")
	b.visit("#/trace?id=nobody")
	b.see("The history has no such message")

	b.click("Usage")
	b.seeIn("tbody tr:first-child", "billing", "26", "KiB")
	b.seeIn("[aria-label=Disk]", "used", "Free")
	b.inspect("usage")
}

func TestTapEventsAndActorsAreLive(t *testing.T) {
	t.Parallel()
	r := start(t, troupe.Config{})
	r.fill("orders", 1)
	b := r.open("#/tap")
	b.fill("Address, such as orders", "orders", "Filter, such as region = 'eu'", "region = 'eu'")
	b.press(input.Enter)
	b.seeIn(".totals", "live")
	r.fill("orders", 6)
	b.seeRows(3)
	b.seeIn("tbody tr:first-child", `{"order":5,`, "region='eu'")
	r.is(r.depth("orders"), 7)
	b.inspect("tap")

	b.click("Hold the list")
	r.fill("orders", 300)
	b.until("all are seen or skipped", `() => { const [, seen, skipped] = [...document.querySelectorAll(".totals dd")].map((dd) => Number(dd.innerText)); return seen + skipped >= 153 }`)
	b.seeRows(3)
	b.click("Follow again")
	b.until("the list is bounded", `() => { const rows = document.querySelectorAll("tbody tr").length; return rows > 3 && rows <= 100 }`)
	b.eval(`() => document.querySelector("tbody button").click()`)
	b.seeIn("dialog", `"customer": "Ada Lovelace"`)
	b.inspect("tapped")
	b.confirm("Close")

	b.click("Create a shadow")
	b.confirm("Create")
	b.seeIn(".heading", "orders.shadow", "5m")
	r.fill("orders", 2)
	b.seeRows(2)
	b.click("Queues")
	b.seeIn("tr:has(.badge.info)", "orders.shadow")

	b.click("Events")
	b.seeIn("tr", "QUEUE_CREATED", "orders.shadow")
	b.seeIn(".heading", "live")
	must(r.PauseQueue(r.ctx, "orders"))
	b.seeIn("tbody tr:first-child", "QUEUE_PAUSED", "orders")
	b.inspect("events")
	b.click("Alerts")
	b.seeRows(1)

	must(r.dial().Subscribe(r.ctx, "idle", client.Prefetch(77, 1<<20)))
	b.click("Actors")
	b.see("directory")
	b.seeNo("orders.shadow")
	b.click("Expand directory")
	b.seeIn("tr", "queue", "idle", "77", "1 MiB")
	b.click("Collapse directory")
	b.seeNo("orders.shadow")
	b.back()
	b.see("orders.shadow")
	b.inspect("actors")
}
