package ops

import (
	"cmp"
	"strings"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/internal/bare"
	"github.com/troupemq/troupe/mgmt/login"
)

var users = kind[actors.User]{
	"user", func(d *actors.Defined) *[]actors.User { return &d.Users }, func(u actors.User) string { return u.Name },
	func(u actors.User) any { return userSpec(u) },
}

func userSpec(u actors.User) admin.UserSpec {
	return admin.UserSpec{
		Name: u.Name, PasswordHash: u.PasswordHash, Certificate: u.Certificate, Roles: copied(u.Roles), MaxConnections: u.MaxConnections, MaxQueues: u.MaxQueues,
	}
}

func describeUser(u actors.User) admin.User {
	return admin.User{
		Name: u.Name, HasPassword: u.PasswordHash != "", Certificate: u.Certificate, Roles: copied(u.Roles), MaxConnections: u.MaxConnections, MaxQueues: u.MaxQueues,
	}
}

// coreUser keeps the hash of old, if there is one and the password is the same.
func coreUser(in admin.UserSpec, old *actors.User) (u actors.User, err error) {
	const maxSubjectBytes = 4096
	u = actors.User{Name: in.Name, PasswordHash: in.PasswordHash, Certificate: in.Certificate, MaxConnections: in.MaxConnections, MaxQueues: in.MaxQueues}
	u.Roles, err = labels("role", in.Roles)
	switch err = cmp.Or(checkLabel("user's name", in.Name), err); {
	case err != nil:
	case strings.Contains(in.Name, ":"):
		err = fault.New(fault.InvalidName, "%q: a user's name cannot hold a colon, where HTTP would end it", in.Name)
	case min(in.MaxConnections, in.MaxQueues) < 0:
		err = invalid("the limits of the user %q cannot be negative", in.Name)
	case len(in.Certificate) > maxSubjectBytes:
		err = invalid("a certificate is given by its subject, such as CN=shop, of at most %d bytes", maxSubjectBytes)
	case in.Password != "" && in.PasswordHash != "":
		err = invalid("the user %q has a password and a hash; give one", in.Name)
	case in.PasswordHash != "":
		err = login.CheckHash(in.PasswordHash)
	case in.Password != "" && old != nil && login.Verify(old.PasswordHash, in.Password):
		u.PasswordHash = old.PasswordHash
	case in.Password != "":
		u.PasswordHash, err = login.Hash(in.Password)
	case in.Certificate == "":
		err = invalid("the user %q has no way to log in; give a password or a certificate", in.Name)
	}
	return u, err
}

func listUsers(c *call, in admin.Page) (admin.Users, error) {
	list, next, err := users.page(c, in)
	return admin.Users{Users: mapped(list, describeUser), Next: next}, err
}

func showUser(c *call, in bare.Name) (admin.User, error) {
	u, err := users.find(c, in.Name)
	return describeUser(u), err
}

func createUser(c *call, in admin.UserSpec) (admin.User, error) {
	u, err := coreUser(in, nil)
	if err == nil {
		err = users.create(c, u)
	}
	return describeUser(u), err
}

func updateUser(c *call, in admin.UserChange) (admin.User, error) {
	u, err := users.update(c, in.Name, func(old actors.User) (actors.User, error) {
		spec := userSpec(old)
		if in.Password != nil {
			spec.Password, spec.PasswordHash = *in.Password, ""
		}
		set(&spec.PasswordHash, in.PasswordHash)
		set(&spec.Certificate, in.Certificate)
		set(&spec.Roles, in.Roles)
		set(&spec.MaxConnections, in.MaxConnections)
		set(&spec.MaxQueues, in.MaxQueues)
		u, err := coreUser(spec, nil)
		u.Configured = old.Configured
		return u, err
	})
	return describeUser(u), err
}

func deleteUser(c *call, in bare.Name) (bare.Nothing, error) { return users.remove(c, in.Name) }
