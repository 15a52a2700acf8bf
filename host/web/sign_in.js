// The sign-in form.

import { credentials } from "./api.js";
import { h, renderHeading, renderNotice } from "./dom.js";

export function renderSignInForm(problem, onSignedIn) {
  const token = h("input", {
    name: "token", type: "password", autocomplete: "current-password", required: true, pattern: "\\s*[!-~]+\\s*",
  });
  const project = h("input", { name: "project", placeholder: "the token's first" });
  const onsubmit = (event) => {
    event.preventDefault();
    credentials.save(token.value.trim(), project.value.trim());
    onSignedIn();
  };
  return h("form.card.stack.sign-in", { onsubmit },
    renderHeading("Sign in", "Paste a token, or open the link that “paddock dashboard” prints."),
    problem && renderNotice("bad", problem),
    h("label", h("small", "Token"), token),
    h("label", h("small", "Project"), project),
    h("button.primary", "Sign in"));
}
