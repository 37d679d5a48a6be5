// Keeps a run up to date from its stream of events.

import { events, get, pause } from "../lib/api.js";

/** Steps' records say all that changes. After any other, the review is read again. */
const ROUTINE = new Set(["checked", "intent", "ended", "skipped"]);

/** Calls `onReview` with each fresh review, and `onProgress` with the records and steps of each batch. */
export function follow(id, signal, { onReview, onProgress, onProblem }) {
  const path = `/api/runs/${id}`;
  let [seq, after, stalled, wake] = [0, 0, null, () => {}];

  async function load() {
    const review = await get(`${path}/review`, signal);
    if (review.seq < seq || signal.aborted) return;
    ({ seq, stalled } = review);
    onReview(review);
  }

  async function listen() {
    let batch = [];
    for await (const { name, data } of events(`${path}/events?after=${after}`, signal)) {
      if (name === "record") {
        batch.push(data);
        continue;
      }
      const isNews = data.seq > seq;
      const isRoutine = batch.every((record) => record.seq <= seq || ROUTINE.has(record.kind));
      onProgress(batch, isNews ? data.steps : []);
      [batch, after, seq] = [[], data.seq, Math.max(seq, data.seq)];
      if (!isRoutine || data.stalled !== stalled) await load();
    }
  }

  // The stream ends when the run does, but someone else may still resume it or roll it back.
  async function keepListening() {
    for (let isFresh = false; !signal.aborted;) {
      try {
        if (!isFresh) await load();
        await listen();
        isFresh = true;
      } catch (problem) {
        isFresh = false;
        if (!signal.aborted && seq === 0) onProblem(problem);
        if (problem.code === "not_found") return;
      }
      await Promise.race([pause(3000), new Promise((resolve) => (wake = resolve))]);
    }
  }

  keepListening();
  return { reload: () => load().finally(() => wake()) };
}
