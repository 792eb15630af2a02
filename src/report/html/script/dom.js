// Builds elements. A string always becomes a text node, so nothing that a user wrote is read as markup.

import { deviceName, shortDeviceNames } from "./format.js";

/**
 * @typedef {Node | string | null | undefined | false} Child
 * @typedef {Record<string, string | number | undefined>} Attributes
 */

const DEVICE_COLOURS = 6;

/** @template {Element} E @param {E} element @param {Attributes} attributes @param {Child[]} children */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) element.setAttribute(name, String(value));
  }
  setChildren(element, children);
  return element;
}

/** @param {Element} element @param {Child[]} children */
export function setChildren(element, children) {
  element.replaceChildren();
  for (const child of children) if (child) element.append(child);
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag @param {Attributes} attributes @param {Child[]} children
 */
export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {Child} title @param {Child[]} children */
export const card = (title, ...children) => html("section", { class: "card" }, html("h2", {}, title), ...children);

/** @param {Child[]} children */
export const small = (...children) => html("small", {}, ...children);

/** @param {string} tone @param {string} text */
export const badge = (tone, text) => html("span", { class: `badge ${tone}` }, text);

/** @param {string} tone @param {Child[]} children */
export const notice = (tone, ...children) =>
  html("div", { class: `notice ${tone}` }, html("div", { class: "lines" }, ...children));

/** Leaves out those without a value. @param {[string, Child][]} pairs */
export const facts = (pairs) =>
  html(
    "dl",
    {},
    ...pairs.flatMap(([name, value]) => (value ? [html("dt", {}, name), html("dd", { class: "lines" }, value)] : [])),
  );

/** A device has the same colour throughout the page. @param {number} device */
export const deviceColour = (device) => `var(--device-${device % DEVICE_COLOURS})`;

/** @param {number} device */
export function deviceLabel(device, name = shortDeviceNames[device]) {
  const dot = html("span", { class: "dot", style: `color: ${deviceColour(device)}` });
  return html("span", { title: deviceName(device) }, dot, name);
}
