// The list of runs: those that wait for a person first.

import { get, pause } from "./lib/api.js";
import { fill, h, slot } from "./lib/dom.js";
import { icon } from "./lib/icons.js";
import { STATUSES, ago, counted, titleOf } from "./lib/words.js";

const PAGE = 25;
const GROUPS = [
  { heading: "Waiting for you", statuses: "pending,needs_review", none: "Nothing waits for you." },
  { heading: "Under way", statuses: "approved,running" },
  { heading: "Finished", statuses: "completed,failed,rejected,cancelled,rolled_back,partly_rolled_back" },
];

export function inbox({ me, signal, leave, onWaiting }) {
  const groups = GROUPS.map((group) => ({ ...group, pages: 1, element: slot("section") }));
  const offline = h("p.offline", { role: "status" });
  let [selected, asked, waitingIds] = [];

  async function refresh() {
    const turn = (asked = {});
    const lists = await Promise.all(groups.map((group) => load(group, signal))).catch(() => null);
    if (turn !== asked || signal.aborted) return;
    fill(offline, !lists && [icon("warning"), "No connection. Trying again…"]);
    if (!lists) return;
    const focused = document.activeElement.closest(".inbox a")?.hash;
    groups.forEach((group, index) => show(group, lists[index]));
    element.querySelector(`a[href="${focused}"]`)?.focus();
    select(selected);
    announce(lists[0]);
  }

  function show(group, list) {
    const more = () => refresh(group.pages++);
    group.element.show([list, list.runs.map((run) => ago(run.updated_at))], () => section(group, list, more));
  }

  function announce({ runs, next }) {
    const ids = [next, ...runs.map((run) => run.run_id)].join();
    if (ids !== waitingIds) onWaiting({ runs, next });
    waitingIds = ids;
    document.title = runs.length ? `(${runs.length}${next ? "+" : ""}) plangate` : "plangate";
  }

  function select(id) {
    selected = id;
    for (const link of element.querySelectorAll("a.entry")) {
      link.ariaCurrent = link.hash === `#/runs/${id}` ? "page" : null;
    }
  }

  async function poll() {
    while (!signal.aborted) await refresh().then(() => pause(document.hidden ? 10000 : 1500));
  }

  const element = h(
    "nav.inbox",
    { "aria-label": "Runs" },
    h("a.brand", { href: "#/" }, h("img", { src: "/page/icon.svg", alt: "" }), "plangate"),
    offline,
    h(
      "div.groups",
      groups.map((group) => group.element),
    ),
    h("footer", h("span", me.name), h("button.link", { onclick: leave }, "Sign out")),
  );
  document.addEventListener("visibilitychange", refresh, { signal });
  poll();
  return { element, select, refresh };
}

async function load({ statuses, pages }, signal) {
  const list = { runs: [], next: null };
  for (let page = 0; page < pages && (page === 0 || list.next); page++) {
    const before = list.next ? `&before=${list.next}` : "";
    const { runs, next } = await get(`/api/runs?status=${statuses}&limit=${PAGE}${before}`, signal);
    Object.assign(list, { runs: [...list.runs, ...runs], next });
  }
  return list;
}

function section({ heading, none }, { runs, next }, more) {
  if (runs.length === 0) return none && [h("h2", heading), h("p.none", none)];
  return [
    h("h2", heading, none && h("span.count", runs.length, next && "+")),
    h(
      "ul",
      runs.map((run) => h("li", entry(run))),
    ),
    next && h("button.link.more", { onclick: more }, "Show older"),
  ];
}

function entry(run) {
  const status = STATUSES[run.status];
  const what = run.status === "pending" ? counted(run.steps, "step") : status.label;
  return h(
    "a.entry",
    { href: `#/runs/${run.run_id}` },
    h("span.state", { "data-tone": status.tone }, icon(status.icon)),
    h("span.title", titleOf(run.title)),
    h("span.meta", h("span.who", what, run.submitter && ` · ${run.submitter}`), h("time", ago(run.updated_at))),
  );
}
