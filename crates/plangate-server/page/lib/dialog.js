// Modal dialogs. A confirmation dialog stays open if its action fails.

import { fill, h } from "./dom.js";
import { sentence } from "./words.js";

let subject;

/** Sets the subject shown in confirmation dialogs, and closes any open dialog about a different subject. */
export function askAbout(name) {
  if (name !== subject) document.querySelector("dialog:has(.subject)")?.close();
  subject = name;
}

/** Opens a confirmation dialog. On submit, `act` is called with the form's fields. */
export function ask({ title, body, confirm, tone, act }) {
  const refusal = h("p.refusal", { role: "alert" });
  const button = h("button.button.primary", { type: "submit", "data-tone": tone }, confirm);
  const onsubmit = async (event) => {
    event.preventDefault();
    button.disabled = true;
    try {
      await act(Object.fromEntries(new FormData(event.target)));
      dialog.close();
    } catch (problem) {
      if (!dialog.open) return tell(problem.code === "unknown" ? "The answer was lost" : "That was not done", problem);
      fill(refusal, sentence(problem.message));
      button.disabled = false;
    }
  };
  const onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) button.click();
  };
  const back = h("button.button", { type: "button", onclick: () => dialog.close() }, "Back");
  const content = [h("p.subject", subject), body, refusal, h("div.buttons", back, button)];
  const dialog = open(title, { onsubmit, onkeydown }, content);
}

/** Opens a dialog that explains why an action failed. */
export function tell(title, problem) {
  const close = h("button.button", { type: "button", onclick: () => dialog.close() }, "Close");
  const dialog = open(title, {}, h("p", sentence(problem.message)), h("div.buttons", close));
}

function open(title, listeners, ...content) {
  const form = h("form", listeners, h("h2", { id: "question" }, title), content);
  const dialog = h("dialog", { "aria-labelledby": "question", onclose: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
