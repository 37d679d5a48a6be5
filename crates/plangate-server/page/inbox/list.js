// The inbox: lists of runs and sessions, with the runs that wait for a person first.

import { get, pause } from "../lib/api.js";
import { fill, h, slot } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { STATUSES, ago, counted, titleOf } from "../lib/words.js";
import { filters } from "./filters.js";

const PAGE = 25;
const SESSIONS = 5;
const FINISHED = "completed,failed,rejected,cancelled,rolled_back,partly_rolled_back";
const GROUPS = [
  { heading: "Waiting for you", query: "status=pending,needs_review", none: "Nothing waits for you." },
  { heading: "Under way", query: "status=approved,running" },
  { heading: "Sessions" },
  { heading: "Finished", query: `status=${FINISHED}&plans_only=true` },
  { heading: "Found", none: "No run matches." },
];

export function inbox({ me, signal, leave, onWaiting }) {
  const groups = GROUPS.map((group) => ({ ...group, pages: 1, element: slot("section") }));
  const [waiting, , sessions, , found] = groups;
  const [offline, search] = [h("p.offline", { role: "status" }), filters(() => refresh((found.pages = 1)))];
  /** `place` is the selected run's last known index in the list of waiting runs. */
  let [selected, place, asked, waitingIds] = [];

  async function refresh() {
    const turn = (asked = {});
    found.query = search.query();
    const shown = groups.filter((group) => (group === found) === Boolean(found.query));
    const loads = shown.map((group) => (group === sessions ? loadSessions : loadRuns)(group, signal));
    const lists = await Promise.all(loads).catch(() => null);
    if (turn !== asked || signal.aborted) return;
    fill(offline, !lists && [icon("warning"), "No connection. Trying again…"]);
    if (!lists) return;
    const focused = document.activeElement.closest(".inbox a")?.hash;
    groups.forEach((group) => show(group, lists[shown.indexOf(group)]));
    links().find((link) => link.hash === focused)?.focus();
    mark();
    if (!found.query) announce(lists[0]);
  }

  function show(group, list) {
    const more = () => refresh(group.pages++);
    group.element.show([list, list?.items.map((item) => ago(item.updated_at))], () => list && section(group, list, more));
  }

  function announce({ items: runs, next }) {
    const ids = [next, ...runs.map((run) => run.run_id)].join();
    if (ids !== waitingIds) onWaiting({ runs, next });
    waitingIds = ids;
    document.title = runs.length ? `(${runs.length}${next ? "+" : ""}) plangate` : "plangate";
  }

  function links(within = element) {
    return [...within.querySelectorAll("a.entry")];
  }

  function select(hash) {
    [selected, place] = [hash, undefined];
    mark();
  }

  function mark() {
    links().forEach((link) => (link.ariaCurrent = link.hash === selected ? "page" : null));
    const among = links(waiting.element).findIndex((link) => link.hash === selected);
    if (among >= 0) place = among;
  }

  /** Selects the next or previous entry. After a decision, "next" is the waiting run that took this run's place. */
  async function move(by) {
    const group = groups.find((group) => links(group.element).at(-1)?.hash === selected);
    if (by > 0 && group?.element.querySelector(".more")) await refresh(group.pages++);
    const [all, open] = [links(), links(waiting.element)];
    const isDecided = by > 0 && place !== undefined && !open.some((link) => link.hash === selected);
    const next = (isDecided && (open[place] ?? open[0])) || all[all.findIndex((link) => link.hash === selected) + by];
    if (!next) return;
    select(next.hash);
    next.click();
    next.scrollIntoView({ block: "nearest" });
  }

  async function poll() {
    while (!signal.aborted) await refresh().then(() => pause(document.hidden ? 10000 : 1500));
  }

  const element = h(
    "nav.inbox",
    { "aria-label": "Runs" },
    h("a.brand", { href: "#/" }, h("img", { src: "/page/icon.svg", alt: "" }), "plangate"),
    offline,
    search,
    h(
      "div.groups",
      groups.map((group) => group.element),
    ),
    h("footer", h("span", me.name, me.role === "auditor" && " · reads only"), h("button.link", { onclick: leave }, "Sign out")),
  );
  document.addEventListener("visibilitychange", refresh, { signal });
  poll();
  return { element, select, refresh, move };
}

async function loadRuns({ query, pages }, signal) {
  const list = { items: [], next: null };
  for (let page = 0; page < pages && (page === 0 || list.next); page++) {
    const before = list.next ? `&before=${list.next}` : "";
    const { runs, next } = await get(`/api/runs?${query}&limit=${PAGE}${before}`, signal);
    Object.assign(list, { items: [...list.items, ...runs], next });
  }
  return list;
}

async function loadSessions({ pages }, signal) {
  const most = SESSIONS + (pages - 1) * PAGE;
  const { sessions } = await get(`/api/sessions?limit=${most + 1}`, signal);
  return { items: sessions.slice(0, most), next: sessions.length > most };
}

function section({ heading, none }, { items, next }, more) {
  if (items.length === 0) return none && [h("h2", heading), h("p.none", none)];
  return [
    h("h2", heading, none && h("span.count", items.length, next && "+")),
    h(
      "ul",
      items.map((item) => h("li", item.run_id ? runEntry(item) : sessionEntry(item))),
    ),
    next && h("button.link.more", { onclick: more }, "Show older"),
  ];
}

function runEntry(run) {
  const status = STATUSES[run.activity ?? run.status];
  const what = run.status === "pending" ? counted(run.steps, "step") : status.label;
  return entry(`#/runs/${run.run_id}`, status, titleOf(run.title), [what, run.submitter], run.updated_at);
}

function sessionEntry({ name, calls, held, refused, updated_at }) {
  const facts = [counted(calls, "call"), held > 0 && `${held} held`, refused > 0 && `${refused} refused`];
  const look = { icon: "session", tone: held > 0 ? "warn" : "quiet" };
  return entry(`#/sessions/${encodeURIComponent(name)}`, look, name, facts, updated_at);
}

function entry(href, look, title, facts, time) {
  return h(
    "a.entry",
    { href },
    h("span.state", { "data-tone": look.tone }, icon(look.icon)),
    h("span.title", title),
    h("span.meta", h("span.who", facts.filter(Boolean).join(" · ")), h("time", ago(time))),
  );
}
