// Keyboard shortcuts. None decides anything: A only moves to the button, and Enter presses it.

const ACTIONS = {
  j: () => move(1),
  k: () => move(-1),
  a: () => document.querySelector("[aria-keyshortcuts=a]")?.focus(),
  r: () => document.querySelector("[aria-keyshortcuts=r]")?.click(),
};

export function listenForKeys() {
  addEventListener("keydown", (event) => {
    const isTyping = event.target.closest?.("input, textarea, select, dialog");
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(ACTIONS, event.key)) return;
    event.preventDefault();
    ACTIONS[event.key]();
  });
}

function move(by) {
  const links = [...document.querySelectorAll(".inbox a.entry")];
  const next = links[links.findIndex((link) => link.hasAttribute("aria-current")) + by];
  next?.click();
  next?.scrollIntoView({ block: "nearest" });
}
