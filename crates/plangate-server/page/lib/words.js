// How statuses, counts and times are worded.

import { h } from "./dom.js";
import { icon } from "./icons.js";

/** The label, tone and icon of each status, for both runs and steps. */
export const STATUSES = {
  pending: { label: "Needs approval", tone: "warn", icon: "clock" },
  approved: { label: "Approved", tone: "flow", icon: "clock" },
  rejected: { label: "Rejected", tone: "quiet", icon: "cross" },
  running: { label: "Running", tone: "flow", icon: "spin" },
  cancelling: { label: "Cancelling", tone: "warn", icon: "spin" },
  rolling_back: { label: "Rolling back", tone: "flow", icon: "undo" },
  interrupted: { label: "Interrupted", tone: "warn", icon: "question" },
  completed: { label: "Completed", tone: "good", icon: "check" },
  failed: { label: "Failed", tone: "danger", icon: "cross" },
  cancelled: { label: "Cancelled", tone: "quiet", icon: "stop" },
  skipped: { label: "Skipped", tone: "quiet", icon: "stop" },
  needs_review: { label: "Needs review", tone: "warn", icon: "question" },
  rolled_back: { label: "Rolled back", tone: "quiet", icon: "undo" },
  partly_rolled_back: { label: "Partly rolled back", tone: "warn", icon: "undo" },
};

const UNITS = [
  ["d", 86400],
  ["h", 3600],
  ["min", 60],
];

export function statusPill(status) {
  const { label, tone, icon: name } = STATUSES[status];
  return h("span.pill", { "data-tone": tone }, icon(name), label);
}

export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function ago(timestamp) {
  const seconds = (Date.now() - Date.parse(timestamp)) / 1000;
  const unit = UNITS.find(([, length]) => seconds >= length);
  return unit ? `${Math.floor(seconds / unit[1])} ${unit[0]} ago` : "just now";
}

export function titleOf(title) {
  return title?.trim() || "Untitled plan";
}

/** Formats a message from the checker or the server, turning `quoted names` into code elements. */
export function prose(text) {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", part) : part));
}

export function sentence(text) {
  return prose(text[0].toUpperCase() + text.slice(1) + (/[.?!]$/.test(text) ? "" : "."));
}
