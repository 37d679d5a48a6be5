// The audit trail: the run's journal, in words.

import { h, slot } from "../lib/dom.js";
import { shortened } from "../lib/text.js";
import { STATUSES } from "../lib/words.js";

const PAGE = 100;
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
  started: () => "The run started",
  checked: (record) => [call(record), ` ${RULINGS[record.ruling]}`],
  intent: (record) => [call(record), record.attempt > 1 ? ` was called, attempt ${record.attempt}` : " was called"],
  ended: (record) => [call(record), ` ${ENDS[record.then] ?? "will be tried again"}`, because(record.error)],
  changes_dropped: () => "Its checkpoints were dropped",
  skipped: (record) => [call(record), " was skipped"],
  resolved: (record) => [who(record.by.name), " resolved ", call(record), ` ${RESOLUTIONS[record.resolution]}`],
  cancelled: ({ by }) => [who(by), " cancelled the run"],
  rollback_asked: (record) => [
    who(record.by ?? "A failure"),
    " began a rollback",
    record.step_id && [" to ", call(record)],
    record.skip && `, skipping step ${record.skip.map((step) => step + 1).join(", ")}`,
  ],
  nothing_to_undo: ({ by }) => [who(by), " asked for a rollback, which had nothing to undo"],
  stopped: ({ status }) => ["The run stopped: ", who(STATUSES[status].label.toLowerCase())],
  pruned: () => "The results were pruned",
};

export function trail(records) {
  const list = slot("ol.trail");
  let shown = PAGE;
  const update = () => list.show([records.length, shown], draw);
  const onclick = () => update((shown *= 4));
  const draw = () => [
    records.length > shown &&
      h("li", h("button.link", { onclick }, `Show earlier records (${records.length - shown})`)),
    records.slice(-shown).map(line),
  ];
  return { element: h("section", h("h2.section", "Audit trail"), list), update };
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
