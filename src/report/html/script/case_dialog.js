// One case in full, and another laid over it.

import { choose, menu } from "./address.js";
import { data, isTimed } from "./data.js";
import { deviceColour, deviceLabel, facts, html, notice, small, svg } from "./dom.js";
import { boundsText, caseName, count, deviceName, problemName, rate, time, tuningName, withMicro } from "./format.js";
import { inColour, logAxis, mark, namedAxis, pathThrough, plot } from "./plot.js";

/**
 * @typedef {import("./data.js").Case} Case
 * @typedef {import("./data.js").Timing} Timing
 * @typedef {{item: Case, timing: Timing, colour: string}} Layer
 * @typedef {import("./plot.js").Axis} Axis
 */

/** As in samples.rs. */
const TRACE_LEVELS = 999;

/** A longer menu takes the browser seconds to open. */
const MOST_OFFERED = 1000;

/** The time at a share of the way from the shortest sample to the longest. @param {Timing} timing @param {number} share */
const timeAt = ({ min, max }, share) => Math.max(min, 1) * (Math.max(max, 1) / Math.max(min, 1)) ** share;

/** @param {Layer[]} layers @param {Axis} times */
const histogram = (layers, times) =>
  plot("Histogram", { ...times, title: "time, on a log scale" }, { share: (share) => share, ticks: [] }, (x, y) =>
    layers.map(({ timing, colour }) => {
      const { bins, median } = timing;
      const most = Math.max(...bins);
      const outline = bins.flatMap((samples, bin) => {
        // One sample in the tail must still be seen.
        const height = y(samples && Math.max(0.02, samples / most));
        return [bin, bin + 1].map((edge) => [x(timeAt(timing, edge / bins.length)), height]);
      });
      return inColour(
        colour,
        svg("path", { class: "area", d: pathThrough([[x(timing.min), y(0)], ...outline, [x(timing.max), y(0)]]) }),
        svg("path", { class: "line thin", "stroke-dasharray": "3 3", d: `M${x(median)} ${y(0)}V0` }),
      );
    }),
  );

/** @param {Layer[]} layers @param {Axis} times */
function percentileChart(layers, times) {
  const ranks = data.ranks.slice(0, Math.max(...layers.map(({ timing }) => timing.percentiles.length)));
  const names = [...ranks.map((rank) => (rank ? `p${rank}` : "min")), "max"];
  return plot("Percentiles", namedAxis(names, ""), times, (x, y) =>
    layers.map(({ timing, colour }) => {
      const points = [...timing.percentiles.entries(), [ranks.length, timing.max]];
      return inColour(
        colour,
        svg("path", { class: "line", d: pathThrough(points.map(([place, value]) => [x(place), y(value)])) }),
        ...points.map(([place, value]) =>
          svg("g", {}, svg("title", {}, `${names[place]}: ${time(value)}`), mark(x(place), y(value))),
        ),
      );
    }),
  );
}

/** @param {Layer[]} layers @param {Axis} times */
function traceChart(layers, times) {
  const most = Math.max(...layers.map(({ timing }) => timing.samples));
  /** @type {Axis} */
  const across = {
    share: (sample) => (sample - 1) / Math.max(most - 1, 1),
    ticks: [
      [1, "1"],
      [most, count(most)],
    ],
    title: "sample",
  };
  return plot("Samples in order", across, times, (x, y) =>
    layers.map(({ timing, colour }) => {
      const step = (timing.samples - 1) / Math.max(timing.trace.length - 1, 1);
      const points = timing.trace.map((level, place) => [x(1 + place * step), y(timeAt(timing, level / TRACE_LEVELS))]);
      return inColour(
        colour,
        svg("path", { class: "line thin", d: pathThrough(points) }),
        points.length === 1 && mark(points[0][0], points[0][1]),
      );
    }),
  );
}

