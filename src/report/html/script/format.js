// Figures and names as text.

import { data } from "./data.js";

/** @typedef {import("./data.js").Case} Case */

/** Four significant digits, as in the terminal. @param {number} value @param {string[]} units */
function inUnits(value, units) {
  const power = Math.min(Math.floor(Math.log10(Math.max(value, 1)) / 3), units.length - 1);
  const scaled = value / 1000 ** power;
  return `${scaled.toFixed(Math.max(0, 3 - Math.floor(Math.log10(Math.max(scaled, 1)))))} ${units[power]}`;
}

/** @param {number} nanoseconds */
export const time = (nanoseconds) => inUnits(nanoseconds, ["ns", "µs", "ms", "s"]);

/** Text that was written for a terminal keeps to ASCII. @param {string} text */
export const withMicro = (text) => text.replace(/(\d) us\b/g, "$1 µs");

/** @param {number} perSecond */
export const rate = (perSecond, unit = "") => `${inUnits(perSecond, ["", "k", "M", "G", "T", "P"])}${unit}/s`;

/** @param {number} number */
export const count = (number) => number.toLocaleString("en");

/** @param {number} number @param {string} noun */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {string} started In RFC 3339. */
export const date = (started) => started.replace(/T(\d\d:\d\d).*Z$/, " $1 UTC");

/** @param {import("./data.js").Timing} timing */
export const boundsText = ({ bounds }) => bounds?.map(time).join(" – ") ?? "too few samples";

/** @param {number} device */
export const deviceName = (device) => `${data.devices[device].api} ${data.devices[device].name}`;

/** The API alone, where that tells the device from the others. */
export const shortDeviceNames = data.devices.map(({ api }, device) =>
  data.devices.filter((other) => other.api === api).length > 1 ? deviceName(device) : api,
);

/** @param {Case} item */
export const variantName = (item) => [item.variant, ...item.keys.map(({ key, short }) => `${key}=${short}`)].join(" ");

/** @param {Case} item */
export function tuningName(item) {
  const weakCheck = item.timing?.weakCheck;
  return `${variantName(item)}${item.shape ? `, groups of ${item.shape}` : ""}${weakCheck ? ` (${weakCheck})` : ""}`;
}

/** @param {Case} item */
export const problemName = (item) => data.problems[item.problem].name;

/** Tells a case from the others of its problem. @param {Case} item */
export const caseName = (item) =>
  `${data.runs.length > 1 ? `${data.runs[item.run].name}: ` : ""}${shortDeviceNames[item.device]}, ${tuningName(item)}`;

/** What a filter searches. It has each size both as `2^20` and in full. @param {Case} item */
export function wordsOf(item) {
  const settings = [...data.problems[item.problem].settings, ...item.keys].map(({ key, value }) => `${key}=${value}`);
  const outcome = [item.status, item.fails ? "failed" : "", item.note];
  return [problemName(item), deviceName(item.device), caseName(item), ...settings, ...outcome].join(" ");
}

/** Puts `size=512` before `size=2^20`. @param {Case} item */
export function problemOrder(item) {
  const { workload, settings } = data.problems[item.problem];
  return [workload, ...settings.map(({ value }) => value)].join(" ");
}

export const byText = new Intl.Collator("en", { numeric: true }).compare;
