package e2e

import (
	"testing"

	"github.com/go-rod/rod/lib/input"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/mgmt/admin"
)

const storedTokens = `() => localStorage["troupe:/:tokens"] ?? ""`

func TestLoginLogoutAndLimitedRights(t *testing.T) {
	t.Parallel()
	r := start(t, withUsers(map[string]string{"root": "#", "ann": "shop.#"}))
	r.fill("shop.orders", 2)
	r.fill("payroll", 1)

	b := r.open("#/queues/shop.orders?filter=n+%3D+2")
	b.fill("User", "ann", "Password", "guess")
	b.press(input.Enter)
	b.seeIn(".problem", "password")
	b.inspect("login")
	b.logIn("ann")
	b.see("1 message matched")
	b.reload()
	b.click("Queues")
	b.seeIn("tbody", "shop.orders")
	b.seeRows(1)
	b.seeNo("Users")
	for _, fragment := range []string{"#/queues/payroll", "#/users"} {
		b.visit(fragment)
		b.see("You may not see this")
	}
	b.inspect("forbidden")

	// A new password ends the token, as time does.
	b.visit("#/usage?sort=memory")
	b.see("Your queues on disk")
	must(r.UpdateUser(r.ctx, admin.UserChange{Name: "ann", Password: new("another")}))
	b.see("Your login has ended")
	b.logIn("root")
	b.seeIn("th[aria-sort]", "Memory")
	b.see("payroll", "Users")

	tokens := b.eval(storedTokens).Value.Str()
	b.click("Log out")
	b.seeIn("h1", "Log in")
	r.is(b.eval(storedTokens).Value.Str(), "")
	b.eval(`(tokens) => { localStorage["troupe:/:tokens"] = tokens }`, tokens)
	b.reload()
	b.seeIn("h1", "Log in")
}

func TestASecondSite(t *testing.T) {
	t.Parallel()
	shop, depot := start(t, withUsers(map[string]string{"keeper": "#"})), start(t, troupe.Config{})
	config := withUsers(map[string]string{"root": "#"})
	config.Sites = []troupe.Site{{Name: "eu/shop-1", URL: shop.url()}, {Name: "eu/shop-2", URL: newDoor(t).URL}, {Name: "us/depot", URL: depot.url()}}
	r := start(t, config)
	r.fill("orders", 2)
	shop.fill("orders", 7)
	depot.fill("parcels", 41)

	b := r.open("#/sites")
	b.logIn("root")
	b.seeIn("tr", "shop-1", "Ready", "Log in there")
	b.seeIn("tr", "shop-2", "Unreachable")
	b.seeIn("tr", "eu", "1 of 2 ready")
	b.seeIn("tr", "depot", "\t41\t") // A whole cell, since a port may have those digits too.
	b.inspect("sites")
	b.click("Collapse us")
	b.seeNo("depot")

	b.click("shop-1")
	b.seeIn("h1", "Log in to eu/shop-1")
	b.inspect("site-login")
	b.logIn("keeper")
	b.click("orders")
	b.seeRows(7)
	b.reload()
	b.click("Purge")
	b.seeIn("dialog", "On the site eu/shop-1", "7 messages")
	b.seeIn("header.top", "eu/shop-1")
	b.inspect("site")
	b.confirm("Purge")
	r.is([]int{r.depth("orders"), shop.depth("orders")}, []int{2, 0})

	b.click("Events")
	b.seeIn(".heading", "live")
	shop.fill("returns", 1)
	b.seeIn("tr", "QUEUE_CREATED", "returns")

	// The end of the site's login leaves that of this broker alone.
	must(shop.UpdateUser(r.ctx, admin.UserChange{Name: "keeper", Password: new("another")}))
	b.click("Queues")
	b.see("Log in to eu/shop-1", "Your login has ended")
	b.click("Back to this broker")
	b.seeIn("tr", "orders", "2")
	b.visit("#/?site=eu%2Fshop-2")
	b.see("The broker cannot be reached")
	b.visit("#/?site=elsewhere")
	b.see("Not found")
	b.visit("#/queues/orders?site=..") // As a path, it would lead to this broker.
	b.see("only dots")
}
