// What stands where there is nothing to show.

import { h } from "./dom.js";
import { icon } from "./icons.js";
import { sentence } from "./words.js";

/** Why a run or a session is not shown. */
export function failure(what, problem) {
  const title = problem.code === "not_found" ? `There is no such ${what}` : `This ${what} cannot be shown`;
  return empty("warning", title, h("p", sentence(problem.message)), h("a.button", { href: "#/" }, "Back to the inbox"));
}

export function empty(iconName, heading, ...rest) {
  return h("div.empty", h("span.emblem", icon(iconName)), h("h1", { tabindex: -1 }, heading), rest);
}
