// The card for one step: its call as it will be made, and its outcome.

import { fill, h, slot } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { counted, sentence, statusPill } from "../lib/words.js";
import { changesOf } from "./changes.js";
import { CLAIMED, FINAL, concernsOf, fieldsOf, isCall, leaves } from "./model.js";
import { fieldTable, findingNote } from "./values.js";

/** Returns the card. Its `update()` shows the step's latest status, and `resultOf` fetches a large result. */
export function stepCard(step, resultOf) {
  const [state, outcome] = [slot("span.step-state"), slot("div.outcome")];
  const [fields, undoFields] = [isCall(step) ? fieldsOf(step) : [], step.undo && isCall(step) ? fieldsOf(step, true) : []];
  const paths = new Set([...fields, ...undoFields].map((field) => field.path));
  const card = h(
    "li.step",
    { tabindex: -1, "data-index": step.index, "data-in-loop": Boolean(step.in_loop), "data-skipped": step.is_skipped },
    h("span.number", step.index + 1),
    h("header", h("h3", isCall(step) ? step.tool : "for each"), h("span.step-id", step.id), h("span.tags", tags(step), state)),
    step.description && h("p.description", step.description),
    control(step),
    fieldTable(fields, step.findings),
    step.findings.filter((finding) => !paths.has(finding.path)).map(findingNote),
    step.diff && changesOf(step),
    isCall(step) && [undo(step, undoFields), conditions(step)],
    outcome,
  );
  card.update = () => {
    card.dataset.status = step.status;
    state.show(step.status, () => step.status !== "pending" && statusPill(step.status));
    outcome.show([step.attempts, step.error, step.result === null, step.result_omitted], () => result(step, resultOf));
  };
  card.update();
  return card;
}

/** Describes the step's loop and condition, and whether it will be skipped. */
function control({ for_each: loop, when, is_skipped }) {
  const line = (name, ...words) => h("p.control", icon(name), h("span", words));
  const list = typeof loop?.list === "string" && [" of ", h("code", loop.list)];
  const count = loop && (loop.items === null ? `Up to ${counted(loop.max_items, "item")}` : counted(loop.items, "item"));
  return [
    loop && line("loop", h("strong", count), list, loop.parallel > 1 && `, ${loop.parallel} at a time`),
    when && line("question", "Only if ", h("code", when)),
    is_skipped && h("div.forecast", line("stop", h("strong", "Will be skipped"))),
  ];
}

function tags(step) {
  const all = [...concernsOf(step), ...(FINAL.holds(step) ? [FINAL] : [])];
  const guess = step.effect.declared ? null : "Judged from the call: the policy does not say";
  const tag = (kind) =>
    h("span.tag", { "data-tone": kind.tone, title: kind === FINAL ? null : guess }, icon(kind.icon), kind.label);
  return all.map(tag);
}

/** Shows the step's undo call. The approval covers that call too, so it is never collapsed. */
function undo(step, fields) {
  if (!step.undo) return null;
  const remarks = [
    step.undo_effect?.moves_money && h("strong.stakes", ", which moves money"),
    step.undo_effect?.kind === "destructive" && h("strong.stakes", ", which deletes"),
    step.undo_effect?.kind === "read" && !step.reversible && ", which only reads and so undoes nothing",
    CLAIMED.holds(step) && ". The plan claims that this undoes the step.",
  ];
  const heading = h("p", icon("undo"), "A rollback calls ", h("code", step.undo.tool), remarks);
  return h("div.undo", heading, fieldTable(fields, step.findings));
}

function conditions({ effect, retries, reversible, undo, beyond, written, isUndo }) {
  const isRead = effect.kind === "read";
  const notes = [
    effect.returns_untrusted && "Returns text that outsiders wrote",
    effect.returns_credentials && "Returns credentials",
    isRead && !effect.declared && "Taken to only read",
    !isRead && reversible && !undo && !isUndo && "A rollback restores the files",
    beyond && `A rollback puts back the workspace, but ${beyond.replaceAll("`", "")}`,
    !isRead && retries > 0 && `May be retried ${counted(retries, "time")}`,
    written.on_fail === "continue" && "The run goes on if it fails",
  ].filter(Boolean);
  return notes.length > 0 && h("p.conditions", notes.join(" · "));
}

function result({ id, attempts, error, result, result_omitted }, resultOf) {
  const body = h("div");
  const load = async () => fieldTable(leaves(result_omitted ? await resultOf(id) : result));
  const ontoggle = async ({ target }) =>
    target.open && fill(body, await load().catch((problem) => h("p.refusal", sentence(problem.message))));
  return [
    error && h("pre.error", error),
    attempts > 1 && h("p.conditions", counted(attempts, "attempt")),
    (result !== null || result_omitted) && h("details", { ontoggle }, h("summary", "Result"), body),
  ];
}
