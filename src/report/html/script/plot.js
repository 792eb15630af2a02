// Axes, marks and legends, in SVG.

import { addressWith } from "./address.js";
import { deviceColour, html, small, svg } from "./dom.js";
import { shortDeviceNames, variantName } from "./format.js";

/**
 * @typedef {import("./data.js").Timed} Timed
 * @typedef {{share: (value: number) => number, ticks: [number, string][], title?: string}} Axis
 * @typedef {(value: number) => number} Scale
 */

/** A device has its colour, so its variants differ in dashes and marks. */
const DASHES = ["none", "6 3", "2 3", "9 3 2 3"];
const MARKS = [
  "M-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0",
  "M-3-3h6v6h-6z",
  "M0-4.5l4 7.5h-8z",
  "M0-4.5l4 4.5-4 4.5-4-4.5z",
];

const LETTER_WIDTH = 6.6;

/** @param {number} low @param {number} high */
function roundValues(low, high) {
  const least = (high - low) / 5;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, place) => (first + place) * step);
}

/** @param {number[]} values @param {(value: number) => string} text @returns {[number, string][]} */
const ticksAt = (values, text) =>
  values.map((value) => [
    value,
    value
      ? text(value)
          .replace(/(\.\d*?)0+ /, "$1 ")
          .replace(". ", " ")
      : "0",
  ]);

/** @param {number} high @param {(value: number) => string} text @returns {Axis} */
export function axisFromZero(high, text) {
  const top = 1.06 * high || 1;
  return { share: (value) => value / top, ticks: ticksAt(roundValues(0, top), text) };
}

/** @param {number} least @param {number} most @param {(value: number) => string} text @returns {Axis} */
export function logAxis(least, most, text) {
  const pad = Math.max(1.002, (most / Math.max(least, 1)) ** 0.03);
  const [low, high] = [Math.max(least, 1) / pad, Math.max(most, 1) * pad];
  const powers = Array.from({ length: 20 }, (_, power) => 10 ** power);
  const wide = powers.flatMap((power) => (high / low > 300 ? [power] : [power, 2 * power, 5 * power]));
  const values = high / low < 8 ? roundValues(low, high) : wide.filter((value) => low <= value && value <= high);
  return { share: (value) => Math.log(Math.max(value, 1) / low) / Math.log(high / low), ticks: ticksAt(values, text) };
}

/** The names stand at 0, 1 and so on. @param {string[]} names @param {string} title @returns {Axis} */
export const namedAxis = (names, title) => ({
  share: (place) => (place + 0.5) / names.length,
  ticks: names.map((name, place) => [place, name]),
  title,
});

