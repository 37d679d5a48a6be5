// One run's screen, put together and kept current.

import { graph } from "../graph/draw.js";
import { post } from "../lib/api.js";
import { fill, h, slot } from "../lib/dom.js";
import { empty } from "../lib/empty.js";
import { sentence } from "../lib/words.js";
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
  let screen, shownTerms;

  const feed = follow(id, signal, {
    onReview(review) {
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
    await post(`/api/runs/${id}/${action}`, body).finally(() => feed.reload().catch(() => {}));
  }

  fill(main, h("p.loading", { role: "status" }, "Loading…"));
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
    state.show(review.status, () => standing(review));
    alerts.show([review.status, review.doubts, review.stalled, review.standing], () => [
      notices(review, steps, list),
      review.status !== "running" && doubts(review, steps, decide, obstacle(review, me, "resolve")),
    ]);
    fill(words, summary(review, steps, me));
    choices.show([review.status, review.standing], () => buttons(review, steps, me, decide));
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
