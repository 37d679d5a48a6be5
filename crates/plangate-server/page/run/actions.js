// The action bar, with the buttons that approve, reject, cancel, resume or roll back a run.

import { ask, tell } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { counted, prose } from "../lib/words.js";
import { FINAL, isCall, isFinished } from "./model.js";

/** Returns why this user cannot approve or resolve from the page, or `false` if they can. */
export function obstacle(review, me, command) {
  if (me.role === "auditor") return "An auditor reads, and does not decide.";
  if (review.quorum) {
    const signatures = counted(review.quorum, "signature");
    return prose(`The policy asks for ${signatures}: \`plangate ${command} ${review.run_id.slice(0, 12)} --key KEY\``);
  }
  return review.submitter === me.name && "You submitted this plan, so someone else must decide.";
}

export function buttons(review, steps, me, decide) {
  if (me.role === "auditor") return null;
  if (review.status === "pending") return approval(review, me, decide);
  const button = (label, onclick) => h("button.button", { onclick }, label);
  const canUndo = isFinished(review.status) && !review.pruned && standing(steps).some((step) => step.reversible);
  return [
    !isFinished(review.status) && button("Cancel run", () => askToCancel(decide)),
    canUndo && button("Roll back…", () => askToRollBack(review, steps, decide)),
    review.can_resume && button("Resume…", () => askToResume(review, decide)),
  ];
}

export function summary(review, all, me) {
  const steps = all.filter((step) => isCall(step) && !step.is_skipped);
  if (review.status === "pending") return h("p", obstacle(review, me, "approve") || stakes(review, steps.filter((step) => step.status !== "completed")));
  if (review.status === "rejected") return null;
  const count = (status) => steps.filter((step) => step.status === status).length;
  const [completed, undone] = [count("completed"), count("rolled_back")];
  const text = `${(undone || completed).toLocaleString("en")} of ${counted(steps.length, "step")}`;
  return [
    h("p", h("strong", text), undone ? " rolled back" : " completed"),
    !isFinished(review.status) &&
      h("progress", { max: steps.length, value: undone || completed, "aria-label": "Progress" }),
  ];
}

function stakes({ session }, steps) {
  const final = steps.filter(FINAL.holds).length;
  const risk = h("strong.stakes", `${final.toLocaleString("en")} cannot be undone.`);
  const more = steps.some((step) => step.for_each || step.outline.in_loop?.item === null) ? ", some for each item" : "";
  return [session ? "Its agent may then make this call. " : `Runs ${counted(steps.length, "step")} now${more}. `, final > 0 && risk];
}

function approval(review, me, decide) {
  // Approve the digest of what is on screen, so that the server refuses if the run has changed since.
  const { digest } = review;
  const onclick = async ({ currentTarget: button }) => {
    button.disabled = true;
    await decide("approve", { digest }).catch((problem) =>
      tell(problem.code === "unknown" ? "It is not known whether this was approved" : "Nothing was approved", problem),
    );
    button.disabled = false;
  };
  const label = review.sheet.rollback ? "Approve and roll back" : review.session ? "Approve" : "Approve and run";
  const disabled = Boolean(obstacle(review, me, "approve"));
  const key = (letter) => h("kbd", { "aria-hidden": "true" }, letter);
  return [
    h("button.button", { "aria-keyshortcuts": "r", onclick: () => askToReject(review, decide) }, "Reject…", key("R")),
    h("button.button.primary", { "aria-keyshortcuts": "a", disabled, onclick }, label, key("A")),
  ];
}

function askToReject(review, decide) {
  const reason = h("textarea", { name: "reason", rows: 4, required: true });
  const [what, effect] = review.sheet.rollback
    ? ["rollback", "Nothing is undone. A rollback can be asked for again."]
    : ["plan", "The agent reads your reason, and may submit a better plan."];
  ask({
    title: `Reject this ${what}`,
    body: [h("p", effect), h("label.field", "Reason", reason)],
    confirm: `Reject ${what}`,
    tone: "danger",
    act: (fields) => decide("reject", fields),
  });
}

function askToCancel(decide) {
  ask({
    title: "Cancel this run?",
    body: h("p", "No more steps start. Calls under way finish, and nothing is undone."),
    confirm: "Stop the run",
    tone: "danger",
    act: () => decide("cancel"),
  });
}

function askToResume({ standing, steps }, decide) {
  const what = standing?.length
    ? "The rollback goes on, and the undo that failed is tried again."
    : steps.every((step) => step.attempts === 0)
      ? "No step has been called. The plan starts, or waits for approval if it has none."
      : "Steps that completed are not repeated. Those that failed are tried again, and the rest follow.";
  ask({ title: "Resume this run?", body: h("p", what), confirm: "Resume", act: () => decide("resume") });
}

function askToRollBack(review, steps, decide) {
  const stuck = (review.standing ?? []).filter(({ reason }) => reason === "undo_failed").map(({ id }) => id);
  const skip = h(
    "select",
    { name: "skip" },
    h("option", { value: "" }, "Try it again"),
    h("option", { value: "skip" }, "Leave the step standing, and go on"),
  );
  const final = standing(steps).filter(FINAL.holds);
  const names = [...new Set(final.map((step) => step.tool))].slice(0, 8).join(", ");
  const keep = (step) =>
    h("option", { value: step.index }, `Those that completed after step ${step.index + 1}, ${step.id}`);
  const choices = standing(steps)
    .filter((step) => step.status === "completed")
    .slice(0, -1)
    .map(keep);
  const to = h("select", { name: "to" }, h("option", { value: "" }, "All of them"), choices);
  ask({
    title: "Roll back this run?",
    body: [
      h("p", "Each completed step is undone, the latest first."),
      final.length > 0 &&
        h("p", h("strong.stakes", `${counted(final.length, "step")} cannot be undone: `), h("code", names)),
      choices.length > 0 && h("label.field", "Steps to undo", to),
      stuck.length > 0 && h("label.field", `The undo of ${stuck.join(", ")} failed`, skip),
    ],
    confirm: "Roll back",
    tone: "danger",
    act: (fields) =>
      decide("rollback", { to: fields.to ? steps[fields.to].id : undefined, skip: fields.skip ? stuck : [] }),
  });
}

/** Returns the steps whose side effects are, or may be, still in place. */
function standing(steps) {
  return steps.filter((step) => isCall(step) && (step.status === "completed" || step.in_doubt) && step.effect.kind !== "read");
}
