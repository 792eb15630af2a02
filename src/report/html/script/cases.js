// Every case of every run, timed or not.

import { caseCell } from "./changes.js";
import { data } from "./data.js";
import { badge, card, html, small } from "./dom.js";
import { boundsText, count, problemOrder, rate, time, wordsOf } from "./format.js";
import { table } from "./table.js";

/**
 * @typedef {import("./data.js").Case} Case
 * @typedef {import("./data.js").Timing} Timing
 * @typedef {import("./table.js").Column<Case>} CaseColumn
 */

/**
 * No column if no case has the figure.
 * @param {string} title @param {(timing: Timing) => number | undefined} valueOf
 * @param {(value: number, timing: Timing) => import("./dom.js").Child} text
 * @param {(timing: Timing) => import("./dom.js").Child} blank @returns {CaseColumn[]}
 */
function figureColumn(title, valueOf, text, blank = () => null) {
  const value = (/** @type {Case} */ { timing }) => (timing ? valueOf(timing) : undefined);
  const cell = (/** @type {Case} */ item) => {
    const own = value(item);
    return item.timing ? [own === undefined ? blank(item.timing) : text(own, item.timing)] : [];
  };
  return data.cases.some((item) => value(item) !== undefined) ? [{ title, kind: "figure", value, cell }] : [];
}

/** The share, above the name of the peak rate. @param {number} _ @param {Timing} timing */
function peakCell(_, { peakText = "" }) {
  const [share, name] = peakText.split(" of peak ");
  return html("span", {}, share, small(name));
}

/** @param {Case} item */
const statusCell = ({ timing, status, fails, note }) => [
  timing ? small(`check: ${timing.verified}`) : badge(fails ? "bad" : "plain", status),
  timing && small(`clock: ${timing.clock}`),
  timing?.copyOf && small(`the samples of groups of ${timing.copyOf}`),
  note && html("small", { class: "reason lines", style: "max-width: 32em" }, note),
];

export function casesView() {
  const runName = (/** @type {Case} */ item) => data.runs[item.run].name;
  /** @type {CaseColumn[]} */
  const columns = [
    { title: "Case", kind: "wide", value: problemOrder, cell: (item) => caseCell(item) },
    ...(data.runs.length > 1
      ? [{ title: "Run", value: runName, cell: (/** @type {Case} */ item) => [runName(item)] }]
      : []),
    ...figureColumn(
      "Median",
      (own) => own.median,
      (value, own) => html("span", { title: boundsText(own) }, time(value)),
    ),
    ...figureColumn(
      "p99",
      (own) => own.p99,
      (value) => time(value),
      (own) => html("span", { class: "soft", title: own.noTail }, "–"),
    ),
    ...figureColumn("Samples", (own) => own.samples, count),
    ...figureColumn(
      "Items",
      (own) => own.rate,
      (value) => rate(value),
    ),
    ...figureColumn(
      "Bandwidth",
      (own) => own.bytesRate,
      (value) => rate(value, "B"),
    ),
    ...figureColumn(
      "Compute",
      (own) => own.flopsRate,
      (value) => rate(value, "FLOP"),
    ),
    ...figureColumn("Of peak", (own) => own.peak, peakCell),
    { title: "Status", kind: "wide", value: (item) => item.status, cell: statusCell },
  ];
  const reasons = new Set(
    data.cases.flatMap(({ timing }) => timing?.noTail?.replace(/\d+ runs/, "several runs") ?? []),
  );
  return [
    card(
      "All cases",
      reasons.size > 0 && small(`Where p99 is blank: ${[...reasons].join("; or ")}.`),
      table(
        data.cases.toSorted((a, b) => Number(b.fails) - Number(a.fails)),
        columns,
        wordsOf,
      ),
    ),
  ];
}
