// Roles, and the permissions that make them up.
import { h } from "../core/dom.js";
import { counted } from "../core/format.js";
import { path } from "../core/place.js";
import { ask } from "../parts/dialog.js";
import { checkbox, field } from "../parts/fields.js";
import { badge, button, card, heading, muted, name, nameList, quoted } from "../parts/layout.js";
import { empty, show } from "../parts/states.js";
import { buttonsColumn, cursorPager, paging, table } from "../parts/table.js";

/** @type {["read" | "write" | "create" | "manage", label: string, about: string][]} */
const rights = [
  ["read", "Read", "Consume and browse."],
  ["write", "Write", "Send."],
  ["create", "Create", "Create addresses, queues and subscriptions by using them."],
  ["manage", "Manage", "Use this console and the management API."],
];

/** @type {Page} */
export function rolesPage(view) {
  /** @type {Resource<Api.Roles>} */
  const list = view.poll("/roles", paging(view), 5000);
  return () => [
    heading("Roles and permissions", {
      about: "A permission gives a role rights on the addresses that fit a pattern. Permissions only add up, and no right implies another.",
      buttons: list.data && button("Create role", () => grant(view), "primary"),
    }),
    show(list, ({ roles, next }) => [
      roles.length ? roles.map((role) => roleCard(view, role)) : empty("No roles yet", "Begin with one for operators, with every right on the pattern #."),
      cursorPager(view, next),
    ]),
  ];
}

/** @param {View} view @param {Api.Role} role */
function roleCard(view, role) {
  return card(role.name, [button("Add permission", () => grant(view, role.name)), button("Delete role", () => removeRole(view, role), "danger")],
    h("p.note.list", role.users.length ? [muted("Users:"), nameList(role.users)] : muted("No user has this role.")),
    role.permissions.length ? table(role.permissions, (permission) => permission.match, [
      { title: "Addresses", kind: "half", cell: (permission) => h("code", name(permission.match)) },
      { title: "Rights", kind: "wide.prose", cell: (permission) => h("span.list", rights.map(([right]) => permission[right] && badge(right, right === "manage" ? "warn" : "info"))) },
      buttonsColumn((permission) => [button("Edit", () => grant(view, role.name, permission)), button("Remove", () => revoke(view, permission), "danger")]),
    ]) : empty("It has no permissions"));
}

/** @param {View} view @param {string} [role] none to create one @param {Api.Permission} [permission] none to add one */
function grant(view, role, permission) {
  ask(view, {
    title: permission ? "Edit the permission" : role ? "Add a permission" : "Create a role", verb: permission ? "Save" : "Create",
    text: role && ["For ", quoted(role), permission && [" on ", quoted(permission.match)], "."],
    fields: [
      !role && field("name", "Name", { required: true }),
      !permission && field("match", "Addresses", { required: true, hint: "A pattern such as orders.#, where * is one word and # is any number." }),
      h("fieldset", h("legend.label", "Rights"), rights.map(([right, label, about]) => checkbox(right, label, permission?.[right] ?? false, about))),
    ],
    async submit(values) {
      const body = { match: permission?.match ?? values.match, ...Object.fromEntries(rights.map(([right]) => [right, Boolean(values[right])])) };
      if (role) await view.api.call(permission ? "PUT" : "POST", "/permissions", { body: { role, ...body } });
      else await view.api.post("/roles", { name: values.name, ...body });
      return "Saved.";
    },
  });
}

/** @param {View} view @param {Api.Permission} permission */
function revoke(view, { role, match }) {
  ask(view, {
    title: "Remove the permission?", verb: "Remove", danger: true,
    text: [quoted(role), " loses its rights on ", quoted(match), ". Producers and consumers that need them are ended."],
    async submit() {
      await view.api.delete("/permissions", { role, match });
      return "Removed the permission.";
    },
  });
}

/** @param {View} view @param {Api.Role} role */
function removeRole(view, { name, users, permissions }) {
  ask(view, {
    title: "Delete the role?", verb: "Delete", danger: true,
    text: ["This deletes ", quoted(name), ` with its ${counted(permissions.length, "permission")}, and takes it from ${counted(users.length, "user")}.`],
    async submit() {
      await view.api.delete(path`/roles/${name}`);
      return ["Deleted ", quoted(name), "."];
    },
  });
}
