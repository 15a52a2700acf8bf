// Routes the URL fragment to a view, and renders the loading and error states.

import { credentials, createApiClient } from "./api.js";
import { showComparisonsView } from "./comparisons.js";
import { renderEmptyState, setChildren, h } from "./dom.js";
import { showFarmView } from "./farm.js";
import { showHistoryView } from "./history.js";
import { showJobView } from "./job.js";
import { showJobsView } from "./jobs.js";
import { showMatrixView } from "./matrix.js";
import { showProbesView } from "./probes.js";
import { showResultView } from "./result.js";
import { renderSignInForm } from "./sign_in.js";

const ROUTES = [
  [/^\/farm$/, showFarmView],
  [/^\/jobs$/, showJobsView],
  [/^\/jobs\/([\w-]+)$/, showJobView],
  [/^\/jobs\/([\w-]+)\/results\/(\d+)$/, showResultView],
  [/^\/matrix$/, showMatrixView],
  [/^\/comparisons$/, showComparisonsView],
  [/^\/history$/, showHistoryView],
  [/^\/probes$/, showProbesView],
];

const main = document.querySelector("main");
const signOut = document.getElementById("sign-out");
let viewController = new AbortController();
let drawnTheme;

function replaceView(content) {
  viewController.abort();
  viewController = new AbortController();
  drawnTheme = document.documentElement.dataset.theme;
  signOut.hidden = !credentials.token();
  document.getElementById("project").textContent = credentials.project();
  const root = h(".stack", content);
  setChildren(main, root);
  return root;
}

// Moves the token from the URL to localStorage, to exclude it from history and copied links.
function storeTokenFromUrl() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  if (!parameters.has("token")) return;
  credentials.save(parameters.get("token"), parameters.get("project"));
  history.replaceState(null, "", "#/farm");
}

function showSignIn(problem) {
  credentials.clear();
  replaceView(renderSignInForm(problem, showCurrentRoute));
}

async function showCurrentRoute() {
  storeTokenFromUrl();
  if (!credentials.token()) return showSignIn();
  const [, path, search] = (location.hash || "#/farm").match(/^#([^?]*)(.*)$/);
  for (const tab of document.querySelectorAll(".top nav a")) {
    tab.ariaCurrent = `#${path}`.startsWith(tab.hash) ? "page" : null;
  }
  const root = replaceView(h(".spinner", { role: "status", ariaLabel: "Loading" }));
  const [pattern, view] = ROUTES.find(([candidate]) => candidate.test(path)) ?? [];
  if (!view) return setChildren(root, renderEmptyState("There is no such page", "Choose a view above."));
  const { signal } = viewController;
  const query = Object.fromEntries(new URLSearchParams(search));
  const show = (...children) => signal.aborted || setChildren(root, children);
  try {
    await view({ path, query, signal, show, api: createApiClient(signal) }, ...path.match(pattern).slice(1));
  } catch (error) {
    show(h(".card.stack.state.bad", { role: "alert" },
      h("h2", "This view cannot be shown"), h("p", error.message),
      h("button", { onclick: showCurrentRoute }, "Try again")));
  }
}

addEventListener("hashchange", () => {
  scrollTo(0, 0);
  showCurrentRoute();
});
addEventListener("unauthorized", (event) => showSignIn(event.detail));
// Another tab has chosen a project or signed out.
addEventListener("storage", (event) => event.key === "paddock.project" && showCurrentRoute());
// A canvas must be redrawn to apply a new theme.
addEventListener("themechange", () => {
  if (drawnTheme !== document.documentElement.dataset.theme && main.querySelector("canvas")) showCurrentRoute();
});
signOut.addEventListener("click", () => showSignIn());
showCurrentRoute();
