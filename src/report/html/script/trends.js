// Each case through many runs, with a ring at each run where it changed.

import { caseCell, outcomeText, ratioText } from "./changes.js";
import { caseAt, data, isTimed } from "./data.js";
import { badge, card, deviceColour, html, small, svg } from "./dom.js";
import { boundsText, problemOrder, wordsOf } from "./format.js";
import { caseMark, inColour, pathThrough } from "./plot.js";
import { table } from "./table.js";

/** @typedef {import("./data.js").Trend["changes"]} TrendChanges */

/** A trend spans at least this ratio, so that noise looks flat. */
const LEAST_SPAN = 1.4;

/** @param {(import("./data.js").Case | undefined)[]} items One for each run. @param {TrendChanges} changes @param {number} device */
function trendLine(items, changes, device) {
  const logs = items
    .filter(isTimed)
    .flatMap(({ timing }) => timing.bounds ?? [timing.median])
    .map(Math.log1p);
  const [low, high] = [Math.min(...logs), Math.max(...logs)];
  const x = (/** @type {number} */ run) => 8 + (264 * run) / (items.length - 1);
  const y = (/** @type {number} */ nanoseconds) =>
    22 - (32 * (Math.log1p(nanoseconds) - (low + high) / 2)) / Math.max(high - low, Math.log(LEAST_SPAN));
  const lines = items.map((item, run) => {
    const earlier = items[run - 1];
    return (
      isTimed(item) &&
      isTimed(earlier) &&
      svg("path", {
        class: "line",
        d: pathThrough([
          [x(run - 1), y(earlier.timing.median)],
          [x(run), y(item.timing.median)],
        ]),
      })
    );
  });
  const points = items.map((item, run) => {
    const [cx, cy] = [x(run), item?.timing ? y(item.timing.median) : 22];
    const change = changes.findLast((own) => own.run === run);
    const ring = svg("g", {}, change && svg("circle", { class: `line ${change.verdict.tone}`, cx, cy, r: 6.5 }));
    if (!item) return ring;
    const title = `${data.runs[run].title}: ${outcomeText(item)}${item.timing ? ` (${boundsText(item.timing)})` : ""}`;
    const cross = svg("path", {
      class: `line ${item.fails ? "bad" : "plain"}`,
      d: `M${cx - 3} ${cy - 3}l6 6m0-6l-6 6`,
    });
    const whisker = item.timing?.bounds?.map((bound) => [cx, y(bound)]);
    return caseMark(
      item.id,
      title,
      ring,
      item.timing ? svg("circle", { class: "mark", cx, cy, r: 2.5 }) : cross,
      svg("g", {}, whisker && svg("path", { class: "line thin", d: pathThrough(whisker) })),
    );
  });
  return svg(
    "svg",
    { width: 280, height: 44, role: "group", "aria-label": "Median time in each run" },
    inColour(deviceColour(device), ...lines, ...points),
  );
}

/** @param {TrendChanges[number]} change */
const changeLine = ({ run, verdict: { tone, word, ratio } }) =>
  html("p", {}, badge(tone, ratio ? `${word} ${ratioText(ratio.value)}` : word), ` at ${data.runs[run].title}`);

/** @param {import("./data.js").Trends} trends */
export function trendsView({ summary, rows }) {
  const series = rows.map(({ indices, changes, notes }) => {
    const items = indices.map((index, run) => caseAt(run, index));
    const present = items.filter((item) => item !== undefined);
    return { items, changes, notes, first: present[0], item: present[present.length - 1], last: items.at(-1) };
  });
  return [
    card(
      summary,
      small("Median time in each run, oldest first. A ring marks the run where a case changed."),
      table(
        series,
        [
          { title: "Case", kind: "wide", value: ({ item }) => problemOrder(item), cell: ({ item }) => caseCell(item) },
          {
            title: "Trend",
            kind: "wide",
            cell: ({ items, changes, item }) => [trendLine(items, changes, item.device)],
          },
          {
            title: "First",
            kind: "figure",
            value: ({ first }) => first.timing?.median,
            cell: ({ first }) => [outcomeText(first)],
          },
          {
            title: "Last",
            kind: "figure",
            value: ({ last }) => last?.timing?.median,
            cell: ({ last }) => [outcomeText(last)],
          },
          {
            title: "Changes",
            kind: "wide",
            value: ({ changes }) => changes.at(-1)?.run,
            cell: ({ changes, notes }) => [
              ...(changes.length ? changes.map(changeLine) : [small("none")]),
              ...notes.map(({ run, text }) => small(`At ${data.runs[run].name}: ${text}`)),
            ],
          },
        ],
        ({ item, changes }) => [wordsOf(item), ...changes.map(({ verdict }) => verdict.word)].join(" "),
      ),
    ),
  ];
}
