// Placeholders for empty and failed screens.

import { h } from "./dom.js";
import { icon } from "./icons.js";
import { sentence } from "./words.js";

/** Returns a screen that explains why a run or session cannot be shown. */
export function failure(what, problem) {
  const title = problem.code === "not_found" ? `There is no such ${what}` : `This ${what} cannot be shown`;
  return empty("warning", title, h("p", sentence(problem.message)), h("a.button", { href: "#/" }, "Back to the inbox"));
}

export function empty(iconName, heading, ...rest) {
  return h("div.empty", h("span.emblem", icon(iconName)), h("h1", { tabindex: -1 }, heading), rest);
}
