// Shows what a plan pays: the totals, the payees and the remaining budgets. The server computes the sums.

import { fill, h } from "../lib/dom.js";
import { shortened } from "../lib/text.js";
import { counted } from "../lib/words.js";

const PAYEES = 6;

/** Returns the payments summary. `link(id, label)` builds a button that jumps to the step with that id. */
export function payments({ payments: { totals, paid, largest, unknown, payees }, budgets }, link) {
  const list = h("ul.payees");
  const payee = ({ name, amount, payments, unknown, step_id }) =>
    h(
      "li",
      link(step_id, h("span.value", name === null ? "No payee named" : shortened(name, 80))),
      payments > 1 && h("span.others", `×${payments}`),
      h("span.sum", amount ?? "not yet known", amount && unknown > 0 && " and more"),
    );
  const all = h("button.link", { onclick: () => fill(list, payees.map(payee)) }, `Show all ${counted(payees.length, "payee")}`);
  return h(
    "div.payments",
    h(
      "p",
      totals.length > 0 && h("span.value", { "data-role": "amount" }, totals.join(" + ")),
      unknown > 0 && h("strong", `${totals.length ? "and " : ""}${unknown > 1 ? "up to " : ""}${counted(unknown, "payment")} not yet known`),
      paid.length > 0 && h("strong", `of which ${paid.join(" + ")} is paid`),
      largest.length > 0 && h("span.others", `largest ${largest.join(", ")}`),
    ),
    fill(list, payees.slice(0, PAYEES).map(payee), payees.length > PAYEES && h("li", all)),
    budgetsLeft(budgets),
  );
}

export function budgetsLeft(budgets) {
  const line = ({ name, left, per, is_short }) =>
    h("p.others", `Budget ${name}: ${left} left, per ${per}`, is_short && h("strong.stakes", "This plan does not fit, and cannot start until it does."));
  return budgets.map(line);
}
