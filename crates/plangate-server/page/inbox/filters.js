// The form that searches and filters runs.

import { h } from "../lib/dom.js";
import { STATUSES } from "../lib/words.js";

const RUN_STATUSES =
  "pending needs_review approved running completed failed cancelled rejected rolled_back partly_rolled_back".split(" ");

/** Returns the form. Its `query()` gives the API query string for the filters, or `""` if none is set. */
export function filters(onChange) {
  const field = (label, control) => h("label.field", label, control);
  const options = RUN_STATUSES.map((value) => h("option", { value }, STATUSES[value].label));
  const form = h(
    "form.search",
    { role: "search", oninput: onChange, onsubmit: (event) => event.preventDefault(), onreset: () => setTimeout(onChange) },
    h("input", { type: "search", name: "q", placeholder: "Search runs", "aria-label": "Search runs", "aria-keyshortcuts": "/" }),
    h(
      "details",
      h("summary", "Filters"),
      h(
        "div",
        field("Status", h("select", { name: "status" }, h("option", { value: "" }, "Any"), options)),
        field("Agent", h("input", { name: "agent" })),
        field("Approver", h("input", { name: "approver" })),
        field("From", h("input", { type: "date", name: "since" })),
        field("To", h("input", { type: "date", name: "until" })),
        h("button.link", { type: "reset" }, "Clear"),
      ),
    ),
  );
  form.query = () => {
    const given = [...new FormData(form)].map(([name, value]) => [name, value.trim()]).filter(([, value]) => value);
    const days = { since: 0, until: 1 };
    return String(new URLSearchParams(given.map(([name, value]) => [name, name in days ? midnight(value, days[name]) : value])));
  };
  return form;
}

/** Returns the timestamp of local midnight, `later` days after `date`. */
function midnight(date, later) {
  const time = new Date(`${date}T00:00`);
  time.setDate(time.getDate() + later);
  return time.toJSON();
}
