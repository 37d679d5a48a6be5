// What stands where there is nothing to show.

import { h } from "./dom.js";
import { icon } from "./icons.js";

export function empty(iconName, heading, ...rest) {
  return h("div.empty", h("span.emblem", icon(iconName)), h("h1", { tabindex: -1 }, heading), rest);
}
