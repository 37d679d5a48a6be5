// The entry point: signs in, and routes the URL's fragment to a screen.

import { inbox } from "./inbox/list.js";
import { listenForKeys } from "./keys.js";
import { get, joinSession, pause, session, signIn, signOut } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { empty } from "./lib/empty.js";
import { counted } from "./lib/words.js";
import { showRun } from "./run/view.js";
import { showSession } from "./session.js";
import { signInForm, tokenRefusal } from "./sign-in.js";

let screen = new AbortController();

async function start(notice) {
  screen.abort();
  const { signal } = (screen = new AbortController());
  document.querySelector("dialog")?.close();
  document.title = "plangate";
  const token = location.hash.match(/^#token=(.*)/)?.[1];
  if (token !== undefined) {
    history.replaceState(null, "", "#/");
    notice = await signIn(token).catch(tokenRefusal);
  }
  if (notice || !joinSession())
    return fill(
      document.body,
      signInForm(notice, () => start()),
    );
  try {
    showShell(await get("/api/session", signal), signal);
  } catch {
    if (signal.aborted) return;
    fill(document.body, h("main", empty("warning", "The server cannot be reached", h("p", "Trying again…"))));
    await pause(2000);
    if (!signal.aborted) start();
  }
}

function showShell(me, signal) {
  const [main, home] = [h("main"), h("div.home")];
  const leave = () => signOut().finally(() => start());
  const list = inbox({ me, signal, leave, onWaiting: (waiting) => fill(home, welcome(waiting)) });
  let view = new AbortController();
  const route = () => {
    view.abort();
    view = new AbortController();
    const [, kind, name] = location.hash.match(/^#\/(runs|sessions)\/([^/]+)$/) ?? [];
    const common = { me, signal: AbortSignal.any([signal, view.signal]), onChange: list.refresh };
    document.body.dataset.view = kind ? "run" : "inbox";
    list.select(location.hash);
    if (kind === "runs") showRun(main, { ...common, id: name, onNext: () => list.move(1), onFound: route });
    else if (kind) showSession(main, { ...common, path: `/api/sessions/${name}` });
    else fill(main, home);
    scrollTo(0, 0);
  };
  fill(document.body, h("div.shell", list.element, main));
  addEventListener("hashchange", route, { signal });
  listenForKeys(list.move, signal);
  route();
}

function welcome({ runs, next }) {
  if (runs.length === 0) {
    return empty("check", "Nothing waits for you", h("p", "A plan shows up here as soon as an agent submits it."));
  }
  return empty(
    "inbox",
    `${next ? "Over " : ""}${counted(runs.length, "plan")} to look at`,
    h("p", "Nothing in them goes ahead until you decide."),
    h("a.button.primary", { href: `#/runs/${runs[0].run_id}` }, "Review the first"),
    h("p.keys", h("kbd", "J"), h("kbd", "K"), " next and previous plan"),
  );
}

session.addEventListener("expired", () => start("Your token no longer works. Sign in with another."));
session.addEventListener("changed", () => start());
addEventListener("hashchange", () => location.hash.startsWith("#token=") && start());
start();
