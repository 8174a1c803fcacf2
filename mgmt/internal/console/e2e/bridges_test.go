package e2e

import (
	"testing"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/mgmt/admin"
)

func TestBridgesAndRulesAreManagedAndDrawn(t *testing.T) {
	t.Parallel()
	r, far := start(t, troupe.Config{}), start(t, troupe.Config{})
	host := far.broker.Addresses()[0]
	b := r.open("#/bridges")
	b.see("No bridges", "No rules")

	b.click("Create rule")
	b.fill("Name", "forward", "From", "topic://sales", "To", "outbox")
	b.confirm("Create")
	b.click("Create bridge")
	b.fill("Name", "hq", "Far broker", "troupe://shop:s3cret@"+host, "From queue", "outbox", "To", "inbox")
	b.inspect("bridge-dialog")
	b.confirm("Create")
	r.fill("topic://sales", 3)
	b.until("the count of what has moved", `() => document.querySelector("tr[data-key=hq] td:nth-child(6)")?.textContent === "3"`)
	r.is(far.depth("inbox"), 3)

	must(r.CreateBridge(r.ctx, admin.BridgeSpec{Name: "prices", Queue: "<b>prices</b>", URL: "troupe://" + host, To: "topic://prices", Pull: true}))
	must(r.CreateBridge(r.ctx, admin.BridgeSpec{Name: "audit", Queue: "topic://sales", URL: "troupes://" + host, To: "audit", CA: "absent.pem"}))
	must(r.CreateBridge(r.ctx, admin.BridgeSpec{Name: "returns", Queue: "inbox", URL: "troupe://" + host, To: "topic://sales", Pull: true, Paused: new(true)}))
	b.seeIn("tr", "audit", "retrying", "cannot read the ca")
	drawn := func(selector string, texts ...string) {
		t.Helper()
		b.until("the map's "+selector, `(selector, ...texts) => [...document.querySelectorAll(".map " + selector)].some((one) => texts.every((text) => one.textContent.includes(text)))`,
			append([]any{selector}, anys(texts)...)...)
	}
	drawn(".rule", "forward", "copies")
	drawn(".bridge.good", "hq", "running")
	drawn(".bridge.bad", "audit", "retrying")
	drawn(".far", "inbox", host)
	b.inspect("bridges")

	b.clickIn("hq", "Pause")
	drawn(".bridge.plain", "hq", "paused")
	b.clickIn("hq", "Edit")
	b.fill("Filter", "amount > 5")
	b.confirm("Save")
	hq := must(r.Bridge(r.ctx, "hq"))
	r.is([]any{hq.Filter, hq.Paused, hq.URL}, []any{"amount > 5", true, "troupe://shop:***@" + host})
	b.clickIn("hq", "Delete")
	b.confirm("Delete")
	b.clickIn("forward", "Delete")
	b.confirm("Delete")
	b.see("No rules")
	r.is(len(must(r.Bridges(r.ctx, admin.Page{})).Bridges), 3)
}
