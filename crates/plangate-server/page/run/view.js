// One run's screen, put together and kept current.

import { graph } from "../graph/draw.js";
import { Problem, post } from "../lib/api.js";
import { askAbout } from "../lib/dialog.js";
import { fill, h, slot } from "../lib/dom.js";
import { empty } from "../lib/empty.js";
import { STATUSES, sentence, titleOf } from "../lib/words.js";
import { buttons, obstacle, summary } from "./actions.js";
import { doubts } from "./doubts.js";
import { follow } from "./follow.js";
import { heading, notices, standing, terms } from "./header.js";
import { impact } from "./impact.js";
import { stepsOf } from "./model.js";
import { rollbackScreen } from "./rollback.js";
import { stepList } from "./steps.js";
import { trail } from "./trail.js";

export function showRun(main, { id, me, signal, onChange }) {
  const records = [];
  let screen, shownTerms, shown;
  signal.addEventListener("abort", () => askAbout(null));

  const feed = follow(id, signal, {
    onReview(review) {
      shown = review;
      if (shownTerms !== termsOf(review)) askAbout(null);
      askAbout(subjectOf(review));
      if (shownTerms === termsOf(review)) screen.review(review);
      else {
        shownTerms = termsOf(review);
        screen = (review.sheet.rollback ? rollbackScreen : runScreen)(review, { me, records, decide });
        fill(main, screen.element);
        main.querySelector("h1").focus({ preventScroll: true });
      }
      onChange();
    },
    onProgress(batch, steps) {
      batch.forEach((record) => records.push(record));
      screen.progress(batch, steps);
    },
    onProblem(problem) {
      const title = problem.code === "not_found" ? "There is no such run" : "This run cannot be shown";
      fill(
        main,
        empty("warning", title, h("p", sentence(problem.message)), h("a.button", { href: "#/" }, "Back to the inbox")),
      );
    },
  });

  /** A refusal means that the screen is out of date, so the run is read again either way. */
  async function decide(action, body) {
    const { seq } = shown;
    const failure = await post(`/api/runs/${id}/${action}`, body).catch((problem) => problem);
    await feed.reload().catch(() => {});
    if (!failure) return;
    if (failure.code !== "unreachable") throw failure;
    // The request may have arrived although its answer did not.
    if (shown.decisions.some((record) => record.seq > seq && (record.by?.name ?? record.by) === me.name)) return;
    const error = "the server did not answer, so your decision may or may not be on record. This page shows it if it is";
    throw new Problem({ code: "unknown", error });
  }

  fill(main, h("p.loading", { role: "status" }, "Loading…"));
}

/** An approved run starts by itself, so that is no reason to close a question. */
function subjectOf({ sheet, run_id, status }) {
  const state = STATUSES[status === "approved" ? "running" : status].label;
  return `${titleOf(sheet.title)} · ${run_id.slice(0, 12)} · ${state}`;
}

/** While this stays the same, so does all that an approver reads. */
function termsOf(review) {
  return JSON.stringify([review.digest, review.report, review.sheet.rollback]);
}

function runScreen(review, { me, records, decide }) {
  const steps = stepsOf(review);
  const byId = new Map(steps.map((step) => [step.id, step]));
  const [list, log] = [stepList(steps), trail(records)];
  const picture = graph(steps, list.reveal);
  const [state, alerts] = [slot("div.standing", { role: "status" }), slot("div.notices")];
  const [words, choices] = [h("div.summary"), slot("div.buttons")];
  let isDue = false;

  function draw() {
    isDue = false;
    element.dataset.status = review.status;
    state.show([review.status, review.activity], () => standing(review));
    const errors = steps.map((step) => step.error).filter(Boolean).slice(0, 3);
    alerts.show([review.status, review.activity, review.doubts, review.stalled, review.standing, errors], () => [
      notices(review, steps, list),
      review.status !== "running" && doubts(review, steps, decide, obstacle(review, me, "resolve")),
    ]);
    fill(words, summary(review, steps, me));
    choices.show([review.status, review.standing, review.pruned], () => buttons(review, steps, me, decide));
    [list, picture, log].forEach((part) => part.update());
  }

  function takeReview(latest) {
    review = latest;
    steps.forEach((step, index) => Object.assign(step, { in_doubt: false }, review.steps[index]));
    draw();
  }

  function takeProgress(batch, changed) {
    for (const { kind, seq, call, result = null, error = null } of batch) {
      if (kind === "ended" && seq > review.seq && !call.undo) Object.assign(steps[call.step], { result, error });
    }
    changed.forEach((step) => Object.assign(byId.get(step.id), step));
    if (!isDue) setTimeout(draw, 80);
    isDue = true;
  }

  const body = [impact(review, steps, list), picture.element, list.element, log.element, terms(review)];
  const element = h(
    "div.run",
    h("article", h("header.run-head", state, heading(review)), alerts, body),
    h("footer.bar", h("div", words, choices)),
  );
  draw();
  return { element, review: takeReview, progress: takeProgress };
}
