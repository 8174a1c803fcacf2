// Addresses, with their queues and the roles that have rights on them.
import { h } from "../core/dom.js";
import { path } from "../core/place.js";
import { ask } from "../parts/dialog.js";
import { choice, field, jndiField, listOf } from "../parts/fields.js";
import { badge, button, card, heading, link, linkButton, name, nameList, queueLink, quoted } from "../parts/layout.js";
import { matchField, searchForm } from "../parts/search.js";
import { empty, show } from "../parts/states.js";
import { buttonsColumn, pagedTable, paging } from "../parts/table.js";

/** @type {Page} */
export function addressesPage(view) {
  const { match } = view.query;
  /** @type {Resource<Api.Addresses>} */
  const list = view.poll("/addresses", { match, ...paging(view) }, 5000);
  return () => [
    heading("Addresses", { about: "Messages are sent to an address, and wait in the queues that are bound to it.", buttons: button("Create address", () => create(view), "primary") }),
    card("All addresses", searchForm(view, "Search", [matchField]), show(list, ({ addresses, next }) => pagedTable(view, addresses, next, (address) => address.name, [
      { title: "Name", cell: (address) => h("div.named", title(view, address), address.temporary && badge("temporary")) },
      { title: "Routing", kind: "minor", cell: (address) => badge(address.routing, address.routing === "multicast" ? "info" : "plain") },
      { title: "Queues", kind: "wide.prose", cell: (address) => nameList(address.queues, (queue) => queueLink(view, queue)) },
      { title: "Roles", kind: "half.minor.prose", cell: (address) => nameList(address.roles.map(({ role }) => role)) },
      buttonsColumn((address) => [linkButton("Tap", view.href("/tap", { address: address.name })), button("Delete", () => remove(view, address), "danger")]),
    ], match ? empty("No address fits that pattern", "A dot separates words; * is one word, and # is any number.") : empty("No addresses yet", "One appears when a client first uses its name.")))),
  ];
}

/** @param {View} view @param {Api.Address} address */
const title = (view, address) => (address.routing === "multicast" ? link(view.href(path`/topics/${address.name}`), name(address.name)) : name(address.name));

/** @param {View} view */
function create(view) {
  ask(view, {
    title: "Create an address", verb: "Create",
    fields: [
      field("name", "Name", { required: true }),
      choice("routing", "Routing", { multicast: "Multicast: to all of its queues", anycast: "Anycast: to one of its queues" }), jndiField(),
    ],
    async submit({ name, routing, jndi }) {
      await view.api.post("/addresses", { name, routing, jndi: listOf(jndi) });
      return ["Created ", quoted(name), "."];
    },
  });
}

/** @param {View} view @param {Api.Address} address */
function remove(view, { name }) {
  ask(view, {
    title: "Delete the address?", verb: "Delete", danger: true, text: ["This deletes ", quoted(name), ". It must have no queues and no producers."],
    async submit() {
      await view.api.delete(path`/addresses/${name}`);
      return ["Deleted ", quoted(name), "."];
    },
  });
}
