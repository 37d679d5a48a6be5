// Places nodes in layers, and routes edges around them.
//
// Coordinates are along and across the flow, so the same code lays out both a row and a column.

const MARGIN = 2;
const TRACK = 9;
const TRACKS = 4;
const CORNER = 7;

/** Returns each node's corner and each edge's path, in x and y. `size` and `gap` are `[along, across]`. */
export function layOut(count, edges, { size, gap, isColumn }) {
  const layer = layers(count, edges);
  const row = rows(layer, edges);
  const isShort = (edge) => layer[edge.to] === layer[edge.from] + 1;
  const detours = edges.filter((edge) => !isShort(edge));
  const [before, after] = [false, true].map((isLeak) => detours.filter((edge) => (edge.kind === "leak") === isLeak));
  const room = (side) => MARGIN + (side.length ? 8 + TRACK * Math.min(side.length, TRACKS) : 0);
  const corner = (node) => [MARGIN + layer[node] * (size[0] + gap[0]), room(before) + row[node] * (size[1] + gap[1])];
  const far = [0, 1].map((axis) => Math.max(...layer.map((_, node) => corner(node)[axis] + size[axis])));
  const xy = ([along, across]) => (isColumn ? [across, along] : [along, across]);

  function points(edge) {
    const side = isShort(edge) ? 0 : edge.kind === "leak" ? 1 : -1;
    const port = size[1] * (0.5 + side * 0.27);
    const start = [corner(edge.from)[0] + size[0], corner(edge.from)[1] + port];
    const end = [corner(edge.to)[0] - 2, corner(edge.to)[1] + port];
    const [out, back] = [start[0] + gap[0] * (side ? 0.25 : 0.5), end[0] - gap[0] * 0.33];
    if (!side) return [start, [out, start[1]], [out, end[1]], end];
    const offset = 14 + TRACK * ((side > 0 ? after : before).indexOf(edge) % TRACKS);
    const track = side > 0 ? far[1] + offset : room(before) - offset;
    return [start, [out, start[1]], [out, track], [back, track], [back, end[1]], end];
  }

  return {
    corners: layer.map((_, node) => xy(corner(node))),
    paths: edges.map((edge) => rounded(points(edge).map(xy))),
    extent: xy([far[0] + MARGIN, far[1] + room(after)]),
  };
}

/** Assigns each node a layer after all its dependencies. Folding can create a cycle, which is broken where found. */
function layers(count, edges) {
  const sources = Map.groupBy(edges, (edge) => edge.to);
  const layer = [];
  const place = (node) => {
    if (layer[node] === undefined) {
      layer[node] = -1;
      layer[node] = Math.max(-1, ...(sources.get(node) ?? []).map((edge) => place(edge.from))) + 1;
    }
    return layer[node];
  };
  return Array.from({ length: count }, (_, node) => place(node));
}

/** Assigns each node a row. Within a layer, nodes follow the order of their sources, and the layer is centred. */
function rows(layer, edges) {
  const groups = Map.groupBy(layer.keys(), (node) => layer[node]);
  const widest = Math.max(...[...groups.values()].map((nodes) => nodes.length));
  const row = [];
  for (const [, nodes] of [...groups].sort(([a], [b]) => a - b)) {
    const pull = (node) => {
      const above = edges.filter((edge) => edge.to === node).map((edge) => row[edge.from] ?? 0);
      // Leak edges are routed along the far side, so nudge their endpoints toward it.
      const leaks = edges.some((edge) => edge.kind === "leak" && [edge.from, edge.to].includes(node));
      return above.reduce((sum, place) => sum + place, 0) / (above.length || 1) + (leaks ? 0.25 : 0);
    };
    nodes.sort((a, b) => pull(a) - pull(b));
    nodes.forEach((node, place) => (row[node] = place + (widest - nodes.length) / 2));
  }
  return row;
}

function rounded(points) {
  const toward = (from, to) => {
    const length = Math.hypot(to[0] - from[0], to[1] - from[1]);
    const share = length && Math.min(CORNER, length / 2) / length;
    return from.map((start, axis) => start + (to[axis] - start) * share);
  };
  const turns = points
    .slice(1, -1)
    .map((at, index) => `L${toward(at, points[index])}Q${at} ${toward(at, points[index + 2])}`);
  return `M${points[0]}${turns.join("")}L${points.at(-1)}`;
}
