// The audit trail: the run's journal, in words.

import { h, slot } from "../lib/dom.js";
import { shortened } from "../lib/text.js";
import { STATUSES, counted } from "../lib/words.js";

export const USUAL = 100;
const ENDS = { done: "completed", fail: "failed", review: "has an unknown outcome" };
const RULINGS = {
  pass: "passed its second check",
  pause: "was paused by a new warning",
  refuse: "was refused by its second check",
};
const RESOLUTIONS = {
  done: "as done",
  retry: "to be tried again",
  failed: "as failed",
  accept: "by accepting its warning",
};

const who = (name) => h("strong", name);
const call = ({ call, step_id }) => [call?.undo && "the undo of ", h("code", step_id)];
const because = (text) => text && h("span.because", shortened(text, 300));

const WORDING = {
  submitted: ({ by }) => (by ? [who(by), " submitted the plan"] : "The plan was submitted"),
  seeded: (record) => [call(record), " was completed by an earlier run"],
  approved: ({ by, digest }) => [
    who(by?.name ?? "The policy"),
    by?.signature ? " signed digest " : " approved digest ",
    h("code", digest.slice(0, 12)),
  ],
  rejected: ({ by, reason }) => [who(by), " rejected it", because(reason)],
  reopened: ({ reason }) => ["The approvals became void", because(reason)],
  started: ({ by }) => (by ? [who(by), " started the run"] : "The run started"),
  checked: (record) => [call(record), ` ${RULINGS[record.ruling]}`],
  intent: (record) => [call(record), record.attempt > 1 ? ` was called, attempt ${record.attempt}` : " was called"],
  ended: (record) => [call(record), ` ${ENDS[record.then] ?? "will be tried again"}`, because(record.error)],
  changes_dropped: () => "Its checkpoints were dropped",
  skipped: (record) => [call(record), record.ruled_out ? " was skipped by a condition" : " was skipped"],
  unrolled: (record) => [call(record), ` began its loop over ${counted(record.items, "item")}`],
  resolved: (record) => [who(record.by.name), " resolved ", call(record), ` ${RESOLUTIONS[record.resolution]}`],
  cancelled: ({ by }) => [who(by), " cancelled the run"],
  rollback_asked: (record) => [
    who(record.by ?? "A failure"),
    " began a rollback",
    record.step_id && [" to ", call(record)],
    record.skip && `, skipping ${counted(record.skip.length, "step")}`,
  ],
  nothing_to_undo: ({ by }) => [who(by), " asked for a rollback, which had nothing to undo"],
  stopped: ({ status }) => ["The run stopped: ", who(STATUSES[status].label.toLowerCase())],
  pruned: () => "The results were pruned",
};

/** Builds the audit trail. `loadEarlier(seq, count)` fetches up to `count` records before number `seq`. */
export function trail(loadEarlier) {
  const list = slot("ol.trail");
  let [records, shown] = [[], USUAL];
  const update = () => list.show([records.at(-1)?.seq, records.length, shown], draw);
  const onclick = async () => {
    shown *= 4;
    const earlier = await loadEarlier(records[0].seq, shown - records.length).catch(() => []);
    records = [...earlier.filter((record) => record.seq < records[0].seq), ...records];
    update();
  };
  const draw = () => {
    const latest = records.slice(-shown);
    const hidden = (latest[0]?.seq ?? 1) - 1;
    return [hidden > 0 && h("li", h("button.link", { onclick }, `Show earlier records (${hidden})`)), latest.map(line)];
  };
  const add = (batch) => (records = records.concat(batch).slice(-shown));
  return { element: h("section", h("h2.section", "Audit trail"), list), update, add };
}

function line(record) {
  const at = new Date(record.at);
  const day = at.toDateString() === new Date().toDateString() ? "" : `${at.toLocaleDateString()} `;
  const time = day + at.toTimeString().slice(0, 8);
  const words = WORDING[record.kind]?.(record) ?? record.kind;
  return h(
    "li",
    { "data-routine": "call" in record && !record.by },
    h("time", { title: record.at }, time),
    h("p", words),
  );
}
