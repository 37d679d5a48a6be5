// Keeps a run up to date from its stream of events.

import { events, get, pause } from "../lib/api.js";
import { USUAL } from "./trail.js";

/** Record kinds that the page can apply directly. Any other kind makes it fetch the review again. */
const ROUTINE = new Set(["checked", "intent", "ended", "skipped"]);

/** Lock names that limit open streams across tabs, because all tabs share the browser's six connections to a server. */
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

  /** Reads the event stream. If `stays` is false, closes the stream as soon as it has caught up. */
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

  // The stream ends when the run does, but keep reconnecting: someone may still resume the run or roll it back.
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

/** Fetches up to `count` of a run's records that come just before sequence number `before`. */
export async function recordsBefore(id, before, count) {
  const records = [];
  if (count <= 0) return records;
  for await (const { data } of events(`/api/runs/${id}/events?after=${Math.max(before - count - 1, 0)}`)) {
    if (data.seq >= before) break;
    records.push(data);
  }
  return records;
}

/**
 * Calls `listen(true)` while holding a stream lock, or `listen(false)` if none is free. Browsers offer locks only in a
 * secure context (HTTPS or localhost).
 */
async function withStream(listen, [name, ...others] = navigator.locks ? STREAMS : []) {
  if (!name) return listen(false);
  await navigator.locks.request(name, { ifAvailable: true }, (lock) => (lock ? listen(true) : withStream(listen, others)));
}
