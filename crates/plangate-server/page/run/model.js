// A review from the server, arranged by step.

/** What a plan can do that a reviewer must know of, the weightiest first. */
export const CONCERNS = [
  { key: "pay", label: "Pays", icon: "pay", tone: "pay", holds: (step) => step.effect.moves_money },
  { key: "send", label: "Sends", icon: "send", tone: "send", holds: (step) => step.effect.sends_data },
  {
    key: "delete",
    label: "Deletes",
    icon: "delete",
    tone: "danger",
    holds: (step) => step.effect.kind === "destructive",
  },
  { key: "change", label: "Changes", icon: "change", tone: "change", holds: isPlainWrite },
];
export const FINAL = { label: "No undo", icon: "final", tone: "danger", holds: (step) => !step.reversible };
export const CLAIMED = {
  label: "Plan's own undo",
  icon: "undo",
  tone: "warn",
  note: "Only the plan says that these can be undone.",
  holds: (step) => step.reversible && step.undo_source === "plan",
};

export const UNDO_PAYS = {
  label: "Undo pays",
  icon: "pay",
  tone: "pay",
  note: "Rolling these back moves money.",
  holds: (step) => Boolean(step.undo_effect?.moves_money),
};

export const PRESUMED = {
  label: "Unconfirmed",
  icon: "question",
  tone: "quiet",
  note: "Taken to only read, though the policy does not say so.",
  holds: ({ effect }) => effect.kind === "read" && !effect.declared,
};
const READS = { label: "Reads", icon: "read", tone: "quiet" };

export const isFinished = (status) => !["pending", "approved", "running", "needs_review"].includes(status);

export function stepsOf(review) {
  const marks = new Map(review.marks.map((mark) => [mark.path, mark]));
  const findings = Map.groupBy(review.report.warnings, (finding) => stepIndex(finding.path));
  const byStep = (part) => Map.groupBy(review.diff?.[part] ?? [], (item) => item.step);
  const [changes, notes, outputs] = ["changes", "notes", "outputs"].map(byStep);
  return review.sheet.steps.map((step, index) => ({
    ...step,
    ...review.steps[index],
    index,
    marks,
    written: review.plan.steps[index],
    outline: review.outline.steps[index],
    findings: findings.get(index) ?? [],
    diff: { changes: changes.get(step.id) ?? [], notes: notes.get(step.id) ?? [], output: outputs.get(step.id)?.[0].result },
  }));
}

/** What a step does: one concern or more, or else that it only reads. */
export function concernsOf(step) {
  const held = CONCERNS.filter((concern) => concern.holds(step));
  return held.length ? held : [READS];
}

/** The findings that are about data on its way from one step to another. */
export function leaksOf(steps) {
  const leak = (step, finding) => ({ from: stepIndex(finding.metadata.source_path), to: step.index, finding });
  const all = steps.flatMap((step) => step.findings.map((finding) => leak(step, finding)));
  return all.filter(({ from, to }) => steps[from] && from !== to);
}

export function stepIndex(pointer) {
  return Number(String(pointer).match(/^\/steps\/(\d+)/)?.[1] ?? NaN);
}

/** The scalars and the empty lists and objects in a value, each with its pointer and a name such as `to[0].name`. */
export function leaves(value, path = "", name = "") {
  const isBranch = typeof value === "object" && value !== null && !JSON.isRawJSON?.(value);
  const entries = isBranch ? Object.entries(value) : [];
  if (entries.length === 0) return [{ path, name, value }];
  return entries.flatMap(([key, inner]) => {
    const below = Array.isArray(value) ? `${name}[${key}]` : name ? `${name}.${key}` : key;
    return leaves(inner, `${path}/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`, below);
  });
}

/** The leaves of the parameters of a step's call or its undo, with their marks. */
export function fieldsOf(step, ofUndo = false) {
  const root = `/steps/${step.index}${ofUndo ? "/undo" : ""}/parameters`;
  const found = leaves((ofUndo ? step.undo : step).parameters, root);
  const given = found.filter(({ path, value }) => path !== root || JSON.stringify(value) !== "{}");
  return given.map((leaf) => ({ role: "plain", gaps: [], ...step.marks.get(leaf.path), ...leaf }));
}

function isPlainWrite({ effect }) {
  return effect.kind === "write" && !effect.moves_money && !effect.sends_data;
}
