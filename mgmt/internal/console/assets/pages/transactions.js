// The XA branches that wait for a decision, or have had an operator's.
import { h } from "../core/dom.js";
import { path } from "../core/place.js";
import { ask } from "../parts/dialog.js";
import { badge, button, card, heading, name, none, quoted, since } from "../parts/layout.js";
import { empty, show } from "../parts/states.js";
import { buttonsColumn, pagedTable, paging } from "../parts/table.js";

const caution = "Do this only if its transaction manager is gone for good: the other resources may have decided otherwise. It cannot be undone.";

const decisions = {
  commit: { verb: "Commit", done: "Committed", effect: `What it sent is delivered, and what it consumed is gone. ${caution}` },
  rollback: { verb: "Roll back", done: "Rolled back", effect: `What it sent is dropped, and what it consumed returns. ${caution}` },
  forget: { verb: "Forget", done: "Forgot", effect: "Its transaction manager can then no longer learn how it was decided." },
};

/** @type {Page} */
export function transactionsPage(view) {
  /** @type {Resource<Api.Transactions>} */
  const list = view.poll("/transactions", paging(view), 3000);
  return () => [
    heading("Transactions", { about: "A prepared XA branch holds its messages until it is decided, however long that takes." }),
    card("In doubt, or decided by an operator", null, show(list, ({ transactions, next }) => pagedTable(view, transactions, next, (each) => each.xid, [
      { title: "Xid", kind: "wide", cell: (each) => h("code", name(each.xid)) },
      { title: "State", cell: (each) => badge(each.state, each.state === "prepared" ? "warn" : "plain") },
      { title: "Prepared", kind: "minor", cell: (each) => (each.prepared ? since(each.prepared) : none()) },
      buttonsColumn(({ xid, state }) => (state === "prepared" ? [decision(view, xid, "commit"), decision(view, xid, "rollback")] : decision(view, xid, "forget"))),
    ], empty("Nothing is in doubt", "A branch shows here from when it is prepared until its manager commits it or rolls it back.")))),
  ];
}

/** @param {View} view @param {string} xid @param {keyof typeof decisions} route */
function decision(view, xid, route) {
  const { verb, done, effect } = decisions[route];
  return button(verb, () => ask(view, {
    title: `${verb} the branch?`, verb, danger: true, text: ["The branch is ", quoted(xid), ". ", effect],
    async submit() {
      await view.api.post(path`/transactions/${xid}/${route}`);
      return `${done} the branch.`;
    },
  }), "danger");
}
