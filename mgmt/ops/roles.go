package ops

import (
	"cmp"
	"maps"
	"slices"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/internal/bare"
)

var permissions = kind[actors.Permission]{
	"permission", func(d *actors.Defined) *[]actors.Permission { return &d.Permissions },
	func(p actors.Permission) string { return permissionKey(p.Role, p.Match) }, func(p actors.Permission) any { return describePermission(p) },
}

// permissionKey is unambiguous, since no pattern holds "::".
func permissionKey(role, match string) string { return role + " :: " + match }

func rightsOf(r actors.Rights) admin.Rights {
	return admin.Rights{Create: r&actors.Create != 0, Read: r&actors.Read != 0, Write: r&actors.Write != 0, Manage: r&actors.Manage != 0}
}

func describePermission(p actors.Permission) admin.Permission {
	return admin.Permission{PermissionID: admin.PermissionID{Role: p.Role, Match: p.Match}, Rights: rightsOf(p.Rights)}
}

func corePermission(in admin.Permission) (actors.Permission, error) {
	p := actors.Permission{Role: in.Role, Match: in.Match}
	for right, given := range map[actors.Rights]bool{actors.Create: in.Create, actors.Read: in.Read, actors.Write: in.Write, actors.Manage: in.Manage} {
		if given {
			p.Rights |= right
		}
	}
	err := cmp.Or(checkLabel("role", in.Role), actors.CheckPattern(in.Match))
	if err == nil && p.Rights == 0 {
		err = invalid("the permission of %q on %q gives no right, and none can take one away; give create, read, write or manage", in.Role, in.Match)
	}
	return p, err
}

func listPermissions(c *call, in admin.Page) (admin.Permissions, error) {
	list, next, err := permissions.page(c, in)
	return admin.Permissions{Permissions: mapped(list, describePermission), Next: next}, err
}

func createPermission(c *call, in admin.Permission) (admin.Permission, error) {
	p, err := corePermission(in)
	if err == nil {
		err = permissions.create(c, p)
	}
	return in, err
}

func updatePermission(c *call, in admin.Permission) (admin.Permission, error) {
	_, err := permissions.update(c, permissionKey(in.Role, in.Match), func(old actors.Permission) (actors.Permission, error) {
		p, err := corePermission(in)
		p.Configured = old.Configured
		return p, err
	})
	return in, err
}

func deletePermission(c *call, in admin.PermissionID) (bare.Nothing, error) {
	return permissions.remove(c, permissionKey(in.Role, in.Match))
}

func rolesOf(d actors.Defined) map[string]*admin.Role {
	roles := map[string]*admin.Role{}
	role := func(name string) *admin.Role {
		if roles[name] == nil {
			roles[name] = &admin.Role{Name: name, Users: []string{}, Permissions: []admin.Permission{}}
		}
		return roles[name]
	}
	for _, p := range d.Permissions {
		role(p.Role).Permissions = append(role(p.Role).Permissions, describePermission(p))
	}
	for _, u := range d.Users {
		for _, name := range u.Roles {
			role(name).Users = append(role(name).Users, u.Name)
		}
	}
	return roles
}

func listRoles(c *call, in admin.Page) (admin.Roles, error) {
	list, next, err := pageOf(in, slices.Collect(maps.Values(rolesOf(c.Core.Definitions().Defined))), func(r *admin.Role) string { return r.Name })
	return admin.Roles{Roles: mapped(list, func(r *admin.Role) admin.Role { return *r }), Next: next}, err
}

func showRole(c *call, in bare.Name) (admin.Role, error) {
	if role := rolesOf(c.Core.Definitions().Defined)[in.Name]; role != nil {
		return *role, nil
	}
	return admin.Role{}, notFound("role", in.Name)
}

func createRole(c *call, in admin.RoleSpec) (admin.Role, error) {
	p, err := corePermission(admin.Permission{PermissionID: admin.PermissionID{Role: in.Name, Match: in.Match}, Rights: in.Rights})
	if err == nil {
		err = c.redefine(func(d *actors.Defined) error {
			if slices.ContainsFunc(d.Permissions, func(other actors.Permission) bool { return other.Role == in.Name }) {
				return exists("role", in.Name)
			}
			d.Permissions = append(d.Permissions, p)
			return nil
		})
	}
	if err != nil {
		return admin.Role{}, err
	}
	return showRole(c, bare.Name{Name: in.Name})
}

func deleteRole(c *call, in bare.Name) (bare.Nothing, error) {
	return bare.Nothing{}, c.redefine(func(d *actors.Defined) error {
		if rolesOf(*d)[in.Name] == nil {
			return notFound("role", in.Name)
		}
		d.Permissions = slices.DeleteFunc(d.Permissions, func(p actors.Permission) bool { return p.Role == in.Name })
		for i, u := range d.Users {
			d.Users[i].Roles = slices.DeleteFunc(slices.Clone(u.Roles), func(role string) bool { return role == in.Name })
		}
		return nil
	})
}