/** @param {string} label @param {Axis} across @param {Axis} up @param {(x: Scale, y: Scale) => Element[]} marks */
export function plot(label, across, up, marks) {
  // On a phone the chart is laid out narrower, so that its text keeps its size.
  const [width, bottom] = [Math.min(520, Math.max(300, innerWidth - 50)), 180];
  const left = 10 + LETTER_WIDTH * Math.max(0, ...up.ticks.map(([, text]) => text.length));
  const x = (/** @type {number} */ value) => left + across.share(value) * (width - left - 16);
  const y = (/** @type {number} */ value) => bottom - up.share(value) * (bottom - 10);
  let taken = -Infinity;
  const legible = across.ticks.filter(([value, text]) => {
    const half = (LETTER_WIDTH * text.length) / 2 + 3;
    if (x(value) - half < taken) return false;
    taken = x(value) + half;
    return true;
  });
  return svg(
    "svg",
    { class: "plot", viewBox: `0 0 ${width} ${bottom + 38}`, role: "group", "aria-label": label },
    ...up.ticks.flatMap(([value, text]) => [
      svg("path", { class: "rule", d: `M${left} ${y(value)}H${width}` }),
      svg("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, text),
    ]),
    svg("path", { class: "rule", d: `M${left} ${bottom}H${width}` }),
    ...legible.flatMap(([value, text]) => [
      svg("path", { class: "rule", d: `M${x(value)} ${bottom}v4` }),
      svg("text", { x: x(value), y: bottom + 17, "text-anchor": "middle" }, text),
    ]),
    svg("text", { x: (left + width) / 2, y: bottom + 34, "text-anchor": "middle" }, across.title),
    ...marks(x, y),
  );
}

/** @param {number[][]} points */
export const pathThrough = (points) =>
  `M${points.map((point) => point.map((own) => own.toFixed(1)).join(" ")).join("L")}`;

/** @param {string} colour @param {import("./dom.js").Child[]} children */
export const inColour = (colour, ...children) => svg("g", { style: `color: ${colour}` }, ...children);

/** @param {number} x @param {number} y */
export const mark = (x, y, style = 0) =>
  svg("path", { class: "mark", d: MARKS[style], transform: `translate(${x} ${y})` });

/** A mark that opens its case. The tables reach the same cases by keyboard. @param {string} id @param {string} title @param {Element[]} marks */
export const caseMark = (id, title, ...marks) =>
  svg(
    "a",
    { href: addressWith({ case: id, over: "" }), tabindex: -1, style: "color: inherit" },
    svg("title", {}, title),
    ...marks,
  );

/**
 * A line for each device and variant, through the best of its cases at each place.
 * @param {string} label @param {Timed[]} cases The best first, since only the first few variants are drawn.
 * @param {Axis} across @param {(item: Timed) => number} placeOf
 * @param {(item: Timed, nanoseconds: number) => number} heightOf @param {(value: number) => string} text
 */
export function lineChart(label, cases, across, placeOf, heightOf, text) {
  const all = [...Map.groupBy(cases, (item) => `${shortDeviceNames[item.device]}, ${variantName(item)}`)];
  const variants = [...new Set(cases.map(variantName))].slice(0, MARKS.length).sort();
  const lines = all
    .filter(([, [item]]) => variants.includes(variantName(item)))
    .map(([name, items]) => ({
      name,
      colour: deviceColour(items[0].device),
      style: variants.indexOf(variantName(items[0])),
      points: [...Map.groupBy(items, placeOf).values()].map(([best]) => best).sort((a, b) => placeOf(a) - placeOf(b)),
    }));
  const heights = (/** @type {Timed} */ item) =>
    [item.timing.median, ...(item.timing.bounds ?? [])].map((nanoseconds) => heightOf(item, nanoseconds));
  const top = lines.flatMap(({ points }) => points.flatMap(heights)).reduce((a, b) => Math.max(a, b), 0);
  const chart = plot(label, across, axisFromZero(top, text), (x, y) =>
    lines.map(({ name, colour, style, points }, line) => {
      // Each line is set a little aside, so that equal ones do not hide each other.
      const at = (/** @type {Timed} */ item) =>
        x(placeOf(item)) + (line - (lines.length - 1) / 2) * Math.min(7, 24 / lines.length);
      const d = pathThrough(points.map((item) => [at(item), y(heights(item)[0])]));
      return inColour(
        colour,
        svg("path", { class: "line", "stroke-dasharray": DASHES[style], d }),
        ...points.map((item) => {
          const [middle, low = middle, high = middle] = heights(item);
          const whisker = svg("path", { class: "line thin", d: `M${at(item) - 4} ${y(low)}h8m-4 0V${y(high)}m-4 0h8` });
          const title = `${name}${item.shape ? `, groups of ${item.shape}` : ""}: ${text(middle)} (${text(Math.min(low, high))} – ${text(Math.max(low, high))})`;
          return caseMark(item.id, title, whisker, mark(at(item), y(middle), style));
        }),
      );
    }),
  );
  const keys = lines.map(({ name, colour, style }) => {
    const sample = svg("path", { class: "line", "stroke-dasharray": DASHES[style], d: "M0 5h30" });
    return html("span", {}, svg("svg", { width: 30, height: 10 }, inColour(colour, sample, mark(15, 5, style))), name);
  });
  const rest = all.length > lines.length && small(`The best ${lines.length} of ${all.length} lines are drawn.`);
  return html("div", {}, chart, html("div", { class: "legend" }, ...keys), rest);
}
