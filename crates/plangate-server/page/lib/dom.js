// Helpers that build elements. Every string goes through `appendText` or `plain`, so none is parsed as markup.

import { appendText, plain } from "./text.js";

const SVG = "http://www.w3.org/2000/svg";

/** Builds an element: `h("p.note", {title}, ...children)`. Attributes are optional, and `on…` ones are listeners. */
export function h(selector, ...rest) {
  return build((tag) => document.createElement(tag), selector, rest);
}

/** Like `h`, for SVG elements. */
export function svg(selector, ...rest) {
  return build((tag) => document.createElementNS(SVG, tag), selector, rest);
}

/** Replaces an element's children. Lists are flattened, and `null`, `false` and `""` are left out. */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) element.append(child);
    else if (!child && child !== 0) continue;
    else if (element instanceof SVGElement || element instanceof HTMLOptionElement) element.append(plain(child));
    else appendText(element, String(child));
  }
  return element;
}

/** Returns an element whose `show(key, draw)` redraws only when `key` changes, preserving focus and selection. */
export function slot(selector, attributes = {}) {
  const element = h(selector, attributes);
  let drawn;
  element.show = (key, draw) => {
    const text = JSON.stringify(key);
    if (text !== drawn) fill(element, draw());
    drawn = text;
  };
  return element;
}

function build(create, selector, rest) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : plain(value));
  }
  return fill(element, rest);
}
