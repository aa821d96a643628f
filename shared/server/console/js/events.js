// The outbox: what is yet to be sent, what was, and what was given up.

/** @import { Column } from "./listing.js" */
/** @import { Catalog, OutboxEvent, Screen } from "./types.js" */

import { address } from "./address.js";
import { api } from "./api.js";
import { h } from "./dom.js";
import { Listing } from "./listing.js";
import { emptyState, heading, jsonDetails, tabs, time, titleOf } from "./parts.js";
import { resend } from "./resend.js";
import { capitalized } from "./text.js";

const PENDING = { name: "pending", when: "Next try", none: "Nothing is waiting to be sent." };
const STATES = [
  PENDING,
  { name: "history", when: "Sent", none: "Events are listed here once they have been sent." },
  { name: "dead", when: "Given up", none: "No event has been given up." },
];

/** @type {Screen} */
export async function events(visit) {
  const { catalog, subject } = visit;
  const state = STATES.find(({ name }) => name === subject) ?? PENDING;
  /** @type {Listing<OutboxEvent>} */
  const listing = new Listing(visit, {
    label: `${capitalized(state.name)} events`,
    load: (cursor) => api.events(state.name, cursor),
    key: (event) => event.id,
    columns: columns(catalog, state.when),
    empty: () => emptyState("No events", state.none),
    isChanging: (event) => event.state === "pending" && event.retry_count === 0,
  });
  const links = STATES.map(({ name }) => ({
    label: capitalized(name),
    href: address("events", name),
    isCurrent: name === state.name,
  }));
  const lead = "The messages that start reports, their deliveries, and the webhooks that tell of their end.";
  return h("section", {}, heading("Events", lead, tabs("States", links)), await listing.start());
}

/**
 * @param {Catalog} catalog
 * @param {string} when
 * @returns {Column<OutboxEvent>[]}
 */
function columns(catalog, when) {
  return [
    { label: "Event", kind: "main", cell: (event) => summary(catalog, event) },
    { label: "Last error", kind: "wide", cell: (event) => [event.last_error] },
    { label: "Retries", kind: "number", cell: (event) => [String(event.retry_count)] },
    { label: "Created", cell: (event) => [time(event.started_at)] },
    { label: when, cell: (event) => [time(event.next_retry_at ?? event.ended_at)] },
    {
      label: "Actions",
      kind: "buttons",
      cell: (event, action) => [action("Resend", () => resend(event.id, nameOf(catalog, event)))],
    },
  ];
}

/**
 * @param {Catalog} catalog
 * @param {OutboxEvent} event
 */
function nameOf(catalog, { type, payload, report }) {
  const kind = payload.body?.type ?? type;
  return report ? `${kind} for ${titleOf(catalog, report)}` : kind;
}

/**
 * @param {Catalog} catalog
 * @param {OutboxEvent} event
 */
function summary(catalog, event) {
  const { id, type, payload, hashcode = payload.hashcode } = event;
  const receiver = payload.url ?? payload.destination;
  return [
    h("strong", {}, nameOf(catalog, event)),
    hashcode && h("code", { class: "sub one-line whole" }, hashcode),
    receiver && h("span", { class: "sub one-line" }, `to ${receiver}`),
    jsonDetails("Payload", { id, type, payload }),
  ];
}