/** @param {Layer[]} layers */
function figures(layers) {
  /** @type {[string, (timing: Timing) => string | undefined][]} */
  const rows = [
    ["Median", (own) => time(own.median)],
    ["95% bounds", boundsText],
    ["Range", (own) => `${time(own.min)} – ${time(own.max)}`],
    ["Mean", (own) => `${time(own.mean)}${own.stddev === undefined ? "" : `, σ ${time(own.stddev)}`}`],
    ["p90", (own) => (own.p90 === undefined ? undefined : time(own.p90))],
    ["p99", (own) => (own.p99 === undefined ? own.noTail : time(own.p99))],
    ["Samples", (own) => count(own.samples)],
    ["Items", (own) => rate(own.rate)],
    ["Bandwidth", (own) => (own.bytesRate ? rate(own.bytesRate, "B") : undefined)],
    ["Compute", (own) => (own.flopsRate ? rate(own.flopsRate, "FLOP") : undefined)],
    ["Of peak", (own) => own.peakText],
  ];
  return html(
    "table",
    { class: "figures" },
    html(
      "tbody",
      {},
      ...rows
        .filter(([, text]) => layers.some(({ timing }) => text(timing)))
        .map(([name, text]) =>
          html(
            "tr",
            {},
            html("th", { scope: "row" }, name),
            ...layers.map(({ timing, colour }) =>
              html("td", { style: layers.length > 1 ? `color: ${colour}` : undefined }, text(timing) ?? "–"),
            ),
          ),
        ),
    ),
  );
}

/** @param {Layer} layer */
const detailsOf = ({ item, timing }) =>
  html(
    "section",
    {},
    html("h3", {}, caseName(item)),
    facts([
      ["Check", timing.verified],
      ["Clock", timing.clock],
      ["Ran in", timing.ranIn && `groups of ${timing.ranIn}, whatever the work-group size`],
      ["Samples", timing.copyOf && `those of groups of ${timing.copyOf}, which has the same launches`],
      ["Note", item.note],
      ["Details", withMicro(timing.details)],
    ]),
  );

/** The cases of the same problem come first. @param {Case} item @param {Case | undefined} over */
function overlayMenu(item, over) {
  const others = data.cases.filter((other) => other.timing && other !== item);
  const isNear = (/** @type {Case} */ other) => other.problem === item.problem;
  const offered = others
    .sort((a, b) => Number(isNear(b)) - Number(isNear(a)))
    .filter((other, place) => place < MOST_OFFERED || other === over);
  /** @type {[string, string][]} */
  const options = offered.map((other) => [
    other.id,
    `${isNear(other) ? "" : `${problemName(other)}, `}${caseName(other)}`,
  ]);
  return (
    options.length > 0 &&
    html("div", { class: "bar" }, menu("Lay over", "over", [["", "no other case"], ...options], over?.id ?? ""))
  );
}

/** @param {Case} item @param {Case | undefined} over */
export function caseDialog(item, over) {
  const close = html("button", { id: "close" }, "Close");
  close.onclick = () => choose({ case: "", over: "" });
  const top = [
    html("div", { class: "bar" }, small(data.runs[item.run].title), close),
    html("h2", { id: "case-title" }, problemName(item)),
    html("p", {}, deviceLabel(item.device, deviceName(item.device)), `, ${tuningName(item)}`),
  ];
  if (!item.timing)
    return [...top, notice(item.fails ? "bad" : "plain", html("strong", {}, `${item.status}\n`), item.note)];

  /** @type {Layer[]} */
  const layers = [{ item, timing: item.timing, colour: deviceColour(item.device) }];
  if (isTimed(over)) {
    layers.push({
      item: over,
      timing: over.timing,
      colour: over.device === item.device ? "var(--other)" : deviceColour(over.device),
    });
  }
  const times = logAxis(
    Math.min(...layers.map(({ timing }) => timing.min)),
    Math.max(...layers.map(({ timing }) => timing.max)),
    time,
  );
  const keys = layers.map((layer) =>
    html(
      "span",
      {},
      html("span", { class: "dot", style: `color: ${layer.colour}` }),
      `${problemName(layer.item)}, ${caseName(layer.item)}`,
    ),
  );
  const isReduced = layers.some(({ timing }) => timing.trace.length < timing.samples);
  const part = (/** @type {string} */ title, /** @type {string} */ remark, /** @type {Element} */ content) =>
    html("section", {}, html("h3", {}, title), small(remark), content);
  return [
    ...top,
    overlayMenu(item, over),
    layers.length > 1 && html("div", { class: "legend" }, ...keys),
    html(
      "div",
      { class: "grid" },
      part("Figures", "", figures(layers)),
      part(
        "Histogram",
        "Every sample, scaled to the fullest bin. The dashed line is the median.",
        histogram(layers, times),
      ),
      part("Percentiles", "As far as the samples support them.", percentileChart(layers, times)),
      part(
        "Samples in order",
        isReduced ? "The shortest and the longest of each stretch." : "Every sample.",
        traceChart(layers, times),
      ),
      ...layers.map(detailsOf),
    ),
  ];
}
