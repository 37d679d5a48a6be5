// Rearranges the server's review into one object per step, and classifies what steps do.

/** The kinds of effect that a reviewer must know about, most serious first. */
export const CONCERNS = [
  { key: "pay", label: "Pays", icon: "pay", tone: "pay", holds: does((effect) => effect.moves_money) },
  { key: "send", label: "Sends", icon: "send", tone: "send", holds: does((effect) => effect.sends_data) },
  {
    key: "delete",
    label: "Deletes",
    icon: "delete",
    tone: "danger",
    holds: does((effect) => effect.kind === "destructive"),
  },
  { key: "change", label: "Changes", icon: "change", tone: "change", holds: does(isPlainWrite) },
];
export const FINAL = { label: "No undo", icon: "final", tone: "danger", holds: does((_, step) => !step.reversible) };
export const CLAIMED = {
  label: "Plan's own undo",
  icon: "undo",
  tone: "warn",
  note: "Only the plan says that these can be undone.",
  holds: does((_, step) => step.reversible && step.undo_source === "plan"),
};

export const UNDO_PAYS = {
  label: "Undo pays",
  icon: "pay",
  tone: "pay",
  note: "Rolling these back moves money.",
  holds: does((_, step) => Boolean(step.undo_effect?.moves_money)),
};

export const PRESUMED = {
  label: "Unconfirmed",
  icon: "question",
  tone: "quiet",
  note: "Taken to only read, though the policy does not say so.",
  holds: does((effect) => effect.kind === "read" && !effect.declared),
};
export const READS = { label: "Reads", icon: "read", tone: "quiet" };

export const isFinished = (status) => !["pending", "approved", "running", "needs_review"].includes(status);

/**
 * Returns the review's steps. Each has three positions: `index` in this list, `at` in the outline, and `source` in the
 * plan as written.
 */
export function stepsOf(review) {
  const marks = new Map(review.marks.map((mark) => [mark.path, mark]));
  const warnings = review.report.warnings.map((finding, place) => ({ ...finding, line: review.lines[place] }));
  const findings = Map.groupBy(warnings, ({ step_id, path }) => (step_id?.includes("[") ? step_id : sourceOf(path)));
  const byStep = (part) => Map.groupBy(review.diff?.[part] ?? [], (item) => item.step);
  const [changes, notes, outputs] = ["changes", "notes", "outputs"].map(byStep);
  return review.sheet.steps.map((step, index) => {
    const at = review.indexes[index];
    const outline = review.outline.steps[at];
    const source = outline.in_loop?.written ?? at;
    return Object.assign(step, review.steps[index], {
      index,
      at,
      source,
      outline,
      marks,
      written: review.plan.steps[source],
      findings: [...(findings.get(source) ?? []), ...(findings.get(step.id) ?? [])],
      diff: { changes: changes.get(step.id) ?? [], notes: notes.get(step.id) ?? [], output: outputs.get(step.id)?.[0].result },
    });
  });
}

/** Returns the concerns that apply to a step, or `READS` for a call that has none. */
export function concernsOf(step) {
  const held = CONCERNS.filter((concern) => concern.holds(step));
  return held.length || !isCall(step) || step.is_skipped ? held : [READS];
}

/** Returns the findings about data that flows from one step to another, as `{from, to, finding}`. */
export function leaksOf(steps) {
  const places = new Map(steps.map((step) => [step.at, step.index]));
  const leak = (step, finding) => ({ from: places.get(sourceOf(finding.metadata.source_path)), to: step.index, finding });
  const all = steps.flatMap((step) => step.findings.map((finding) => leak(step, finding)));
  return all.filter(({ from, to }) => steps[from] && from !== to);
}

function sourceOf(pointer) {
  return Number(String(pointer).match(/^\/steps\/(\d+)/)?.[1] ?? NaN);
}

/** Flattens a value into its scalars and empty containers, each with a JSON pointer and a name such as `to[0].name`. */
export function leaves(value, path = "", name = "") {
  const isBranch = typeof value === "object" && value !== null && !JSON.isRawJSON?.(value);
  const entries = isBranch ? Object.entries(value) : [];
  if (entries.length === 0) return [{ path, name, value }];
  return entries.flatMap(([key, inner]) => {
    const below = Array.isArray(value) ? `${name}[${key}]` : name ? `${name}.${key}` : key;
    return leaves(inner, `${path}/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`, below);
  });
}

/** Returns the flattened parameters of a step's call or undo, each with the server's mark (its role and gaps). */
export function fieldsOf(step, ofUndo = false, parameters = (ofUndo ? step.undo : step).parameters) {
  const root = `/steps/${step.source ?? step.index}${ofUndo ? "/undo" : ""}/parameters`;
  const found = leaves(parameters, root);
  const given = found.filter(({ path, value }) => path !== root || JSON.stringify(value) !== "{}");
  return given.map((leaf) => ({ role: "plain", gaps: [], ...step.marks.get(leaf.path), ...leaf }));
}

/** Whether the step itself makes a call. An unrolled loop does not, and neither does the head of a group. */
export function isCall({ for_each, tool }) {
  return !for_each || (for_each.items === null && tool !== "");
}

/** Turns a predicate on effects into one on steps. It is false for a step that makes no call or will be skipped. */
function does(test) {
  return (step) => isCall(step) && !step.is_skipped && test(step.effect, step);
}

function isPlainWrite(effect) {
  return effect.kind === "write" && !effect.moves_money && !effect.sends_data;
}
