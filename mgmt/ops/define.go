package ops

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/internal/bare"
	"github.com/troupemq/troupe/supervision"
)

// The notices that operations give. Each change of a definition has one too, such as USER_CREATED or PROFILE_DESTROYED.
const (
	QueuePaused  actors.NoticeType = "QUEUE_PAUSED"
	QueueResumed actors.NoticeType = "QUEUE_RESUMED"
)

const (
	// maxDefinitions is for each kind. Every check of a right may look at all of a role's permissions.
	maxDefinitions = 10_000
	maxListLength  = 1000
)

// redefine has edit change a copy of the definitions, and puts that in force.
func (c *call) redefine(edit func(d *actors.Defined) error) error {
	return c.exclusively(func() error {
		next := c.Core.Definitions().Clone()
		if err := edit(&next); err != nil {
			return err
		}
		what := actors.Declaration{Definitions: actors.NewDefinitions(next)}
		if err := c.provideForBridges(&what); err != nil {
			return err
		}
		return c.enact(what)
	})
}

func (c *call) declare(what actors.Declaration) error {
	return c.exclusively(func() error { return c.enact(what) })
}

// enact is for within [call.exclusively].
func (c *call) enact(what actors.Declaration) error {
	before := c.Core.Definitions()
	if what.Definitions != nil {
		if err := c.checkWhole(before, what.Definitions); err != nil {
			return err
		}
	}
	if err := c.checkJNDI(what); err != nil {
		return err
	}
	if _, err := c.done(func(replyTo supervision.Recipient) { c.Core.Declare(what, replyTo) }); err != nil || what.DryRun || what.Definitions == nil {
		return err
	}
	past := map[string]string{admin.Created: "_CREATED", admin.Updated: "_UPDATED", admin.Deleted: "_DESTROYED"}
	for _, change := range changesBetween(before, what.Definitions) {
		c.Core.Notify(actors.Notice{Type: actors.NoticeType(strings.ToUpper(change.Kind) + past[change.Action]), User: c.User, Detail: change.Name})
	}
	c.disconnectStrangers(what.Definitions)
	return c.subscribeBridges(before, what.Definitions)
}

func (c *call) disconnectStrangers(d *actors.Definitions) {
	for _, one := range c.Connections() {
		if !one.Trusted && len(d.Users) > 0 && d.User(one.User) == nil {
			c.Disconnect(one.Connection, fault.New(fault.Unauthenticated, "the broker has users, and this is none of them; log in"), func() {})
		}
	}
}

// checkWhole is what no single definition can tell.
func (c *call) checkWhole(before, d *actors.Definitions) error {
	if max(len(d.Users), len(d.Permissions), len(d.Profiles), len(d.Settings)) > maxDefinitions {
		return fault.New(fault.LimitExceeded, "a broker has at most %d each of users, permissions, profiles and settings", maxDefinitions)
	}
	if len(d.Bridges) > maxBridges {
		return fault.New(fault.LimitExceeded, "a broker has at most %d bridges", maxBridges)
	}
	if c.NeedsUsers && len(d.Users) == 0 && len(before.Users) > 0 {
		return fault.New(fault.InUse, "with no user, anybody who can reach the broker could use it; keep one, or start it with --allow-anonymous")
	}
	if !c.Trusted && len(d.Users) > 0 && hasAdministrator(before) && !hasAdministrator(d) {
		return fault.New(fault.InUse, `no user would be left with the right to manage "#"; give it to another first`)
	}
	for _, u := range d.Users {
		if other := d.UserOf(u.Certificate); other != nil && other.Name != u.Name {
			return fault.New(fault.Exists, "the users %q and %q have the same certificate", u.Name, other.Name)
		}
	}
	return checkEchoes(before, d)
}

func hasAdministrator(d *actors.Definitions) bool {
	return slices.ContainsFunc(d.Users, func(u actors.User) bool {
		return d.Check(&actors.Login{User: u.Name}, actors.Manage, actors.Everything) == nil
	})
}

// checkLabel is for the name of anything but a destination.
func checkLabel(kind, name string) error {
	if name == "" || len(name) > actors.MaxNameBytes || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) || name != strings.TrimSpace(name) {
		return fault.New(fault.InvalidName, "%.80q: a %s has 1 to %d bytes of UTF-8, no control characters, and no space at its ends", name, kind, actors.MaxNameBytes)
	}
	return nil
}

// labels returns a checked copy that is sorted and has no repeats.
func labels(kind string, list []string) ([]string, error) {
	var err error
	if len(list) > maxListLength {
		err = invalid("a list has at most %d of a %s", maxListLength, kind)
	}
	for _, name := range list {
		err = cmp.Or(err, checkLabel(kind, name))
	}
	return slices.Compact(slices.Sorted(slices.Values(list))), err
}

// A kind of definition is kept in one list of [actors.Defined], by a key that is also its name for people.
type kind[T any] struct {
	name  string
	list  func(*actors.Defined) *[]T
	keyOf func(T) string
	// shown is what an export has of it.
	shown func(T) any
}

func (k kind[T]) index(d *actors.Defined, key string) int {
	return slices.IndexFunc(*k.list(d), func(item T) bool { return k.keyOf(item) == key })
}

func (k kind[T]) find(c *call, key string) (none T, _ error) {
	d := &c.Core.Definitions().Defined
	if i := k.index(d, key); i >= 0 {
		return (*k.list(d))[i], nil
	}
	return none, notFound(k.name, key)
}

func (k kind[T]) page(c *call, page admin.Page) ([]T, *string, error) {
	return pageOf(page, *k.list(&c.Core.Definitions().Defined), k.keyOf)
}

func (k kind[T]) create(c *call, item T) error {
	return c.redefine(func(d *actors.Defined) error {
		if k.index(d, k.keyOf(item)) >= 0 {
			return exists(k.name, k.keyOf(item))
		}
		*k.list(d) = append(*k.list(d), item)
		return nil
	})
}

func (k kind[T]) update(c *call, key string, edit func(old T) (T, error)) (item T, err error) {
	err = c.redefine(func(d *actors.Defined) (err error) {
		i := k.index(d, key)
		if i < 0 {
			return notFound(k.name, key)
		}
		item, err = edit((*k.list(d))[i])
		(*k.list(d))[i] = item
		return err
	})
	return item, err
}

func (k kind[T]) remove(c *call, key string) (bare.Nothing, error) {
	return bare.Nothing{}, c.redefine(func(d *actors.Defined) error {
		i := k.index(d, key)
		if i < 0 {
			return notFound(k.name, key)
		}
		*k.list(d) = slices.Delete(*k.list(d), i, i+1)
		return nil
	})
}
