// The screen for a rollback that needs approval. It shows only the undo calls, because nothing else would run.

import { fill, h, slot } from "../lib/dom.js";
import { counted, sentence } from "../lib/words.js";
import { buttons, obstacle } from "./actions.js";
import { doubts } from "./doubts.js";
import { heading, notice, standing, terms } from "./header.js";
import { stepCard } from "./step.js";

export function rollbackScreen(review, { me, log, decide }) {
  const findings = Map.groupBy(review.sheet.warnings, (finding) => finding.step_id);
  const unstarted = { status: "pending", attempts: 0, result: null, error: null };
  const steps = review.sheet.steps.map((step, index) => ({
    ...step,
    ...unstarted,
    index,
    isUndo: true,
    reversible: true,
    marks: new Map(),
    written: {},
    findings: findings.get(step.id) ?? [],
  }));
  const [state, alerts, choices] = [slot("div.standing", { role: "status" }), slot("div.notices"), slot("div.buttons")];
  const words = h("div.summary");

  function draw(latest = review) {
    review = latest;
    element.dataset.status = review.status;
    state.show(review.status, () => standing(review));
    alerts.show([review.reason, review.doubts], () => [
      review.reason && notice("warn", "undo", "This rollback needs approval", h("p", sentence(review.reason))),
      doubts(review, steps, decide, obstacle(review, me, "resolve")),
    ]);
    fill(words, h("p", obstacle(review, me, "approve") || `Undoes ${counted(steps.length, "step")} now.`));
    choices.show(review.status, () => buttons(review, steps, me, decide));
    log.update();
  }

  const calls = h("section.steps", h("h2.section", "Undo calls, in order"), h("ol.card.step-list", steps.map((step) => stepCard(step))));
  const element = h(
    "div.run",
    h("article", h("header.run-head", state, heading(review)), alerts, calls, log.element, terms(review)),
    h("footer.bar", h("div", words, choices)),
  );
  draw();
  return { element, review: draw, progress: () => draw() };
}
