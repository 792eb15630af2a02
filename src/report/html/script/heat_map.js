// The best throughput at each pair of values of two keys.

import { chosen, link, menu } from "./address.js";
import { data, fastestOf, isFlat } from "./data.js";
import { card, html, small } from "./dom.js";
import { boundsText, byText, caseName, rate, shortDeviceNames, time } from "./format.js";

/**
 * @typedef {import("./data.js").Timed} Timed
 * @typedef {{name: string, setting?: string, of: (item: Timed) => {value: string, short: string} | undefined}} Dimension
 */

const MOST_CELLS_A_SIDE = 40;
const MOST_COLUMNS_IN_HALF = 4;

/**
 * The cases whose problem differs from `problem` only in the `free` keys.
 * @param {Timed[]} cases @param {import("./data.js").Problem} problem @param {(string | undefined)[]} free
 */
export function neighbours(cases, problem, free) {
  const held = (/** @type {typeof problem} */ { workload, settings }) =>
    JSON.stringify([workload, settings.filter(({ key }) => !free.includes(key)).map(({ key, value }) => [key, value])]);
  const own = held(problem);
  const isNear = data.problems.map((other) => held(other) === own);
  return cases.filter((item) => isNear[item.problem]);
}

/** @param {Timed} item @param {string} key */
export const settingOf = (item, key) => data.problems[item.problem].settings.find((own) => own.key === key);

/** The short forms of its values, in order. @param {Timed[]} cases @param {Dimension["of"]} valueOf */
function valuesOf(cases, valueOf) {
  const values = new Map(
    cases
      .map(valueOf)
      .filter((own) => own !== undefined)
      .map(({ value, short }) => [value, short]),
  );
  return [...values].sort(([a], [b]) => byText(a, b)).map(([, short]) => short);
}

/** Those that vary around the problem, the most varied first. @param {Timed[]} cases @param {import("./data.js").Problem} problem */
function dimensionsOf(cases, problem) {
  const word = (/** @type {string | null} */ value) => (value === null ? undefined : { value, short: value });
  const tuningKeys = new Set(neighbours(cases, problem, []).flatMap((item) => item.keys.map(({ key }) => key)));
  // No key has a space in its name, so none can be taken for one of these.
  /** @type {Dimension[]} */
  const all = [
    ...problem.settings.map(({ key }) => ({
      name: key,
      setting: key,
      of: (/** @type {Timed} */ item) => settingOf(item, key),
    })),
    ...[...tuningKeys].map((key) => ({
      name: key,
      of: (/** @type {Timed} */ item) => item.keys.find((own) => own.key === key),
    })),
    { name: "work-group size", of: (item) => word(item.timing.ranIn ? null : item.shape) },
    { name: "the variant", of: (item) => word(item.variant) },
    { name: "the device", of: (item) => word(shortDeviceNames[item.device]) },
  ];
  const sized = all.map((own) => ({
    ...own,
    size: valuesOf(neighbours(cases, problem, [own.setting]), own.of).length,
  }));
  return sized.filter(({ size }) => size > 1).sort((a, b) => b.size - a.size);
}

/** @param {Timed[]} cases Those of one run. @param {import("./data.js").Problem} problem */
export function heatMap(cases, problem) {
  const dimensions = dimensionsOf(cases, problem);
  if (
    dimensions.length < 2 ||
    isFlat(
      neighbours(
        cases,
        problem,
        dimensions.map(({ setting }) => setting),
      ),
    )
  )
    return null;
  const down = dimensions.find(({ name }) => name === chosen("down")) ?? dimensions[0];
  const others = dimensions.filter((own) => own !== down);
  const across = others.find(({ name }) => name === chosen("across")) ?? others[0];
  const near = neighbours(cases, problem, [across.setting, down.setting]).filter(
    (item) => across.of(item) && down.of(item),
  );
  const cells = Map.groupBy(near, (item) => JSON.stringify([across.of(item)?.short, down.of(item)?.short]));
  const top = near.reduce((most, item) => Math.max(most, item.timing.rate), 0);
  const values = [across, down].map((own) => valuesOf(near, own.of));
  const strides = values.map(({ length }) => Math.ceil(length / MOST_CELLS_A_SIDE));
  const [columns, rows] = values.map((own, side) => own.filter((_, place) => place % strides[side] === 0));

  /** @param {Timed[] | undefined} items */
  function cell(items) {
    if (!items) return html("td", { class: "soft" }, "–");
    const best = fastestOf(items);
    // The shade starts from zero, so that a small difference looks small.
    const style = `background: color-mix(in srgb, var(--soft) ${(50 * best.timing.rate) / top}%, transparent)`;
    const title = `${caseName(best)}: ${time(best.timing.median)} (${boundsText(best.timing)})`;
    return html("td", { style, title }, link({ case: best.id }, rate(best.timing.rate)));
  }

  const options = (/** @type {Dimension[]} */ own) =>
    own.map(({ name }) => /** @type {[string, string]} */ ([name, name]));
  const section = card(
    "Best throughput by two keys",
    html(
      "div",
      { class: "bar" },
      menu("Rows", "down", options(dimensions), down.name),
      menu("Columns", "across", options(others), across.name),
    ),
    html(
      "div",
      { class: "scroll" },
      html(
        "table",
        { class: "heat" },
        html("tr", {}, html("td"), ...columns.map((column) => html("th", { scope: "col" }, column))),
        ...rows.map((row) =>
          html(
            "tr",
            {},
            html("th", { scope: "row" }, row),
            ...columns.map((column) => cell(cells.get(JSON.stringify([column, row])))),
          ),
        ),
      ),
    ),
    small("Items a second. The shade runs from zero to the best."),
    strides.some((stride) => stride > 1) &&
      small(
        `This shows ${rows.length} of ${values[1].length} rows and ${columns.length} of ${values[0].length} columns, evenly spread.`,
      ),
  );
  section.classList.toggle("full", columns.length > MOST_COLUMNS_IN_HALF);
  return section;
}
