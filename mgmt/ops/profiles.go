package ops

import (
	"cmp"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/internal/bare"
)

const (
	leastWindowBytes = 1 << 10
	maxRate          = 1e9
)

var profiles = kind[actors.Profile]{
	"profile", func(d *actors.Defined) *[]actors.Profile { return &d.Profiles }, func(p actors.Profile) string { return p.Name },
	func(p actors.Profile) any { return describeProfile(p) },
}

func describeProfile(p actors.Profile) admin.Profile {
	return admin.Profile{
		Name: p.Name, Users: copied(p.Users), ClientID: p.ClientID, AckBatch: p.AckBatch, JNDI: copied(p.JNDI),
		ConsumerWindow: p.ConsumerWindowBytes, ProducerWindow: p.ProducerWindowBytes, ConsumerMaxRate: p.ConsumerMaxRate, ProducerMaxRate: p.ProducerMaxRate,
		BlockOnAck: &p.BlockOnAck, BlockOnDurableSend: &p.BlockOnDurableSend, BlockOnNonDurableSend: &p.BlockOnNonDurableSend,
	}
}

func coreProfile(in admin.Profile) (actors.Profile, error) {
	p := actors.Profile{
		Name: in.Name, ClientID: in.ClientID, AckBatch: in.AckBatch, JNDI: copied(in.JNDI), BlockOnAck: true, BlockOnDurableSend: true,
		Limits: actors.Limits{
			ConsumerWindowBytes: in.ConsumerWindow, ProducerWindowBytes: in.ProducerWindow, ConsumerMaxRate: in.ConsumerMaxRate, ProducerMaxRate: in.ProducerMaxRate,
		},
	}
	set(&p.BlockOnAck, in.BlockOnAck)
	set(&p.BlockOnDurableSend, in.BlockOnDurableSend)
	set(&p.BlockOnNonDurableSend, in.BlockOnNonDurableSend)
	isWindow := func(size int64) bool { return size == 0 || size >= leastWindowBytes && size <= actors.MaxWindowBytes }
	isRate := func(rate float64) bool { return rate >= 0 && rate <= maxRate }
	var err error
	p.Users, err = labels("user's name", in.Users)
	switch err = cmp.Or(checkLabel("profile's name", in.Name), err); {
	case err != nil:
	case !isWindow(in.ConsumerWindow) || !isWindow(in.ProducerWindow):
		err = invalid("a window of the profile %q is from 1KiB to %dMiB, or 0 for none", in.Name, actors.MaxWindowBytes>>20)
	case !isRate(in.ConsumerMaxRate) || !isRate(in.ProducerMaxRate):
		err = invalid("a rate of the profile %q is at most %d a second, or 0 for none", in.Name, int(maxRate))
	case in.AckBatch < 0 || in.AckBatch > actors.MaxWindowMessages:
		err = invalid("the ack batch of the profile %q is from 1 to %d, or 0 for the client's own", in.Name, actors.MaxWindowMessages)
	case in.ClientID != "":
		err = checkLabel("client id", in.ClientID)
	}
	return p, err
}

func listProfiles(c *call, in admin.Page) (admin.Profiles, error) {
	list, next, err := profiles.page(c, in)
	return admin.Profiles{Profiles: mapped(list, describeProfile), Next: next}, err
}

// showProfile is for clients too, who are not told of other users.
func showProfile(c *call, in bare.Name) (admin.Profile, error) {
	p, err := profiles.find(c, in.Name)
	if c.mayManage(actors.Everything) != nil {
		p.Users = nil
	}
	return describeProfile(p), err
}

func createProfile(c *call, in admin.Profile) (admin.Profile, error) {
	p, err := coreProfile(in)
	if err == nil {
		err = profiles.create(c, p)
	}
	return describeProfile(p), err
}

func updateProfile(c *call, in admin.ProfileChange) (admin.Profile, error) {
	p, err := profiles.update(c, in.Name, func(old actors.Profile) (actors.Profile, error) {
		spec := describeProfile(old)
		set(&spec.Users, in.Users)
		set(&spec.ClientID, in.ClientID)
		set(&spec.AckBatch, in.AckBatch)
		set(&spec.ConsumerWindow, in.ConsumerWindow)
		set(&spec.ProducerWindow, in.ProducerWindow)
		set(&spec.ConsumerMaxRate, in.ConsumerMaxRate)
		set(&spec.ProducerMaxRate, in.ProducerMaxRate)
		set(spec.BlockOnAck, in.BlockOnAck)
		set(spec.BlockOnDurableSend, in.BlockOnDurableSend)
		set(spec.BlockOnNonDurableSend, in.BlockOnNonDurableSend)
		set(&spec.JNDI, in.JNDI)
		p, err := coreProfile(spec)
		p.Configured = old.Configured
		return p, err
	})
	return describeProfile(p), err
}

func deleteProfile(c *call, in bare.Name) (bare.Nothing, error) { return profiles.remove(c, in.Name) }
