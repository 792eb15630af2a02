// Old against new, the worst first.

import { link } from "./address.js";
import { caseAt } from "./data.js";
import { badge, card, deviceLabel, html, small, svg } from "./dom.js";
import { problemName, problemOrder, time, tuningName, wordsOf } from "./format.js";
import { mark } from "./plot.js";
import { table } from "./table.js";

/** @typedef {import("./data.js").Case} Case */

/** @param {Case} item @param {import("./address.js").Choices} choices What its link opens. */
export const caseCell = (item, choices = { case: item.id }) => [
  link(choices, problemName(item)),
  small(deviceLabel(item.device), `, ${tuningName(item)}`),
];

/** @param {Case | undefined} item */
export const outcomeText = (item) => (item?.timing ? time(item.timing.median) : (item?.status ?? "–"));

/** @param {number} ratio */
export const ratioText = (ratio) => `${ratio.toFixed(3)}×`;

/**
 * The ratio and its bounds, against the band of the threshold.
 * @param {import("./data.js").Verdict} verdict @param {number} threshold @param {number} reach The logarithm at either end.
 */
function ratioBar({ ratio, tone }, threshold, reach) {
  if (!ratio) return null;
  const x = (/** @type {number} */ value) => 80 + 76 * Math.max(-1, Math.min(1, Math.log(value) / reach));
  const half = x(1 + threshold) - 80;
  return svg(
    "svg",
    { class: tone, width: 160, height: 18, "aria-hidden": "true" },
    svg("rect", { x: 80 - half, width: 2 * half, height: 18, fill: "var(--rule)" }),
    svg("path", { d: "M80 0v18", stroke: "var(--soft)" }),
    svg("path", { class: "line", d: `M${x(ratio.low)} 9H${x(ratio.high ?? Infinity)}` }),
    mark(x(ratio.value), 9),
  );
}

/** @param {import("./data.js").Changes} changes */
export function changesView({ passes, threshold, paired, summary, remarks, rows }) {
  const pairs = rows.map(({ reasons, verdict, ...indices }) => {
    const [before, after] = [caseAt(0, indices.old), caseAt(1, indices.new)];
    return { before, after, reasons, verdict, item: /** @type {Case} */ (after ?? before) };
  });
  const reach =
    1.25 * rows.reduce((most, { verdict }) => Math.max(most, Math.abs(Math.log(verdict.ratio?.value ?? 1))), 0.15);
  // As in `compare`, runs that have nothing to compare do not pass.
  const [tone, result] = !passes
    ? ["bad", "gate fails"]
    : rows.some(({ verdict }) => verdict.ratio)
      ? ["good", "gate passes"]
      : ["doubt", "no timed case in common"];
  const method = `A change counts from ${Number((100 * threshold).toPrecision(12))}% on, where its 95% bounds exclude 1. The runs were sampled ${paired ? "side by side" : "separately"}.`;
  return [
    card(
      summary,
      html("p", { class: "soft" }, badge(tone, result), ` ${method}`),
      ...remarks.map((text) => html("small", { class: "lines" }, text)),
      table(
        pairs,
        [
          {
            title: "Case",
            kind: "wide",
            value: ({ item }) => problemOrder(item),
            cell: ({ item, before, after, reasons }) => [
              ...caseCell(item, { case: item.id, over: before?.timing && after?.timing ? before.id : "" }),
              ...reasons.map((text) => small(text)),
            ],
          },
          {
            title: "Old",
            kind: "figure",
            value: ({ before }) => before?.timing?.median,
            cell: ({ before }) => [outcomeText(before)],
          },
          {
            title: "New",
            kind: "figure",
            value: ({ after }) => after?.timing?.median,
            cell: ({ after }) => [outcomeText(after)],
          },
          {
            title: "New / old",
            kind: "figure",
            value: ({ verdict }) => verdict.ratio?.value,
            cell: ({ verdict: { ratio } }) => [ratio && ratioText(ratio.value)],
          },
          {
            title: "95% bounds",
            kind: "figure",
            cell: ({ verdict: { ratio } }) => [
              ratio && (ratio.high ? `${ratio.low.toFixed(3)} – ${ratio.high.toFixed(3)}` : "too few samples"),
            ],
          },
          { title: "← faster · slower →", cell: ({ verdict }) => [ratioBar(verdict, threshold, reach)] },
          {
            title: "Verdict",
            value: ({ verdict }) => verdict.word,
            cell: ({ verdict }) => [badge(verdict.tone, verdict.word)],
          },
        ],
        ({ item, verdict }) => `${wordsOf(item)} ${verdict.word}`,
      ),
    ),
  ];
}
