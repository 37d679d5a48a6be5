// The session screen: its calls in order, their file changes, and the rollback button.

import { Problem, get, pause, post } from "./lib/api.js";
import { ask, askAbout } from "./lib/dialog.js";
import { fill, h, slot } from "./lib/dom.js";
import { failure } from "./lib/empty.js";
import { icon } from "./lib/icons.js";
import { counted, statusPill } from "./lib/words.js";
import { changesMade } from "./run/changes.js";
import { STANDING, notice } from "./run/header.js";
import { leaves } from "./run/model.js";
import { fieldTable, findingNote } from "./run/values.js";

const USUAL = 100;
const isHeld = ({ status }) => status === "pending" || status === "needs_review";

export function showSession(main, { path, me, signal, onChange }) {
  const [head, alerts, timeline] = [slot("header.run-head"), slot("div.notices"), h("ol.card.step-list.timeline")];
  const [outcome, made, cards] = [h("div.notices", { role: "status" }), changesMade(`${path}/diff`), new Map()];
  const bar = h("div", h("div.summary", h("p", "A rollback undoes its calls, the latest first.")), h("div.buttons", h("button.button", { onclick: askToRollBack }, "Roll back…")));
  const element = h(
    "div.run",
    h("article", head, outcome, alerts, made, h("section", h("h2.section", "Timeline, the latest first"), timeline)),
    me.role === "approver" && h("footer.bar", bar),
  );
  let limit = USUAL;

  async function load() {
    const { session, earlier, calls } = await get(`${path}?limit=${limit}`, signal);
    if (signal.aborted) return;
    askAbout(`Session ${session}`);
    head.show([earlier + calls.length], () => heading(session, earlier, calls));
    alerts.show(calls.filter(isHeld), () => calls.filter(isHeld).map(held));
    const card = (call, index) => {
      if (!cards.has(earlier + index)) cards.set(earlier + index, slot("li.step"));
      cards.get(earlier + index).show(call, () => callCard(call, earlier + index));
      return cards.get(earlier + index);
    };
    const shown = calls.map(card).reverse();
    const more = h("button.link", { onclick: () => load((limit *= 4)).catch(() => {}) }, `Show ${counted(earlier, "earlier call")}`);
    if (!shown.every((card) => card.parentNode)) fill(timeline, shown, earlier > 0 && h("li.none", more));
    if (!element.isConnected) fill(main, element);
  }

  function askToRollBack() {
    const force = h("label.choice", h("input", { type: "checkbox", name: "force" }), "Also put back files that have changed since, and keep copies");
    ask({
      title: "Roll back this session?",
      body: [h("p", "Calls that wait are cancelled. Each call that has an undo is undone, the latest first."), force],
      confirm: "Roll back",
      tone: "danger",
      async act(fields) {
        const lost = new Problem({ code: "unknown", error: "the server did not answer. The timeline shows what was undone" });
        const rolled = await post(`${path}/rollback`, { force: "force" in fields }).catch((problem) => {
          throw problem.code === "unreachable" ? lost : problem;
        });
        if (!rolled) throw lost;
        fill(outcome, rollbackNotice(rolled));
        made.open = false;
        await load().then(onChange, () => {});
      },
    });
  }

  async function poll() {
    while (!signal.aborted) {
      const started = performance.now();
      await load().catch((problem) => signal.aborted || element.isConnected || fill(main, failure("session", problem)));
      // A long session takes the server longer to read, so poll less often when the response is slow.
      await pause(Math.max(document.hidden ? 10000 : 1500, 10 * (performance.now() - started)));
    }
  }

  signal.addEventListener("abort", () => askAbout(null));
  fill(main, h("p.loading", { role: "status" }, "Loading…"));
  poll();
}

function heading(session, earlier, calls) {
  const agent = calls.at(-1)?.agent;
  return [
    h("div.standing", h("a.back", { href: "#/" }, icon("back"), "Inbox"), h("span.pill", { "data-tone": "quiet" }, icon("session"), "Session")),
    h("h1", { tabindex: -1 }, session),
    h("p.byline", agent && h("span", "Of ", h("strong", agent)), h("span", counted(earlier + calls.length, "call"))),
  ];
}

function held({ run_id, tool }) {
  const link = h("a.button.primary", { href: `#/runs/${run_id}` }, "Review it");
  return notice("warn", "clock", ["A call of ", h("code", tool), " waits for a person"], h("div.buttons", link));
}

function callCard({ run_id, at, tool, parameters, decision, observed, status, findings, error }, index) {
  const state = run_id ? statusPill(status) : h("span.pill", { "data-tone": "danger" }, icon("cross"), "Refused");
  const time = h("time.step-id", { title: new Date(at).toLocaleString() }, new Date(at).toTimeString().slice(0, 8));
  const remark = observed && decision !== "made" && h("span.tag", { "data-tone": "warn" }, `Would have been ${decision}`);
  return [
    h("span.number", index + 1),
    h("header", h("h3", run_id ? h("a.link", { href: `#/runs/${run_id}` }, tool) : tool), time, h("span.tags", remark, state)),
    fieldTable(leaves(parameters).filter((field) => field.name)),
    findings.map(findingNote),
    error && h("pre.error", error),
  ];
}

function rollbackNotice({ undone, cancelled, standing, kept, stopped_at, is_waiting }) {
  const stands = ({ run_id, tool, reason, error }) =>
    h("p", h("a.link", { href: `#/runs/${run_id}` }, h("code", tool)), `: ${STANDING[reason]}`, error && h("span.because", error));
  return notice(
    standing.length ? "danger" : "good",
    "undo",
    [`Undid ${counted(undone.length, "call")}`, cancelled.length > 0 && `, and cancelled ${cancelled.length}`, standing.length > 0 && ". These still stand:"],
    standing.map(stands),
    is_waiting && h("p", h("a.link", { href: `#/runs/${stopped_at}` }, "One undo waits for a person."), " Roll back again after that."),
    kept.map((folder) => h("p", "What it overwrote is kept in ", h("code", folder))),
  );
}
