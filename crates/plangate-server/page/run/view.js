// Assembles the screen for one run, and keeps it up to date.

import { graph } from "../graph/draw.js";
import { Problem, get, post } from "../lib/api.js";
import { askAbout } from "../lib/dialog.js";
import { fill, h, slot } from "../lib/dom.js";
import { failure } from "../lib/empty.js";
import { STATUSES, titleOf } from "../lib/words.js";
import { buttons, obstacle, summary } from "./actions.js";
import { changesMade } from "./changes.js";
import { doubts } from "./doubts.js";
import { follow, recordsBefore } from "./follow.js";
import { heading, notices, standing, terms } from "./header.js";
import { impact } from "./impact.js";
import { stepsOf } from "./model.js";
import { rollbackScreen } from "./rollback.js";
import { stepList } from "./steps.js";
import { trail } from "./trail.js";

export function showRun(main, { id, me, signal, onChange, onNext, onFound }) {
  const log = trail((before, count) => recordsBefore(id, before, count));
  let screen, shownTerms, shownShape, shown, hasWaited;
  signal.addEventListener("abort", () => askAbout(null));

  const feed = follow(id, signal, {
    onReview(review) {
      if (review.run_id !== id) return onFound(history.replaceState(null, "", `#/runs/${review.run_id}`));
      const [isNew, hasMore] = [shownTerms !== termsOf(review), shownShape !== shapeOf(review)];
      [shown, shownTerms, shownShape] = [review, termsOf(review), shapeOf(review)];
      hasWaited ||= isWaiting(review);
      if (isNew) askAbout(null);
      askAbout(subjectOf(review));
      if (isNew || hasMore) {
        screen = (review.sheet.rollback ? rollbackScreen : runScreen)(review, { me, log, decide, onNext: hasWaited && onNext });
        fill(main, screen.element);
      } else screen.review(review);
      if (isNew) main.querySelector("h1").focus({ preventScroll: true });
      onChange();
    },
    onProgress(batch, steps) {
      log.add(batch);
      screen.progress(batch, steps);
    },
    onProblem: (problem) => fill(main, failure("run", problem)),
  });

  /** Sends a decision, and reloads the run even if it is refused, since a refusal means that the screen is stale. */
  async function decide(action, body) {
    const { seq } = shown;
    const refusal = await post(`/api/runs/${id}/${action}`, body).then(() => null, (problem) => problem);
    await feed.reload().catch(() => {});
    if (!refusal) return;
    if (refusal.code !== "unreachable") throw refusal;
    // The request may have arrived even though the response was lost, so look for the decision in the run.
    if (shown.decisions.some((record) => record.seq > seq && (record.by?.name ?? record.by) === me.name)) return;
    const error = "the server did not answer, so your decision may or may not be on record. This page shows it if it is";
    throw new Problem({ code: "unknown", error });
  }

  fill(main, h("p.loading", { role: "status" }, "Loading…"));
}

/**
 * Returns the subject for dialogs, which close when it changes. `approved` counts as `running`, so that a run starting
 * automatically does not close them.
 */
function subjectOf({ sheet, run_id, status }) {
  const state = STATUSES[status === "approved" ? "running" : status].label;
  return `${titleOf(sheet.title)} · ${run_id.slice(0, 12)} · ${state}`;
}

/** Returns a key that changes whenever anything that an approver reviews changes. */
function termsOf(review) {
  return JSON.stringify([review.digest, review.report, review.sheet.rollback]);
}

/** Returns a key for what can change under the same terms: loop items, payment amounts and remaining budgets. */
function shapeOf({ outline, payments, budgets }) {
  return JSON.stringify([outline.steps.length, payments, budgets]);
}

function isWaiting({ status }) {
  return status === "pending" || status === "needs_review";
}

function runScreen(review, { me, log, decide, onNext }) {
  const steps = stepsOf(review);
  const byId = new Map(steps.map((step) => [step.id, step]));
  const path = `/api/runs/${review.run_id}`;
  const list = stepList(steps, (step) => get(`${path}/steps/${encodeURIComponent(step)}/result`));
  const made = steps.some(({ tool, effect }) => /^(fs\.|shell\.run$)/.test(tool) && effect.kind !== "read") && changesMade(`${path}/diff`);
  const next = onNext && h("button.button.next", { onclick: onNext }, "Next", h("kbd", { "aria-hidden": "true" }, "J"));
  const picture = graph(steps, list.reveal);
  const [state, alerts] = [slot("div.standing", { role: "status" }), slot("div.notices")];
  const [words, choices] = [h("div.summary"), slot("div.buttons")];
  let isDue = false;

  function draw() {
    isDue = false;
    element.dataset.status = review.status;
    if (made) made.hidden = review.pruned || steps.every((step) => step.attempts === 0);
    state.show([review.status, review.activity, review.decisions.length], () => standing(review));
    const errors = steps.map((step) => step.error).filter(Boolean).slice(0, 3);
    alerts.show([review.status, review.activity, review.doubts, review.stalled, review.standing, errors], () => [
      notices(review, steps, list),
      review.status !== "running" && doubts(review, steps, decide, obstacle(review, me, "resolve")),
    ]);
    fill(words, summary(review, steps, me));
    choices.show([review.status, review.standing, review.pruned, review.can_resume], () => [
      buttons(review, steps, me, decide),
      onNext && !isWaiting(review) && next,
    ]);
    [list, picture, log].forEach((part) => part.update());
  }

  function takeReview(latest) {
    review = latest;
    steps.forEach((step, index) => Object.assign(step, { in_doubt: false, result_omitted: false }, review.steps[index]));
    draw();
  }

  function takeProgress(batch, changed) {
    for (const { kind, seq, call, step_id, result = null, result_omitted, error = null } of batch) {
      if (kind === "ended" && seq > review.seq && !call.undo) Object.assign(byId.get(step_id) ?? {}, { result, result_omitted, error });
    }
    // Unknown ids are a loop's new items, which arrive with the next review.
    changed.forEach((step) => Object.assign(byId.get(step.id) ?? {}, step));
    if (!isDue) setTimeout(draw, 80);
    isDue = true;
  }

  const body = [impact(review, steps, list), made, picture.element, list.element, log.element, terms(review)];
  const element = h(
    "div.run",
    h("article", h("header.run-head", state, heading(review)), alerts, body),
    h("footer.bar", h("div", words, choices)),
  );
  draw();
  return { element, review: takeReview, progress: takeProgress };
}
