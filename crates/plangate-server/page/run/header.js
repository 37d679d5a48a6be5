// The header of a run: who submitted it, its status, and notices that explain the status.

import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { ago, counted, prose, sentence, statusPill, titleOf } from "../lib/words.js";
import { isCall, isFinished } from "./model.js";

export const STANDING = {
  no_undo: "No undo",
  beyond_workspace: "Undone only in the workspace",
  in_doubt: "May have had its effect",
  skipped: "Skipped",
  undo_failed: "Its undo failed",
  not_reached: "Not undone yet",
};

export function heading(review) {
  const submitted = new Date(review.created_at).toLocaleString();
  return [
    h("h1", { tabindex: -1 }, review.sheet.rollback && "Rollback of: ", titleOf(review.sheet.title ?? (review.session && review.sheet.steps[0]?.tool))),
    h(
      "p.byline",
      review.submitter ? h("span", "From ", h("strong", review.submitter)) : h("span", "From the command line"),
      review.session && h("span", "in ", h("a.link", { href: `#/sessions/${encodeURIComponent(review.session)}` }, review.session)),
      h("time", { title: submitted }, ago(review.created_at)),
      h("span", counted(review.sheet.rollback ? review.steps.length : review.sheet.steps.filter(isCall).length, "step")),
      h("code", { title: review.run_id }, review.run_id.slice(0, 12)),
    ),
  ];
}

export function standing(review) {
  return [h("a.back", { href: "#/" }, icon("back"), "Inbox"), h("span.verdict-by", statusPill(review.activity ?? review.status), approvers(review))];
}

/** Names the people who gave the approval that is currently valid. */
function approvers({ decisions }) {
  const since = decisions.slice(decisions.findLastIndex(({ kind }) => kind === "reopened") + 1);
  const names = new Set(since.filter(({ kind }) => kind === "approved").map(({ by }) => by?.name ?? "the policy"));
  return names.size > 0 && h("span", "Approved by ", h("strong", [...names].join(", ")));
}

/** Returns the notices shown above everything else, such as failures or the reason for a rejection. */
export function notices(review, steps, list) {
  const { status, reason, stalled, earlier_run: earlier, standing: left = [] } = review;
  const failed = isFinished(status) && status !== "cancelled" ? steps.filter((step) => step.error !== null && step.status !== "rolled_back") : [];
  const rejecter = review.decisions.findLast((record) => record.kind === "rejected")?.by;
  const failure = (step) => {
    const link = h("button.link", { onclick: () => list.reveal(step.index) }, `Step ${step.index + 1}`);
    const what = step.status === "completed" ? ", completed, and was not wholly undone" : ", failed";
    return notice("danger", "cross", [link, ", ", h("code", step.tool), what], h("pre", step.error));
  };
  const reasons = [...Map.groupBy(left, (step) => step.reason)].map(([why, held]) =>
    h("p", `${STANDING[why]}: `, h("code", held.map((step) => step.id).join(", "))),
  );
  return [
    status === "rejected" && notice("quiet", "cross", `Rejected by ${rejecter}`, h("p.quote", reason)),
    status === "pending" &&
      reason &&
      notice("warn", "warning", "This plan needs a new approval", h("p", sentence(reason))),
    status === "pending" &&
      earlier &&
      notice("warn", "warning", `The same plan ran ${ago(earlier.updated_at)}`, h("p", "Make sure that this is not a second copy. ", h("a.link", { href: `#/runs/${earlier.run_id}` }, "See that run"))),
    review.activity === "interrupted" &&
      notice("warn", "question", "The process that drove this run has ended", h("p", review.can_resume ? "Resuming it repeats no call that has completed." : prose(`\`plangate status ${review.run_id.slice(0, 12)}\` says how to go on.`))),
    stalled && notice("warn", "warning", "The server cannot go on with this run", h("p", sentence(stalled))),
    review.diff_error && notice("danger", "warning", "Its changes cannot be shown", h("p", sentence(review.diff_error))),
    review.kept && notice("quiet", "undo", "The rollback has kept what it overwrote", h("p", h("code", review.kept))),
    failed.slice(0, 3).map(failure),
    left.length > 0 &&
      isFinished(status) &&
      notice("danger", "final", "The rollback leaves these steps standing", reasons),
  ];
}

export function notice(tone, iconName, title, ...body) {
  return h("div.notice", { "data-tone": tone }, icon(iconName), h("div", h("strong", title), body));
}

/** Shows what an approval covers besides the steps: the working directory, the context and the digest. */
export function terms({ cwd, digest, context }) {
  const row = (name, value) => h("div.field-row", h("dt", name), h("dd", h("span.value", value)));
  const hasContext = Object.keys(context).length > 0;
  return h(
    "dl.fields.terms",
    row("Folder", cwd),
    hasContext && row("Context", JSON.stringify(context)),
    row("Digest", digest),
  );
}
