// Keyboard shortcuts. No shortcut makes a decision: A only focuses the Approve button, and Enter presses it.

const owner = (key) => document.querySelector(`[aria-keyshortcuts="${key}"]`);

export function listenForKeys(move, signal) {
  const actions = {
    j: () => move(1),
    k: () => move(-1),
    a: () => owner("a")?.focus(),
    r: () => owner("r")?.click(),
    "/": () => owner("/").focus(),
  };
  const onKey = (event) => {
    const isTyping = event.target.closest?.("input, textarea, select, dialog");
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  };
  addEventListener("keydown", onKey, { signal });
}
