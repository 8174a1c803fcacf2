package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/internal/bare"
)

// A plan is a document on its way to being in force.
type plan struct {
	*call
	admin.Application
	// configured says that it is the broker's own file, which replaces the last. Its settings are then in own.
	configured bool
	own        []admin.Setting
	// kept is what pruning has spared.
	kept []admin.Change
	out  admin.Changes
}

// Configure puts the broker's own configuration in force, at its start or on a
// reload. A nil document leaves the users, permissions and profiles as they are.
func (m *Manager) Configure(ctx context.Context, document *admin.Document, own []admin.Setting) (admin.Changes, error) {
	p := &plan{call: &call{Manager: m, Caller: Caller{Login: actors.Host, Via: "configuration"}, ctx: ctx}, configured: true}
	p.Document, p.Prune = cmp.Or(document, &admin.Document{}), document != nil
	p.own = slices.Concat(own, p.Document.Settings)
	return p.run()
}

// ConfiguredSettings returns those of the last [Manager.Configure] that succeeded.
func (m *Manager) ConfiguredSettings() []admin.Setting {
	return mapped(m.Core.Definitions().Configured, describeSetting)
}

func apply(c *call, in admin.Application) (admin.Changes, error) {
	return (&plan{call: c, Application: in}).run()
}

func (p *plan) run() (admin.Changes, error) {
	p.out = admin.Changes{Changes: []admin.Change{}, Warnings: []string{}}
	err := CheckDocument(p.Document)
	if err == nil {
		err = p.exclusively(p.carryOut)
	}
	for _, change := range p.out.Changes {
		if !p.DryRun {
			p.Audit(p.Caller, change.Kind+"."+change.Action, plainJSON(change), nil)
		}
	}
	p.out.Changes = append(p.out.Changes, p.kept...)
	return p.out, err
}

func (p *plan) carryOut() error {
	before := p.Core.Definitions()
	what, err := Destinations(p.Document)
	if err != nil {
		return err
	}
	next, err := p.nextDefinitions(before)
	if err != nil {
		return err
	}
	what.Definitions, what.DryRun = next, p.DryRun
	if err := p.provideForBridges(&what); err != nil {
		return err
	}
	changes, err := p.destinationChanges(what)
	if err == nil {
		err = p.enact(what)
	}
	if err != nil {
		return err
	}
	p.out.Changes = append(p.out.Changes, slices.Concat(changesBetween(before, next), changes)...)
	p.warn(before, next)
	if p.configured {
		p.configuredNames = namesOf(p.Document)
	} else if p.Prune {
		return p.pruneDestinations(next)
	}
	return nil
}

func (p *plan) warn(before, next *actors.Definitions) {
	warnf := func(format string, args ...any) {
		p.out.Warnings = append(p.out.Warnings, fmt.Sprintf(format, args...))
	}
	switch {
	case len(next.Users) == 0 && len(before.Users) > 0:
		warnf("no user is left, so anybody who can reach the broker may use it")
	case len(next.Users) > 0 && !hasAdministrator(next):
		warnf(`no user has the right to manage "#", so only the broker's own configuration can change users and permissions`)
	}
	roles := rolesOf(next.Defined)
	for _, u := range p.Document.Users {
		for _, role := range u.Roles {
			if len(roles[role].Permissions) == 0 {
				warnf("the user %q has the role %q, which no permission names", u.Name, role)
			}
		}
	}
	for _, profile := range p.Document.Profiles {
		for _, user := range profile.Users {
			if next.User(user) == nil {
				warnf("the profile %q is for %q, who is not a user", profile.Name, user)
			}
		}
	}
	if p.configured {
		return
	}
	own := configuredKeys(before)
	for _, change := range p.out.Changes {
		if key := [2]string{change.Kind, change.Name}; change.Action == admin.Updated && (own[key] || p.configuredNames[key]) {
			warnf("the broker's own configuration also has the %s %q, and puts it back at the next reload or start", change.Kind, change.Name)
		}
	}
}

// configuredKeys has the kind and name of each definition that is from the broker's own file.
func configuredKeys(d *actors.Definitions) claims {
	own := claims{}
	for _, u := range d.Users {
		own[[2]string{users.name, u.Name}] = u.Configured
	}
	for _, one := range d.Permissions {
		own[[2]string{permissions.name, permissions.keyOf(one)}] = one.Configured
	}
	for _, one := range d.Profiles {
		own[[2]string{profiles.name, one.Name}] = one.Configured
	}
	for _, r := range d.Rules {
		own[[2]string{rules.name, r.Name}] = r.Configured
	}
	for _, b := range d.Bridges {
		own[[2]string{bridges.name, b.Name}] = b.Configured
	}
	for _, s := range d.Configured {
		own[[2]string{settings.name, s.Match}] = true
	}
	return own
}

