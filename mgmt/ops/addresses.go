package ops

import (
	"cmp"
	"context"
	"slices"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/internal/bare"
	"github.com/troupemq/troupe/supervision"
)

// Addresses asks the directory.
func (m *Manager) Addresses(ctx context.Context, query actors.Query) ([]actors.Address, error) {
	return Await[[]actors.Address](ctx, m, func(replyTo supervision.Recipient) { m.Core.Addresses(query, replyTo) })
}

func (c *call) findAddress(name string) (actors.Address, error) {
	found, err := c.Addresses(c.ctx, actors.Query{Name: name})
	if len(found) == 0 {
		return actors.Address{}, cmp.Or(err, notFound("address", name))
	}
	return found[0], nil
}

func (c *call) searchAddresses(in admin.Search, onlyTopics bool) ([]actors.Address, *string, error) {
	query, w, err := c.queryOf(in, onlyTopics)
	if err != nil {
		return nil, nil, err
	}
	found, err := c.Addresses(c.ctx, query)
	found, next := cut(w, found, func(a actors.Address) string { return a.Name })
	return found, next, err
}

func (c *call) describeAddress(a actors.Address) admin.Address {
	out := admin.Address{
		Name: a.Name, Routing: routingOf(a.Topic), Temporary: a.Temporary, JNDI: copied(a.JNDI),
		Queues: mapped(a.Queues, actors.Queue.Key), Roles: []admin.RoleRights{},
	}
	slices.Sort(out.Queues)
	out.Shadows = slices.Sorted(slices.Values(mapped(a.Shadows, actors.Queue.Key)))
	var rights actors.Rights
	for _, p := range c.Core.Definitions().Permissions { // They are sorted by role.
		if !actors.Matches(p.Match, a.Name) {
			continue
		}
		if n := len(out.Roles); n == 0 || out.Roles[n-1].Role != p.Role {
			out.Roles, rights = append(out.Roles, admin.RoleRights{Role: p.Role}), 0
		}
		rights |= p.Rights
		out.Roles[len(out.Roles)-1].Rights = rightsOf(rights)
	}
	return out
}

func listAddresses(c *call, in admin.Search) (admin.Addresses, error) {
	found, next, err := c.searchAddresses(in, false)
	return admin.Addresses{Addresses: mapped(found, c.describeAddress), Next: next}, err
}

func showAddress(c *call, in bare.Name) (admin.Address, error) {
	a, err := c.findAddress(in.Name)
	return c.describeAddress(a), err
}

func coreAddress(in admin.AddressSpec) actors.AddressSpec {
	return actors.AddressSpec{Name: in.Name, Topic: in.Routing != admin.Anycast, JNDI: copied(in.JNDI)}
}

func createAddress(c *call, in admin.AddressSpec) (admin.Address, error) {
	if err := c.declare(actors.Declaration{Addresses: []actors.AddressSpec{coreAddress(in)}}); err != nil {
		return admin.Address{}, err
	}
	return showAddress(c, bare.Name{Name: in.Name})
}

func deleteAddress(c *call, in bare.Name) (bare.Nothing, error) {
	_, err := c.done(func(replyTo supervision.Recipient) { c.Core.DeleteAddress(in.Name, replyTo) })
	return bare.Nothing{}, err
}
