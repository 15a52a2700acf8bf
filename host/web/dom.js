// DOM components. Text is always inserted as text nodes, never as HTML.

import { buildQueryString } from "./api.js";

const flattenChildren = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** `h("a.button", {href}, "Next")`. The properties are optional; empty children are omitted. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes.filter(Boolean));
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  element.append(...flattenChildren(children));
  return element;
}

export const setChildren = (element, ...children) => element.replaceChildren(...flattenChildren(children));

/** Creates an element that re-renders only when its data changes, to preserve focus and selection. */
export function createLiveElement(render) {
  const element = h(".stack");
  let renderedJson;
  element.show = (...data) => {
    const dataJson = JSON.stringify(data);
    if (dataJson !== renderedJson) setChildren(element, render(...data));
    renderedJson = dataJson;
  };
  return element;
}

export const buildHash = (path, query = {}) => `#${path}${buildQueryString(query)}`;
export const renderLink = (path, ...children) => h("a", { href: buildHash(path) }, children);
export const renderTwoLines = (first, second) => h("", first, second ? h("small", second) : null);
export const renderNotice = (tone, ...children) => h(`p.notice.${tone}`, children);
export const renderStaleNotice = (message) => message && renderNotice("bad", `Not up to date: ${message}`);

export function renderHeading(title, subtitle, ...actions) {
  document.title = `${title} · Paddock`;
  return h(".row.spread", h("", h("h1", title), h("p.muted", subtitle)), h(".row", actions));
}

export const renderCard = (title, ...children) =>
  h("section.card.stack", title && h("h2", title), children);

export const renderEmptyState = (title, hint, command) =>
  h(".card.stack.state", h("h2", title), h("p", hint), command && h("code", command));

/** Each entry is [label, value, note]; those without a value are omitted. */
export function renderTiles(...entries) {
  const renderTile = ([label, value, note]) =>
    h(".card", h("small", label), h("strong", value), h("small", note));
  return h(".tiles", entries.filter(([, value]) => value || value === 0).map(renderTile));
}

/** Each entry is [label, value]; those without a value are omitted. */
export function renderProperties(...entries) {
  const present = entries.filter(([, value]) => flattenChildren([value]).length);
  return h("dl.facts", present.map(([label, value]) => [h("dt", label), h("dd", value)]));
}

export function renderMeter(fraction, tone = "") {
  const bar = h("");
  bar.style.width = `${100 * Math.min(fraction || 0, 1)}%`;
  return h(`.meter.${tone}`, bar);
}

export const defineColumn = (title, cell) => ({ title, cell, kind: "" });
export const defineNumericColumn = (title, cell) => ({ title, cell, kind: "number" });

/** Renders `pageRows` rows per page. `view.first` retains the first row's index across re-renders. */
export function renderTable(columns, rows, { pageRows = 50, view = { first: 0 } } = {}) {
  const element = h(".stack");
  const renderRow = (row) => h("tr", columns.map(({ cell, kind }) => h(`td.${kind}`, cell(row) ?? "–")));
  const showPage = (first) => {
    view.first = first;
    const end = Math.min(first + pageRows, rows.length);
    const head = h("thead", h("tr", columns.map(({ title, kind }) => h(`th.${kind}`, title))));
    const buttons = h(".row",
      h("button", { disabled: first === 0, onclick: () => showPage(first - pageRows) }, "Previous"),
      h("button", { disabled: end === rows.length, onclick: () => showPage(end) }, "Next"));
    setChildren(element,
      h(".scroll", h("table", head, h("tbody", rows.slice(first, end).map(renderRow)))),
      rows.length > pageRows &&
        h(".row.spread", h("small", `${first + 1}–${end} of ${rows.length}`), buttons));
  };
  showPage(view.first);
  return element;
}

/** Renders links to the first and the next API page, which query parameter `key` selects. */
export function renderPager({ path, query }, key, next, nextText = "Next page") {
  const renderPageLink = (value, text) =>
    h("a.button", { href: buildHash(path, { ...query, [key]: value }) }, text);
  const links = flattenChildren([query[key] && renderPageLink("", "First page"),
    next ? renderPageLink(next, nextText) : null]);
  return links.length ? h(".row", links) : null;
}

/** Renders a form for query parameters. Each field is [name, label, placeholder or choices]. */
export function renderFilters({ path, query }, action, ...fields) {
  const renderControl = (name, hint) => {
    if (!Array.isArray(hint)) return h("input", { name, placeholder: hint, value: query[name] ?? "" });
    const renderOption = ([value, text]) => h("option", { value, selected: value === query[name] }, text);
    return h("select", { name, onchange: () => form.requestSubmit() }, hint.map(renderOption));
  };
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = buildHash(path, Object.fromEntries(new FormData(form)));
  };
  const form = h("form.row", { onsubmit },
    fields.map(([name, label, hint]) => h("label", h("small", label), renderControl(name, hint))),
    h("button", action));
  return form;
}
