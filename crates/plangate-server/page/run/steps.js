// The list of steps, paginated so that a long plan stays fast.

import { fill, h, slot } from "../lib/dom.js";
import { CLAIMED, CONCERNS, FINAL, PRESUMED, UNDO_PAYS } from "./model.js";
import { stepCard } from "./step.js";

const PAGE = 50;
/** A plan with fewer steps needs no filters. */
const LONG = 8;
const FILTERS = [
  { label: "All", holds: () => true },
  { label: "Warnings", holds: (step) => step.findings.length > 0 },
  ...CONCERNS,
  FINAL,
  CLAIMED,
  UNDO_PAYS,
  PRESUMED,
  { label: "Trouble", holds: (step) => step.error !== null },
];

export function stepList(steps, resultOf) {
  const [chips, list, pager] = [slot("div.chips"), h("ol.card.step-list", { tabindex: -1 }), h("div.pager")];
  const search = h("input", { type: "search", placeholder: "Find in steps", "aria-label": "Find in steps" });
  let [chosen, cards] = [FILTERS[0], []];

  function show(page) {
    const wanted = search.value.toLowerCase();
    const matching = steps.filter((step) => chosen.holds(step) && (!wanted || textOf(step).includes(wanted)));
    cards = matching.slice(page * PAGE, (page + 1) * PAGE).map((step) => stepCard(step, resultOf));
    fill(list, cards.length ? cards : h("li.none", steps.length ? "No step matches." : "This plan has no steps."));
    fill(pager, matching.length > PAGE && pageButtons(page, matching.length, turnTo));
    update();
  }

  function turnTo(page) {
    show(page);
    element.scrollIntoView();
    list.focus({ preventScroll: true });
  }

  function filter(label) {
    [chosen, search.value] = [FILTERS.find((filter) => filter.label === label), ""];
    filters.hidden = false;
    turnTo(0);
  }

  function reveal(index) {
    [chosen, search.value] = [FILTERS[0], ""];
    show(Math.floor(index / PAGE));
    cards[index % PAGE].scrollIntoView();
    cards[index % PAGE].focus({ preventScroll: true });
  }

  function update() {
    cards.forEach((card) => card.update());
    const counts = FILTERS.map(({ holds }) => steps.filter(holds).length);
    const chip = ({ label }, index) => {
      const attributes = { "aria-pressed": String(label === chosen.label), onclick: () => filter(label) };
      return counts[index] > 0 && h("button.chip", attributes, label, h("span", counts[index].toLocaleString("en")));
    };
    chips.show([chosen.label, counts], () => FILTERS.map(chip));
  }

  search.addEventListener("input", () => show(0));
  const filters = h("div.filters", { hidden: steps.length < LONG }, chips, search);
  const element = h("section.steps", h("h2.section", "Steps"), filters, list, pager);
  show(0);
  return { element, update, reveal, filter };
}

function textOf(step) {
  return (step.text ??= JSON.stringify([
    step.id,
    step.tool,
    step.description,
    step.parameters,
    step.undo,
  ]).toLowerCase());
}

function pageButtons(page, total, turnTo) {
  const [first, last] = [page * PAGE + 1, Math.min((page + 1) * PAGE, total)];
  return [
    h("button.button", { disabled: page === 0, onclick: () => turnTo(page - 1) }, "Previous"),
    h("span", `${first}–${last} of ${total.toLocaleString("en")}`),
    h("button.button", { disabled: last === total, onclick: () => turnTo(page + 1) }, "Next"),
  ];
}
