// Profiles, which JMS calls connection factories.
import { bytes, rate } from "../core/format.js";
import { path } from "../core/place.js";
import { ask, attempt } from "../parts/dialog.js";
import { changedList, checkbox, field, jndiField, numberField, row } from "../parts/fields.js";
import { button, card, heading, name, nameList, none, quoted } from "../parts/layout.js";
import { empty, show } from "../parts/states.js";
import { buttonsColumn, pagedTable, paging } from "../parts/table.js";

/** @param {number} window @param {number} maxRate */
const limits = (window, maxRate) => [window > 0 && bytes(window), maxRate > 0 && `${rate(maxRate)}/s`].filter(Boolean).join(", ") || none();

/** @type {Page} */
export function profilesPage(view) {
  /** @type {Resource<Api.Profiles>} */
  const list = view.poll("/profiles", paging(view), 5000);
  return () => [
    heading("Profiles", { about: "Windows, rates and defaults for clients. JMS calls them connection factories.", buttons: list.data && button("Create profile", () => edit(view), "primary") }),
    card("All profiles", null, show(list, ({ profiles, next }) => pagedTable(view, profiles, next, (profile) => profile.name, [
      { title: "Name", cell: (profile) => name(profile.name) },
      { title: "Users", kind: "wide.prose", cell: (profile) => nameList(profile.users ?? []) },
      { title: "Client id", kind: "minor", cell: (profile) => (profile.clientID ? name(profile.clientID) : none()) },
      { title: "Consumers' limits", kind: "number.minor", cell: (profile) => limits(profile.consumerWindow, profile.consumerMaxRate) },
      { title: "Producers' limits", kind: "number.minor", cell: (profile) => limits(profile.producerWindow, profile.producerMaxRate) },
      buttonsColumn((profile) => [
        button("jndi.properties", () => attempt(view, () => view.api.download(path`/profiles/${profile.name}/jndi.properties`, "jndi.properties"))),
        button("Edit", () => edit(view, profile)), button("Delete", () => remove(view, profile), "danger"),
      ]),
    ], empty("No profiles", "Clients use their own defaults. Create a profile to hold some users to a window or a rate.")))),
  ];
}

/** @param {View} view @param {Api.Profile} [profile] none to create one */
function edit(view, profile) {
  const perSecond = { step: "any", placeholder: "no limit" };
  /** @param {"consumerWindow" | "producerWindow"} key @param {string} label */
  const size = (key, label) => field(key, label, { value: String(profile?.[key] || ""), placeholder: "such as 1MiB" });
  ask(view, {
    title: profile ? "Edit the profile" : "Create a profile", verb: profile ? "Save" : "Create", text: profile && quoted(profile.name),
    fields: [
      !profile && field("name", "Name", { required: true }),
      field("users", "Users", { value: profile?.users?.join(", "), hint: "Those whom the broker holds to it, with commas between them." }),
      row(field("clientID", "Client id", { value: profile?.clientID }), numberField("ackBatch", "Lazy acks in a batch", profile?.ackBatch)),
      row(size("consumerWindow", "Consumer window"), size("producerWindow", "Producer window")),
      row(numberField("consumerMaxRate", "Consumer rate, a second", profile?.consumerMaxRate, perSecond), numberField("producerMaxRate", "Producer rate, a second", profile?.producerMaxRate, perSecond)),
      checkbox("blockOnAck", "An ack waits for the broker", profile?.blockOnAck ?? true),
      checkbox("blockOnDurableSend", "A durable send waits for its confirm", profile?.blockOnDurableSend ?? true),
      checkbox("blockOnNonDurableSend", "A non-durable send does too", profile?.blockOnNonDurableSend ?? false),
      jndiField(profile?.jndi),
    ],
    async submit(values) {
      const body = {
        name: values.name, clientID: values.clientID, users: changedList(values.users, profile?.users), jndi: changedList(values.jndi, profile?.jndi),
        ackBatch: Number(values.ackBatch), consumerMaxRate: Number(values.consumerMaxRate), producerMaxRate: Number(values.producerMaxRate),
        consumerWindow: values.consumerWindow || 0, producerWindow: values.producerWindow || 0,
        blockOnAck: Boolean(values.blockOnAck), blockOnDurableSend: Boolean(values.blockOnDurableSend), blockOnNonDurableSend: Boolean(values.blockOnNonDurableSend),
      };
      await (profile ? view.api.patch(path`/profiles/${profile.name}`, body) : view.api.post("/profiles", body));
      return [profile ? "Saved " : "Created ", quoted(profile?.name ?? values.name), "."];
    },
  });
}

/** @param {View} view @param {Api.Profile} profile */
function remove(view, { name }) {
  ask(view, {
    title: "Delete the profile?", verb: "Delete", danger: true, text: ["This deletes ", quoted(name), ". A client that asks for it is then refused."],
    async submit() {
      await view.api.delete(path`/profiles/${name}`);
      return ["Deleted ", quoted(name), "."];
    },
  });
}
