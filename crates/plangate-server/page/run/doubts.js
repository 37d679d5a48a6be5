// Notices for steps that a person must resolve: calls in doubt, and calls paused by a new warning.

import { parse } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { notice } from "./header.js";
import { fieldsOf } from "./model.js";
import { fieldTable, findingNote } from "./values.js";

const ANSWERS = {
  done: {
    button: "It happened",
    effect: "The run goes on, and the call is not made again.",
    confirm: "Count it as done",
  },
  retry: {
    button: "Try it again",
    effect: "If the first call did have its effect, that effect will happen twice.",
    confirm: "Call it again",
    tone: "danger",
  },
  accept: {
    button: "Accept and go on",
    effect: "The call is made in spite of the warning.",
    confirm: "Make the call",
  },
  failed: {
    button: "Count it as failed",
    effect: "The steps that need this one do not run.",
    confirm: "Count it as failed",
  },
};

/** Returns a notice for each step in review. `obstacle`, if set, says why this user cannot resolve steps. */
export function doubts(review, steps, decide, obstacle) {
  return review.doubts.map((doubt) => {
    const step = steps.find(({ id }) => id === doubt.step_id);
    const call = [doubt.undo ? "the undo of step " : "step ", step.index + 1, ", ", h("code", step.tool)];
    const answers = doubt.left ? ["done", "retry", "failed"] : ["accept", "failed"];
    const key = { name: "idempotency key", value: doubt.idempotency_key };
    const button = (answer) =>
      h("button.button", { onclick: () => confirm(answer, doubt, decide) }, ANSWERS[answer].button);
    return notice(
      "warn",
      "question",
      doubt.left ? ["Did ", call, ", have its effect?"] : ["A new warning paused ", call],
      doubt.left
        ? [
            h("p", "The call was sent, and no clear answer came back. Look at the system that it acts on."),
            h("pre", step.error),
            doubt.result_fields.length > 0 && h("p", "If it happened, its result needs ", h("code", doubt.result_fields.join(", "))),
          ]
        : [h("p", "Its real values show something that the approval did not cover."), doubt.warnings.map(findingNote)],
      fieldTable([...fieldsOf(step, doubt.undo && Boolean(step.undo), doubt.parameters ?? {}), ...(doubt.left ? [key] : [])]),
      obstacle ? h("p", obstacle) : h("div.buttons", answers.map(button)),
    );
  });
}

function confirm(resolution, doubt, decide) {
  const { button, effect, ...look } = ANSWERS[resolution];
  const takesResult = resolution === "done" && !doubt.undo;
  const field = h(
    "label.field",
    "Its result as JSON, if later steps use it",
    h("textarea.code", { name: "result", rows: 3 }),
    doubt.result_fields.length > 0 && h("span.hint", "It needs these fields:", h("code", doubt.result_fields.join(", "))),
  );
  const act = ({ result }) => decide("resolve", { step: doubt.step_id, resolution, result: resultOf(result) });
  ask({ ...look, title: button, body: [h("p", effect), takesResult && field], act });
}

function resultOf(text) {
  try {
    return text?.trim() ? parse(text) : undefined;
  } catch {
    throw new Error("the result is not JSON: put text in double quotes");
  }
}
