// What has become of each of a report's deliveries.

/** @import { Catalog, Delivery } from "./types.js" */

import { actionButton } from "./actions.js";
import { h } from "./dom.js";
import { badge } from "./parts.js";
import { resend } from "./resend.js";
import { Rows } from "./rows.js";
import { capitalized } from "./text.js";

const HEADERS = [
  { label: "Delivery", kind: "main" },
  { label: "Status" },
  { label: "Reason", kind: "wide" },
  { label: "Actions", kind: "buttons" },
];

/**
 * @param {Catalog} catalog
 * @param {() => void} refresh
 */
export function deliveriesTable({ operator }, refresh) {
  const rows = new Rows(HEADERS);
  const element = h("div", { class: "card table deliveries" }, rows.table("Deliveries"));

  /** @param {Delivery} delivery */
  const cells = ({ id, destination, to, status, error }) => {
    const name = `the report to ${to ?? destination}`;
    const canResend = operator && status === "failed";
    return [
      [h("strong", {}, to ?? destination), h("span", { class: "sub" }, to ? `via ${destination}` : "as a file")],
      [badge(status)],
      [
        error && capitalized(error),
        error && status === "pending" && h("span", { class: "sub" }, "It will be tried again."),
      ],
      [canResend && id && actionButton("Send again", () => resend(id, name).finally(refresh))],
    ];
  };
  /** @param {Delivery[]} deliveries */
  const show = (deliveries) => {
    element.hidden = !deliveries.length;
    rows.replace(new Map(deliveries.map((delivery, index) => [String(index), cells(delivery)])));
  };
  return { element, show };
}

/**
 * Those that wait for another try may wait for hours.
 * @param {Delivery} delivery
 */
export function isBeingSent({ status, error }) {
  return status === "pending" && !error;
}
