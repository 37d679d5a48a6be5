// Groups steps into graph nodes. A loop becomes one node. In a long plan, consecutive steps share a node, except for
// steps with findings.

import { leaksOf } from "../run/model.js";

const MOST_NODES = 24;
const MOST_SINGLED_OUT = 12;
const STRETCHES = 3;

/** Returns the nodes and edges. Each node is a list of steps, and an edge's `kind` is `order`, `data` or `leak`. */
export function fold(steps) {
  const leaks = leaksOf(steps);
  const written = [...Map.groupBy(steps, (step) => step.in_loop ?? step.id).values()];
  const nodes = written.length <= MOST_NODES ? written : stretches(steps, leaks);
  const places = new Map(steps.map((step) => [step.at, step.index]));
  const nodeOf = nodes.flatMap((node, index) => node.map(() => index));
  const edges = new Map();
  const link = (source, target, kind) => {
    const [from, to] = [nodeOf[source], nodeOf[target]];
    // Kinds are linked from least to most informative, so a later edge replaces an earlier one.
    if (from !== to && from !== undefined) edges.set(`${from} ${to}`, { from, to, kind });
  };
  for (const { index, outline } of steps) outline.waits_for.forEach((source) => link(places.get(source), index, "order"));
  for (const { index, outline } of steps) outline.call.results.forEach((source) => link(places.get(source), index, "data"));
  for (const { from, to } of leaks) link(from, to, "leak");
  return { nodes, edges: withoutImplied([...edges.values()]) };
}

/** Removes each `order` edge that a longer path between the same nodes already implies. */
function withoutImplied(edges) {
  const kept = new Set(edges);
  for (const edge of edges.filter(({ kind }) => kind === "order")) {
    kept.delete(edge);
    const [onward, reached] = [Map.groupBy(kept, ({ from }) => from), new Set([edge.from])];
    for (const node of reached) onward.get(node)?.forEach(({ to }) => reached.add(to));
    if (!reached.has(edge.to)) kept.add(edge);
  }
  return [...kept];
}

function stretches(steps, leaks) {
  const flagged = [
    ...leaks.flatMap(({ from, to }) => [from, to]),
    ...steps.filter((step) => step.findings.length).map((step) => step.index),
  ];
  const alone = new Set([...new Set(flagged)].slice(0, MOST_SINGLED_OUT));
  const split = (isBreak) => {
    const nodes = [];
    for (const step of steps) {
      const { index } = step;
      if (index === 0 || alone.has(index) || alone.has(index - 1) || isBreak(index)) nodes.push([]);
      nodes.at(-1).push(step);
    }
    return nodes;
  };
  const byTool = split((index) => steps[index].tool !== steps[index - 1].tool);
  return byTool.length <= MOST_NODES ? byTool : split((index) => index % Math.ceil(steps.length / STRETCHES) === 0);
}
