// Who may log in.
import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { path } from "../core/place.js";
import { ask } from "../parts/dialog.js";
import { changedList, field, numberField, row } from "../parts/fields.js";
import { badge, button, card, heading, link, muted, name, nameList, quoted } from "../parts/layout.js";
import { empty, show } from "../parts/states.js";
import { buttonsColumn, pagedTable, paging } from "../parts/table.js";

/** @param {number} n */
const limit = (n) => (n ? count(n) : muted("any"));

/** @type {Page} */
export function usersPage(view) {
  /** @type {Resource<Api.Users>} */
  const list = view.poll("/users", paging(view), 5000);
  return () => [
    heading("Users", { about: "A user has the rights of its roles.", buttons: list.data && button("Create user", () => edit(view, undefined, !list.data?.users.length), "primary") }),
    card("All users", null, show(list, ({ users, next }) => pagedTable(view, users, next, (user) => user.name, [
      { title: "Name", cell: (user) => h("a", { href: view.href("/connections", { user: user.name }), title: "Show its connections" }, name(user.name)) },
      { title: "Roles", kind: "wide.prose", cell: (user) => nameList(user.roles) },
      { title: "Logs in by", kind: "minor", cell: (user) => h("span.list", user.hasPassword && badge("password"), user.certificate && badge(name(user.certificate), "info")) },
      { title: "Most connections", kind: "number.minor", cell: (user) => limit(user.maxConnections) },
      { title: "Most queues", kind: "number.minor", cell: (user) => limit(user.maxQueues) },
      buttonsColumn((user) => [button("Edit", () => edit(view, user)), button("Delete", () => remove(view, user), "danger")]),
    ], empty("No users, so nobody has to log in", "With the first user, everybody must. Before that, make a role that may manage #.", link(view.href("/roles"), "Go to the roles"))))),
  ];
}

/** @param {View} view @param {Api.User} [user] none to create one @param {boolean} [first] */
function edit(view, user, first) {
  ask(view, {
    title: user ? "Edit the user" : "Create a user", verb: user ? "Save" : "Create",
    text: user ? quoted(user.name) : first && "Once there is a user, every client has to log in, and so do you. Give this one a role that may manage #.",
    fields: [
      !user && field("name", "Name", { required: true }),
      field("password", "Password", { type: "password", autocomplete: "new-password", hint: user && "Leave it empty to keep it." }),
      field("roles", "Roles", { value: user?.roles.join(", "), hint: "With commas between them." }),
      field("certificate", "Certificate", { value: user?.certificate, hint: "The subject of a client certificate that logs in as this user, such as CN=shop." }),
      row(numberField("maxConnections", "Most connections", user?.maxConnections, { placeholder: "any" }), numberField("maxQueues", "Most queues", user?.maxQueues, { placeholder: "any" })),
    ],
    async submit({ name, password, roles, certificate, maxConnections, maxQueues }) {
      const body = { name, password: password || undefined, roles: changedList(roles, user?.roles), certificate, maxConnections: Number(maxConnections), maxQueues: Number(maxQueues) };
      await (user ? view.api.patch(path`/users/${user.name}`, body) : view.api.post("/users", body));
      return [user ? "Saved " : "Created ", quoted(user?.name ?? name), "."];
    },
  });
}

/** @param {View} view @param {Api.User} user */
function remove(view, { name }) {
  ask(view, {
    title: "Delete the user?", verb: "Delete", danger: true, text: ["This deletes ", quoted(name), " and closes all of its connections."],
    async submit() {
      await view.api.delete(path`/users/${name}`);
      return ["Deleted ", quoted(name), "."];
    },
  });
}
