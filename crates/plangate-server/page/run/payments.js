// What a plan pays: in all, to whom, and against which budgets. The server has done the sums.

import { fill, h } from "../lib/dom.js";
import { shortened } from "../lib/text.js";
import { counted } from "../lib/words.js";

const PAYEES = 6;

/** `link` makes a button that leads to the step with an id. */
export function payments({ payments: { totals, largest, unknown, payees }, budgets }, link) {
  const list = h("ul.payees");
  const payee = ({ name, amount, payments, step_id }) =>
    h(
      "li",
      link(step_id, h("span.value", name === null ? "No payee named" : shortened(name, 80))),
      payments > 1 && h("span.others", `×${payments}`),
      h("span.sum", amount ?? "not yet known"),
    );
  const all = h("button.link", { onclick: () => fill(list, payees.map(payee)) }, `Show all ${counted(payees.length, "payee")}`);
  return h(
    "div.payments",
    h(
      "p",
      totals.length > 0 && h("span.value", { "data-role": "amount" }, totals.join(" + ")),
      unknown > 0 && h("strong", `${totals.length ? "and " : ""}${unknown > 1 ? "up to " : ""}${counted(unknown, "payment")} not yet known`),
      largest.length > 0 && h("span.others", `largest ${largest.join(", ")}`),
    ),
    fill(list, payees.slice(0, PAYEES).map(payee), payees.length > PAYEES && h("li", all)),
    budgetsLeft(budgets),
  );
}

export function budgetsLeft(budgets) {
  return budgets.map(({ name, left, per }) => h("p.others", `Budget ${name}: ${left} left, per ${per}`));
}
