package e2e

import (
	"errors"
	"strings"
	"testing"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/wire/client"
)

func TestTopicsAddressesConnectionsAndTransactions(t *testing.T) {
	t.Parallel()
	r := start(t, troupe.Config{})
	b := r.open("#/topics")
	b.click("Create topic")
	b.fill("Name", "prices")
	b.confirm("Create")
	shop := r.dial(client.ClientID("shop"))
	r.ok(must(shop.Subscribe(r.ctx, "topic://prices", client.Durable("audit"))).Close(r.ctx))
	must(shop.Subscribe(r.ctx, "topic://prices", client.Filter("n > 100"), client.Prefetch(25, 1<<20)))
	r.fill("topic://prices", 3)
	b.seeIn("tr", "prices", "2", "3")
	b.inspect("topics")
	b.click("prices")
	b.seeIn("tr", "audit", "durable", "shop", "3")
	b.seeIn("tr", "not durable", "n > 100")
	b.inspect("topic")
	b.click("Purge")
	b.seeIn("dialog", "3 messages", "2 subscriptions")
	b.confirm("Purge")
	r.is(must(r.Topic(r.ctx, "prices")).MessageCount, int64(0))
	b.clickIn("audit", "Drop")
	b.confirm("Drop")
	r.is(must(r.Topic(r.ctx, "prices")).DurableSubscriptionCount, 0)

	b.click("Addresses")
	b.click("Create address")
	b.fill("Name", "spare")
	b.confirm("Create")
	b.seeIn("tr", "spare", "multicast")
	b.inspect("addresses")
	b.clickIn("spare", "Delete")
	b.confirm("Delete")
	b.seeNo("spare")

	r.ok(shop.Send(r.ctx, "orders", order(1)))
	b.click("Connections")
	b.seeIn("tr", "shop", "native")
	b.inspect("connections")
	b.eval(`() => [...document.querySelectorAll("tr")].find((row) => row.innerText.includes("shop")).querySelector("a").click()`)
	b.seeIn("tr", "topic://prices", "25", "1 MiB")
	b.inspect("connection")
	b.click("Close connection")
	b.confirm("Close connection")
	<-shop.Done()

	r.prepare("keep", "kept")
	b.click("Transactions")
	b.see("prepared")
	b.inspect("transactions")
	b.click("Commit")
	b.confirm("Commit")
	b.click("Forget")
	b.confirm("Forget")
	b.see("Nothing is in doubt")
	r.prepare("undo", "kept")
	b.click("Roll back")
	b.confirm("Roll back")
	b.see(admin.HeuristicRollback)
	r.is(r.depth("kept"), 1)
}

func TestUsersRolesAndProfiles(t *testing.T) {
	t.Parallel()
	r := start(t, withUsers(map[string]string{"root": "#"}))
	b := r.open("#/roles")
	b.logIn("root")
	b.click("Create role")
	b.fill("Name", "shops", "Addresses", "orders.#")
	b.click("Write")
	b.inspect("role-dialog")
	b.confirm("Create")
	b.clickIn("orders.#", "Edit")
	b.click("Read")
	b.confirm("Save")
	b.clickIn("shops", "Add permission")
	b.fill("Addresses", "eu/prices")
	b.click("Read")
	b.confirm("Create")
	b.see("eu/prices")
	b.inspect("roles")
	b.clickIn("eu/prices", "Remove")
	b.confirm("Remove")
	r.is(must(r.Role(r.ctx, "shops")).Permissions,
		[]admin.Permission{{PermissionID: admin.PermissionID{Role: "shops", Match: "orders.#"}, Rights: admin.Rights{Read: true, Write: true}}})

	b.click("Users")
	b.click("Create user")
	b.fill("Name", "ann", "Certificate", "CN=ann", "Roles", "shops, guests")
	b.confirm("Create")
	b.clickIn("ann", "Edit")
	b.fill("Most connections", "3")
	b.confirm("Save")
	b.inspect("users")
	ann := must(r.User(r.ctx, "ann"))
	r.is([]any{len(ann.Roles), ann.Certificate, ann.MaxConnections}, []any{2, "CN=ann", 3})

	b.click("Profiles")
	b.click("Create profile")
	b.fill("Name", "slow", "Users", "ann", "Consumer window", "1MiB")
	b.inspect("profile-dialog")
	b.confirm("Create")
	b.click("Edit")
	b.fill("Producer rate, a second", "2.5")
	b.confirm("Save")
	b.seeIn("tr", "slow", "ann", "1 MiB", "2.5/s")
	b.inspect("profiles")
	if saved := string(b.download("jndi.properties")); !strings.Contains(saved, "connectionfactory.slow") {
		t.Errorf("jndi.properties is %q", saved)
	}
	b.click("Delete")
	b.confirm("Delete")
	b.see("No profiles")

	b.click("Roles")
	b.clickIn("shops", "Delete role")
	b.seeIn("dialog", "1 permission", "1 user")
	b.confirm("Delete")
	b.click("Users")
	b.clickIn("ann", "Delete")
	b.confirm("Delete")
	if _, err := r.User(r.ctx, "ann"); !errors.Is(err, admin.ErrNotFound) {
		t.Errorf("the deleted user: %v", err)
	}
}
