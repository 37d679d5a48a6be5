// The form that asks for a token.

import { signIn } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";

const REFUSALS = {
  unauthorized: "That token is not valid, or has been revoked.",
  forbidden: "That is an agent's token. This page needs an approver's or an auditor's.",
  unreachable: "The server cannot be reached.",
};

export function tokenRefusal(problem) {
  return REFUSALS[problem.code] ?? problem.message;
}

export function signInForm(notice, onSignedIn) {
  const field = h("input", { type: "password", required: true, autofocus: true, autocomplete: "current-password" });
  const refusal = h("p.refusal", { role: "alert" }, notice);
  const onsubmit = (event) => {
    event.preventDefault();
    const token = field.value.trim().replace(/.*#token=/, "");
    signIn(token).then(onSignedIn, (problem) => fill(refusal, tokenRefusal(problem)));
  };
  return h(
    "main.sign-in",
    h(
      "form.card",
      { onsubmit },
      h("img", { src: "/page/icon.svg", alt: "", width: 36, height: 36 }),
      h("h1", "Sign in to plangate"),
      h("label.field", "Approver's token", field),
      refusal,
      h("button.button.primary", "Sign in"),
      h("p.hint", "To make one, run this beside the server:", h("code", "plangate token create NAME --role approver")),
    ),
  );
}
