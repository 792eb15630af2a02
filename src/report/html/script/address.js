// Every choice lives in the address, so that a reload, the back button and a shared link keep it.

import { data } from "./data.js";
import { html } from "./dom.js";

/** @typedef {Record<string, string>} Choices An empty value removes the choice. */

/** @param {string} name */
export const chosen = (name) => new URLSearchParams(location.hash.slice(1)).get(name) ?? "";

/** @param {Choices} choices */
export function addressWith(choices) {
  const all = new URLSearchParams(location.hash.slice(1));
  for (const [name, value] of Object.entries(choices)) {
    if (value) all.set(name, value);
    else all.delete(name);
  }
  return `#${all}`;
}

/** @param {Choices} choices */
export function choose(choices) {
  location.hash = addressWith(choices);
}

/** Changes the address, but neither redraws the page nor adds to the history. @param {Choices} choices */
export function remember(choices) {
  history.replaceState(null, "", addressWith(choices));
  dispatchEvent(new Event("remembered"));
}

/** @param {Choices} choices @param {import("./dom.js").Child[]} children */
export function link(choices, ...children) {
  const anchor = html("a", { href: addressWith(choices) }, ...children);
  // The address may have changed since the link was made.
  anchor.onclick = () => void (anchor.href = addressWith(choices));
  return anchor;
}

/** A filter and an order belong to one view. @param {string} view */
export const viewChoices = (view) => ({ view, filter: "", sort: "", page: "" });

/** @param {string} title @param {string} name @param {[string, string][]} options Values and texts. @param {string} value */
export function menu(title, name, options, value) {
  const select = html("select", { id: `choose-${name}` }, ...options.map(([own, text]) => new Option(text, own)));
  select.value = value;
  select.onchange = () => choose({ [name]: select.value });
  return html("label", {}, title, select);
}

/** The last run, unless another has been chosen. */
export function chosenRun() {
  const run = Number(chosen("run") || NaN);
  return data.runs[run] ? run : data.runs.length - 1;
}

export const runMenu = () =>
  data.runs.length > 1 &&
  menu(
    "Run",
    "run",
    data.runs.map(({ title }, run) => [String(run), title]),
    String(chosenRun()),
  );
