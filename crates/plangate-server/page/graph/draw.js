// Draws the steps as a graph, with edges for order, data flow and leaks.

import { fill, h, svg } from "../lib/dom.js";
import { glyph } from "../lib/icons.js";
import { plain, shortened } from "../lib/text.js";
import { STATUSES, counted } from "../lib/words.js";
import { CONCERNS, READS } from "../run/model.js";
import { fold } from "./fold.js";
import { layOut } from "./layout.js";

const [WIDTH, HEIGHT] = [164, 48];
const AS_ROW = { size: [WIDTH, HEIGHT], gap: [46, 14], isColumn: false };
const AS_COLUMN = { size: [HEIGHT, WIDTH], gap: [40, 10], isColumn: true };
/** The smallest scale that a drawing shrinks to before it scrolls instead. */
const SMALLEST = 0.8;
const LEGEND = { order: "Then", data: "Passes data", leak: "Flagged flow" };
/** Statuses, most urgent first. A node with several steps shows the most urgent of their statuses. */
const URGENCY = ["needs_review", "failed", "running", "pending", "rolled_back", "completed", "skipped"];

export function graph(steps, reveal) {
  if (steps.filter((step) => !step.in_loop).length < 2) return { element: null, update() {} };
  const { nodes, edges } = fold(steps);
  const boxes = nodes.map((node) => box(node, reveal));
  const canvas = h("div.card.canvas");
  const kinds = Object.keys(LEGEND).filter((kind) => edges.some((edge) => edge.kind === kind));
  const legend = h(
    "ul.legend",
    { hidden: edges.every((edge) => edge.kind === "order") },
    kinds.map((kind) => h("li", { "data-kind": kind }, LEGEND[kind])),
  );
  const show = (shape) => {
    fill(canvas, drawing(boxes, edges, shape));
    if (shape.isColumn) canvas.scrollLeft = (canvas.scrollWidth - canvas.clientWidth) / 2;
  };
  let shape;
  new ResizeObserver(([{ contentRect }]) => {
    const fitting = contentRect.width < 560 ? AS_COLUMN : AS_ROW;
    if (fitting !== shape) requestAnimationFrame(() => show(fitting));
    shape = fitting;
  }).observe(canvas);
  return {
    element: h("section.graph", h("div.section-head", h("h2.section", "Flow"), legend), canvas),
    update: () => boxes.forEach((box) => box.update()),
  };
}

function drawing(boxes, edges, shape) {
  const { corners, paths, extent } = layOut(boxes.length, edges, shape);
  boxes.forEach((box, index) => box.setAttribute("transform", `translate(${corners[index]})`));
  const line = ({ kind }, index) =>
    svg("path.edge", { d: paths[index], "data-kind": kind, "marker-end": `url(#to-${kind})` });
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${extent.join(" ")}`, role: "group", "aria-label": "The steps as a graph" },
    svg("defs", Object.keys(LEGEND).map(arrowhead)),
    Object.keys(LEGEND).map((kind) => edges.map((edge, index) => edge.kind === kind && line(edge, index))),
    boxes,
  );
  Object.assign(picture.style, { maxWidth: `${extent[0]}px`, minWidth: `${extent[0] * SMALLEST}px` });
  return picture;
}

function arrowhead(kind) {
  const frame = { markerWidth: 8, markerHeight: 8, refX: 6, refY: 4, markerUnits: "userSpaceOnUse", orient: "auto" };
  return svg("marker", { id: `to-${kind}`, "data-kind": kind, ...frame }, svg("path", { d: "M.5.5 7.5 4l-7 3.5z" }));
}

function box(node, reveal) {
  const [first, last] = [node[0], node.at(-1)];
  const concern = CONCERNS.find(({ holds }) => node.some(holds)) ?? READS;
  const isLoop = first.for_each && node.slice(1).every((step) => step.in_loop === first.id);
  const tools = [...new Set(node.map((step) => step.tool).filter(Boolean))];
  const name = tools.length === 1 || isLoop ? tools.join(", ") || first.id : counted(node.length, "step");
  const times = isLoop ? ` ×${first.for_each.items ?? `≤${first.for_each.max_items}`}` : "";
  const place = node.length === 1 || isLoop ? `${first.index + 1} · ${first.id}${times}` : `${first.index + 1}–${last.index + 1}`;
  const mark = svg("g.icon", { transform: `translate(${WIDTH - 25} 27) scale(.875)` });
  const onclick = () => reveal((node.find((step) => step.status === element.dataset.status) ?? first).index);
  const onkeydown = (event) => event.key === "Enter" && onclick();
  const isFlagged = node.some((step) => step.findings.length > 0);
  const element = svg(
    "g.node",
    { role: "link", tabindex: 0, "data-tone": concern.tone, "data-flagged": isFlagged, onclick, onkeydown },
    svg("title", `${place}: ${name}. ${concern.label}`),
    (node.length > 1 || isLoop) && svg("rect.stack", { x: 4, y: -4, width: WIDTH - 8, height: HEIGHT, rx: 8 }),
    svg("rect", { width: WIDTH, height: HEIGHT, rx: 8 }),
    svg("text.tool", { x: 10, y: 20 }, shortened(plain(name), 20)),
    svg("g.icon", { transform: "translate(10 27) scale(.85)" }, glyph(concern.icon)),
    svg("text.place", { x: 29, y: 38 }, shortened(plain(place), 17)),
    mark,
  );
  element.update = () => {
    const status = URGENCY.find((status) => node.some((step) => step.status === status));
    if (status === element.dataset.status) return;
    const look = status === "pending" ? isFlagged && { tone: "warn", icon: "warning" } : STATUSES[status];
    [element.dataset.status, mark.dataset.tone] = [status, look.tone];
    fill(mark, look && glyph(look.icon));
  };
  return element;
}
