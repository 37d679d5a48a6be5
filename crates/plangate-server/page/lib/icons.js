// Line icons on a 16 by 16 grid.

import { svg } from "./dom.js";

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5";

const PATHS = {
  back: "M10 3 5 8l5 5",
  change: "m10.5 2.5 3 3-8 8h-3v-3zM9 4l3 3",
  check: `${RING}M5.4 8.2l1.8 1.8 3.4-3.8`,
  clock: `${RING}M8 4.8V8l2.2 1.4`,
  cross: `${RING}M5.9 5.9l4.2 4.2m0-4.2-4.2 4.2`,
  delete: "M2.5 4.25h11M6 4V2.25h4V4M3.9 4.5l.6 9.25h7l.6-9.25",
  final: "M3.25 7.25h9.5v6.5h-9.5zM5.25 7V5a2.75 2.75 0 0 1 5.5 0v2",
  inbox: "M1.75 9 3.5 3h9l1.75 6v4H1.75zM2 9h3.4l.8 1.6h3.6l.8-1.6H14",
  file: "M3.5 1.75h6l3 3v9.5h-9zM9.25 2v3h3M6 9.5h4M8 7.5v4",
  key: "M7.6 8.4a3.2 3.2 0 1 0-.9 3.7 3.2 3.2 0 0 0 .9-3.7L13.5 2.5m-2 2 2 2",
  loop: "M2.5 8V7A2.5 2.5 0 0 1 5 4.5h8m-2-2 2 2-2 2M13.5 8v1a2.5 2.5 0 0 1-2.5 2.5H3m2 2-2-2 2-2",
  pay: "M1.5 3.75h13v8.5h-13zM8 6.25a1.75 1.75 0 1 0 0 3.5 1.75 1.75 0 0 0 0-3.5",
  question: `${RING}M6.3 6.4a1.75 1.75 0 1 1 2.5 1.7c-.5.3-.8.5-.8 1M8 11.2v.05`,
  read: "M1.5 8S4 3.5 8 3.5 14.5 8 14.5 8 12 12.5 8 12.5 1.5 8 1.5 8M8 6.4a1.6 1.6 0 1 0 0 3.2 1.6 1.6 0 0 0 0-3.2",
  ring: RING,
  send: "M14 2 1.75 6.6l5.4 2.25 2.25 5.4zM14 2 7.15 8.85",
  session: "M2 2.75h12v10.5H2zM4.75 6.25 6.75 8l-2 1.75M8.5 10h2.75",
  shield: "M8 1.6 2.75 3.5v4.2c0 3.1 2.2 5.4 5.25 6.7 3.05-1.3 5.25-3.6 5.25-6.7V3.5zM5.8 8l1.6 1.6 2.9-3.2",
  spin: "M8 1.75A6.25 6.25 0 1 1 1.75 8",
  stop: `${RING}M5.5 8h5`,
  undo: "M5.5 3 2.5 6l3 3M2.75 6h7a3.5 3.5 0 0 1 0 7H7",
  warning: "M8 2.2 1.6 13.4h12.8zM8 6.6v3M8 11.5v.05",
};

export function icon(name) {
  return svg(`svg.icon.icon-${name}`, { viewBox: "0 0 16 16", "aria-hidden": "true" }, glyph(name));
}

/** Returns the icon's bare path, for use inside another SVG. */
export function glyph(name) {
  return svg("path", { d: PATHS[name] });
}
