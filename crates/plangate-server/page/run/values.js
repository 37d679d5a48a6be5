// Parameters and results, with each finding beside its value.

import { fill, h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { shortened } from "../lib/text.js";
import { counted, sentence } from "../lib/words.js";

const USUAL = { characters: 500, lines: 8, fields: 12 };
/** Larger limits for shell, SQL and flagged values, where a harmless start could hide something dangerous. */
const CODE = { characters: 5000, lines: 100 };

export function fieldTable(fields, findings = []) {
  const byPath = Map.groupBy(findings, (finding) => finding.path);
  const row = (field) => {
    const found = byPath.get(field.path) ?? [];
    const cell = h("dd", isScript(field) ? script(field, found) : foldedValue(field, found.length > 0), found.map(findingNote));
    return h("div.field-row", h("dt", field.name || "value"), cell);
  };
  const stays = (field, index) => index < USUAL.fields || byPath.has(field.path);
  const table = h("dl.fields", fields.filter(stays).map(row));
  const hidden = fields.length - table.childElementCount;
  const onclick = ({ currentTarget }) => {
    fill(table, fields.map(row));
    currentTarget.remove();
  };
  return fields.length > 0 && [table, hidden > 0 && h("button.link", { onclick }, `Show ${hidden} more`)];
}

export function findingNote({ message, detail, rule, severity, line }) {
  return h(
    "div.finding",
    { "data-tone": "warn" },
    icon("warning"),
    h("p", h("strong", line && `Line ${line}: `, sentence(message)), " ", detail && sentence(detail), h("span.rule", `${rule} · ${severity}`)),
  );
}

/** Renders a value, truncated to `length` characters. */
export function valueOf({ value, role, gaps = [] }, length = Infinity) {
  const isText = typeof value === "string" && value !== "";
  const text = isText ? value : JSON.stringify(value);
  return h("span.value", { "data-role": role, "data-literal": !isText }, pieces(text, gaps, length));
}

function isScript({ role, value }) {
  return ["shell", "sql"].includes(role) && typeof value === "string" && value.trimEnd().includes("\n");
}

/** Renders a multi-line script in full, because its last line can do as much harm as its first. */
function script(field, findings) {
  const flagged = new Set(findings.map((finding) => finding.line));
  const line = (value, index) => {
    const gaps = field.gaps.filter((gap) => value.includes(gap.text));
    return h("li", { "data-flagged": flagged.has(index + 1) }, value && valueOf({ ...field, value, gaps }));
  };
  return h("ol.script", field.value.trimEnd().split("\n").map(line));
}

function foldedValue(field, isFlagged) {
  const { characters, lines } = isFlagged || ["shell", "sql"].includes(field.role) ? CODE : USUAL;
  const text = typeof field.value === "string" ? field.value : "";
  const length = text.slice(0, characters).split("\n", lines).join("\n").length;
  const holder = h("div", { "data-flagged": isFlagged });
  if (text.trimEnd().length <= length) return fill(holder, valueOf(field));
  const onclick = () => fill(holder, valueOf(field));
  const all = h("button.link", { onclick }, `Show all ${counted(text.length, "character")}`);
  return fill(holder, valueOf(field, length + 1), " ", all);
}

function pieces(text, gaps, length) {
  const shown = [];
  let done = 0;
  for (const gap of gaps) {
    const start = text.indexOf(gap.text, done);
    if (start < 0) continue;
    if (start >= length) break;
    shown.push(text.slice(done, start), gapChip(gap));
    done = start + gap.text.length;
  }
  return [shown, shortened(text.slice(done), Math.max(length - done, 2))];
}

function gapChip({ text, root, keys }) {
  if (root === "secrets")
    return h("span.gap", { title: `${text}: filled in at the call, never shown` }, icon("key"), keys[0]);
  const below = (keys[0] === "result" ? keys.slice(1) : keys).join(".") || (root !== "item" && "result");
  const label = root ? [root, below].filter(Boolean).join(" → ") : text.slice(2, -2).trim();
  return h("span.gap", { title: `${text}: known only at run time` }, icon("clock"), label);
}