func (p *plan) nextDefinitions(before *actors.Definitions) (*actors.Definitions, error) {
	d, in := before.Clone(), p.Document
	// A file of queues must not open the broker to everybody, nor lock everybody out.
	pruneUsers := p.Prune && (p.configured || len(in.Users) > 0 || len(before.Users) == 0)
	prunePermissions := pruneUsers || p.Prune && len(in.Permissions) > 0
	err := cmp.Or(
		merge(p, users, &d, in.Users, pruneUsers, func(u *actors.User) *bool { return &u.Configured },
			func(spec admin.UserSpec) (actors.User, error) { return coreUser(spec, before.User(spec.Name)) }),
		merge(p, permissions, &d, in.Permissions, prunePermissions, func(one *actors.Permission) *bool { return &one.Configured }, corePermission),
		merge(p, rules, &d, in.Rules, p.Prune, func(r *actors.Rule) *bool { return &r.Configured }, coreRule),
		merge(p, profiles, &d, in.Profiles, p.Prune, func(one *actors.Profile) *bool { return &one.Configured }, coreProfile),
		merge(p, bridges, &d, in.Bridges, p.Prune, func(b *actors.Bridge) *bool { return &b.Configured },
			func(spec admin.BridgeSpec) (actors.Bridge, error) {
				return p.nextBridge(spec, before.Bridge(spec.Name))
			}),
		p.mergeSettings(&d))
	return actors.NewDefinitions(d), err
}

// missing returns those of before that after lacks.
func missing[T any](k kind[T], before, after []T) []T {
	present := map[string]bool{}
	for _, item := range after {
		present[k.keyOf(item)] = true
	}
	return slices.DeleteFunc(slices.Clone(before), func(item T) bool { return present[k.keyOf(item)] })
}

func convertAll[In, T any](given []In, convert func(In) (T, error)) (list []T, _ error) {
	for _, in := range given {
		item, err := convert(in)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	return list, nil
}

const inOwnFile = "the broker's own configuration has it"

func (p *plan) keep(kind, name, reason string) {
	p.kept = append(p.kept, admin.Change{Action: admin.Kept, Kind: kind, Name: name, Reason: reason})
}

// merge prunes only what has come the same way as the document: from the broker's own file, or not.
func merge[In, T any](p *plan, k kind[T], d *actors.Defined, given []In, prune bool, configured func(*T) *bool, convert func(In) (T, error)) error {
	list, err := convertAll(given, convert)
	wasConfigured := map[string]bool{}
	for _, item := range *k.list(d) {
		wasConfigured[k.keyOf(item)] = *configured(&item)
	}
	for i := range list {
		*configured(&list[i]) = p.configured || wasConfigured[k.keyOf(list[i])]
	}
	for _, item := range missing(k, *k.list(d), list) {
		switch own := *configured(&item); {
		case prune && own == p.configured:
			continue
		case !p.Prune || p.configured:
		case own:
			p.keep(k.name, k.keyOf(item), inOwnFile)
		default:
			p.keep(k.name, k.keyOf(item), "the document has no users")
		}
		list = append(list, item)
	}
	*k.list(d) = list
	return err
}

// destinationChanges returns what declaring them will change.
func (p *plan) destinationChanges(what actors.Declaration) (changes []admin.Change, _ error) {
	if len(what.Addresses)+len(what.Queues) == 0 {
		return nil, nil
	}
	addresses, queues, err := p.everything()
	oldAddresses, oldQueues := map[string]any{}, map[string]any{}
	for _, a := range addresses {
		oldAddresses[a.Name] = shownAddress{addressSpecOf(a.Name, a.Topic, a.JNDI), !a.Declared}
	}
	for _, q := range queues {
		oldQueues[q.Name] = shownQueue{specOf(q), !q.Declared}
	}
	for _, a := range what.Addresses {
		changes = appendChange(changes, "address", a.Name, oldAddresses[a.Name], shownAddress{AddressSpec: addressSpecOf(a.Name, a.Topic, a.JNDI)})
	}
	for _, q := range what.Queues {
		spec := specOf(actors.Queue{Name: q.Name, Address: q.Address, Filter: q.Filter.String(), Durable: q.Durable, Temporary: q.Temporary, JNDI: q.JNDI, Shadow: q.Shadow})
		changes = appendChange(changes, "queue", q.Name, oldQueues[q.Name], shownQueue{QueueSpec: spec})
	}
	return changes, err
}

// To declare what a client has created is a change: it no longer goes when idle.
type (
	shownAddress struct {
		admin.AddressSpec
		AutoCreated bool `json:"autoCreated"`
	}
	shownQueue struct {
		admin.QueueSpec
		AutoCreated bool `json:"autoCreated"`
	}
)

func addressSpecOf(name string, topic bool, jndi []string) admin.AddressSpec {
	return admin.AddressSpec{Name: name, Routing: routingOf(topic), JNDI: slices.Clone(jndi)}
}

// export leaves out the destinations that clients have created, since they will again.
func export(c *call, _ bare.Nothing) (out admin.Document, _ error) {
	err := c.exclusively(func() error {
		d := c.Core.Definitions()
		out = admin.Document{
			Users: mapped(d.Users, userSpec), Permissions: mapped(d.Permissions, describePermission),
			Settings: mapped(settingsInForce(&d.Defined), describeSetting), Profiles: mapped(d.Profiles, describeProfile),
			Rules: mapped(d.Rules, ruleSpec), Bridges: mapped(d.Bridges, shownBridgeSpec),
		}
		addresses, queues, err := c.everything()
		for _, a := range addresses {
			if a.Declared {
				out.Addresses = append(out.Addresses, addressSpecOf(a.Name, a.Topic, a.JNDI))
			}
		}
		for _, q := range queues {
			if q.JNDI = slices.Clone(q.JNDI); q.Declared {
				out.Queues = append(out.Queues, specOf(q))
			}
		}
		return err
	})
	return out, err
}
