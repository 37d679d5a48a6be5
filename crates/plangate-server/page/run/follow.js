// Keeps a run up to date from its stream of events.

import { events, get, pause } from "../lib/api.js";
import { USUAL } from "./trail.js";

/** Steps' records say all that changes. After any other, the review is read again. */
const ROUTINE = new Set(["checked", "intent", "ended", "skipped"]);

/** A browser opens six connections to a server for all its tabs, so only these few may keep a stream open. */
const STREAMS = ["plangate-stream-1", "plangate-stream-2"];

/** Calls `onReview` with each fresh review, and `onProgress` with the records and steps of each batch. */
export function follow(id, signal, { onReview, onProgress, onProblem }) {
  const path = `/api/runs/${id}`;
  let [seq, after, stalled, activity, wake] = [0, null, null, null, () => {}];

  async function load() {
    const review = await get(`${path}/review`, signal);
    if (review.seq < seq || signal.aborted) return;
    ({ seq, stalled, activity } = review);
    after ??= Math.max(seq - USUAL, 0);
    onReview(review);
  }

  /** Unless it `stays`, it takes only what is new. */
  async function listen(stays) {
    let [batch, steps] = [[], []];
    const batches = events(`${path}/events?after=${after}`, signal);
    for await (const { name, data } of batches) {
      if (name === "record") {
        batch.push(data);
        continue;
      }
      steps.push(...data.steps);
      if (data.more) continue;
      const isNews = data.seq > seq;
      const isRoutine = batch.every((record) => record.seq <= seq || ROUTINE.has(record.kind));
      onProgress(batch, isNews ? steps : []);
      [batch, steps, after, seq] = [[], [], data.seq, Math.max(seq, data.seq)];
      if (!stays) await batches.return();
      if (!isRoutine || data.stalled !== stalled || data.activity !== activity) await load();
    }
  }

  // The stream ends when the run does, but someone else may still resume it or roll it back.
  async function keepListening() {
    for (let isFresh = false; !signal.aborted;) {
      try {
        if (!isFresh) await load();
        await withStream(listen);
        isFresh = true;
      } catch (problem) {
        isFresh = false;
        if (!signal.aborted && seq === 0) onProblem(problem);
        if (problem.code === "not_found") return;
      }
      await Promise.race([pause(document.hidden ? 5000 : 1000), new Promise((resolve) => (wake = resolve))]);
    }
  }

  keepListening();
  return { reload: () => load().finally(() => wake()) };
}

/** At most `count` records of a run, up to the one numbered `before`. */
export async function recordsBefore(id, before, count) {
  const records = [];
  if (count <= 0) return records;
  for await (const { data } of events(`/api/runs/${id}/events?after=${Math.max(before - count - 1, 0)}`)) {
    if (data.seq >= before) break;
    records.push(data);
  }
  return records;
}

/** Tells `listen` whether it has one of the streams. Browsers have no locks on a page that is served without TLS. */
async function withStream(listen, [name, ...others] = navigator.locks ? STREAMS : []) {
  if (!name) return listen(false);
  await navigator.locks.request(name, { ifAvailable: true }, (lock) => (lock ? listen(true) : withStream(listen, others)));
}
