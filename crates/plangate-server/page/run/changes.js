// Shows a step's file changes, and its output from the rehearsal.

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { counted, sentence } from "../lib/words.js";
import { leaves } from "./model.js";
import { fieldTable } from "./values.js";

const KINDS = {
  added: { label: "Adds", tone: "good" },
  changed: { label: "Changes", tone: "flow" },
  deleted: { label: "Deletes", tone: "danger" },
};
const SIGNS = { "+": "good", "-": "danger", "@": "quiet" };
/** Beyond these limits, files and lines are rendered only on request, so that a large diff stays fast. */
const USUAL = { files: 100, openFiles: 30, lines: 400 };

export function changesOf(step) {
  const { changes, notes, output } = step.diff;
  // A file added by `fs.write` starts collapsed, because the step's parameters already show its content.
  const isOpen = ({ kind }, index) => index < USUAL.openFiles && kind !== "deleted" && !(kind === "added" && step.tool === "fs.write");
  return [
    rehearsal(step),
    output !== undefined && outputOf(step, output),
    changes.length > 0 && fileList(changes, isOpen),
    notes.map((note) => h("p.conditions", note.text)),
  ];
}

function rehearsal({ foreseen }) {
  if (foreseen?.why_left) return h("p.rehearsal.forecast", { "data-tone": "warn" }, icon("clock"), "Left for the run. ", sentence(foreseen.why_left));
  return foreseen?.turn !== undefined && h("p.rehearsal", { "data-tone": "good" }, icon("check"), "Rehearsed. The run uses this result, and does not call the tool again.");
}

function outputOf({ tool }, result) {
  const text = typeof result === "string" ? result : tool === "shell.run" && result.stdout + result.stderr;
  if (text !== false) return text.trim() && h("pre.output", { tabindex: 0 }, text.trimEnd());
  return !tool.startsWith("fs.") && fieldTable(leaves(result));
}

/** Returns a collapsed section for the file changes so far. Opening it fetches the diff from `path`. */
export function changesMade(path) {
  const body = h("div");
  const draw = ({ changes, notes }) =>
    fill(body, h("p.conditions", changes.length ? tally(changes) : "No file is changed."), fileList(changes, (_, index) => index < 3), notes.map((note) => h("p.conditions", note.text)));
  const ontoggle = ({ target }) => target.open && get(path).then(draw, (problem) => fill(body, h("p.refusal", sentence(problem.message))));
  return h("details.made", { ontoggle }, h("summary", "Changes to files"), body);
}

export function tally(changes) {
  const counts = [...Map.groupBy(changes, ({ kind }) => kind)];
  return counts.map(([kind, all]) => `${all.length.toLocaleString("en")} ${kind}`).join(" · ");
}

export function fileList(changes, isOpen, usual = USUAL.files) {
  const rows = (count) => changes.slice(0, count).map((change, index) => file(change, isOpen(change, index)));
  const list = h("div.files");
  const more = changes.length - usual;
  const all = h("button.link", { onclick: () => fill(list, rows(Infinity)) }, `Show ${counted(more, "more file")}`);
  return fill(list, rows(usual), more > 0 && all);
}

function file({ path, kind, remark, hunks }, open) {
  const { label, tone } = KINDS[kind];
  const heading = [h("span.kind", { "data-tone": tone }, label), h("code", path), remark && h("span.remark", remark)];
  if (!hunks) return h("div.file", h("p", heading));
  const body = h("pre.hunks", { tabindex: 0 });
  const lines = hunks.replace(/\n$/, "").split("\n");
  const draw = (count) => {
    const all = h("button.link", { onclick: () => draw(Infinity) }, `Show all ${counted(lines.length, "line")}`);
    const row = (line) => h("span", { "data-tone": SIGNS[line[0]] }, line);
    fill(body, lines.slice(0, count).map(row), lines.length > count && all);
  };
  if (open) draw(USUAL.lines);
  const ontoggle = () => body.hasChildNodes() || draw(USUAL.lines);
  return h("details.file", { open, ontoggle }, h("summary", heading), body);
}
