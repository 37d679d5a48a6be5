// The at-a-glance summary of what a plan pays, sends and changes, and what it cannot undo.

import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { shortened } from "../lib/text.js";
import { counted, prose, sentence } from "../lib/words.js";
import { fileList, tally } from "./changes.js";
import { CLAIMED, CONCERNS, FINAL, PRESUMED, UNDO_PAYS, fieldsOf } from "./model.js";
import { budgetsLeft, payments } from "./payments.js";
import { valueOf } from "./values.js";

const LINES = 4;
const FILES = { label: "Files", icon: "file", tone: "change" };
const BUDGETS = { label: "Budgets", icon: "pay", tone: "quiet" };
/** The parameter roles that say most about a call, in display order. The plan's own order is ignored. */
const TELLING = ["amount", "recipient", "shell", "sql", "url", "path"];

export function impact(review, steps, list) {
  const rows = CONCERNS.map((concern) => [concern, steps.filter(concern.holds)]);
  const shown = rows.filter(([{ key }, held]) => held.length > 0 || key !== "delete");
  const [final, claimed] = [FINAL, CLAIMED].map((kind) => steps.filter(kind.holds));
  const changes = review.diff?.changes ?? [];
  const linkTo = (id, label) => h("button.link", { onclick: () => list.reveal(steps.findIndex((step) => step.id === id)) }, label);
  const caveat = (kind) => {
    const held = steps.filter(kind.holds);
    return held.length > 0 && row(kind, held, () => tools(kind, held, list));
  };
  return h(
    "section.card.impact",
    { "aria-label": "What this plan does" },
    verdict(review, steps, list),
    shown.map(([concern, held]) =>
      row(concern, held, () => (concern.key === "pay" ? payments(review, linkTo) : calls(concern, held, list))),
    ),
    changes.length > 0 && row(FILES, changes, () => [h("div", h("p", tally(changes)), fileList(changes, (_, index) => index < 2, 6))]),
    !steps.some(CONCERNS[0].holds) && review.budgets.length > 0 && row(BUDGETS, review.budgets, () => h("div", budgetsLeft(review.budgets))),
    (final.length > 0 || claimed.length === 0) &&
      row(FINAL, final, () => tools(FINAL, final, list), "All of it can be rolled back"),
    [CLAIMED, UNDO_PAYS, PRESUMED].map(caveat),
  );
}

function verdict({ report: { warnings }, why_held }, steps, list) {
  if (warnings.length === 0) {
    return h(
      "div.verdict",
      { "data-tone": "good" },
      icon("shield"),
      h("p", h("strong", "Passed the policy with no findings"), why_held && prose(`. It waits for you because ${why_held}.`)),
    );
  }
  const key = ({ rule, step_id, path }) => `${rule} ${step_id} ${path}`;
  const owners = new Map(steps.flatMap((step) => step.findings.map((finding) => [key(finding), step])).reverse());
  const line = (finding) => {
    const step = owners.get(key(finding));
    return h("li", sentence(finding.message), " ", step && stepLink(step, list, `Step ${step.index + 1}`));
  };
  const rest = warnings.length - LINES;
  return h(
    "div.verdict",
    { "data-tone": "warn" },
    icon("warning"),
    h(
      "div",
      h("strong", `Allowed by the policy, with ${counted(warnings.length, "warning")}`),
      h("ul", warnings.filter((finding, index) => index < LINES || !owners.has(key(finding))).map(line)),
      rest > 0 && h("button.link", { onclick: () => list.filter("Warnings") }, "Show every step with a warning"),
    ),
  );
}

function row({ label, icon: name, tone }, held, draw, none = "Nothing") {
  return h(
    "div.concern",
    { "data-tone": held.length ? tone : "quiet", "data-empty": held.length === 0 },
    h("h2", icon(name), label, held.length > 1 && h("span.count", held.length.toLocaleString("en"))),
    held.length ? draw() : h("p", none),
  );
}

/** Lists each call or, if there are many, one call per tool: the one with the most findings. */
function calls(concern, held, list) {
  const isLong = held.length > LINES;
  const groups = isLong ? byTool(weightiestFirst(held)) : held.map((step) => [step]);
  const line = ([step, ...others]) =>
    h(
      "li",
      stepLink(step, list, h("code", step.tool)),
      tellingFields(step),
      others.length > 0 && h("span.others", `and ${counted(others.length, "more call")}`),
    );
  return h("ul", groups.slice(0, LINES).map(line), isLong && h("li", showAll(concern, held, list)));
}

function tools(kind, held, list) {
  const name = ([step, ...others]) =>
    h(
      "span",
      stepLink(step, list, h("code", step.tool)),
      others.length > 0 && h("span.others", ` ×${others.length + 1}`),
    );
  const names = byTool(held).slice(0, LINES).map(name);
  return h(
    "ul",
    h("li", names, held.length > LINES && showAll(kind, held, list)),
    kind.note && h("li.note", kind.note),
  );
}

/** Sorts by number of findings, so that a harmless call never represents a group that has a warning. */
function weightiestFirst(steps) {
  return steps.toSorted((a, b) => b.findings.length - a.findings.length);
}

function tellingFields(step) {
  const fields = fieldsOf(step).sort((a, b) => a.gaps.length - b.gaps.length);
  const telling = TELLING.flatMap((role) => fields.filter((field) => field.role === role));
  const shown = (telling.length ? telling : fields).slice(0, 3);
  const rest = (telling.length || fields.length) - shown.length;
  const currency = fields.find((field) => field.name === "currency");
  const pair = (field) =>
    h(
      "span",
      { "data-flagged": step.findings.some((finding) => finding.path === field.path) },
      h("span.name", shortened(field.name, 40)),
      " ",
      valueOf(field, telling.length ? 140 : 40),
      currency && field === telling[0] && field.role === "amount" && [" ", valueOf(currency, 8)],
    );
  return [shown.map(pair), rest > 0 && h("span.others", `+${rest}`)];
}

function byTool(steps) {
  return [...Map.groupBy(steps, (step) => step.tool).values()];
}

function stepLink(step, list, label) {
  return h("button.link", { onclick: () => list.reveal(step.index) }, label);
}

function showAll({ label }, held, list) {
  return h("button.link", { onclick: () => list.filter(label) }, `Show all ${counted(held.length, "step")}`);
}
