// One problem in one run: its ranking, and those charts that have something to show.

import { chosen, chosenRun, link, menu, runMenu, viewChoices } from "./address.js";
import { casesOf, data, isFlat, isTimed, placed } from "./data.js";
import { card, deviceColour, deviceLabel, html, small, svg } from "./dom.js";
import {
  boundsText,
  byText,
  count,
  deviceName,
  problemName,
  rate,
  time,
  tuningName,
  variantName,
  withMicro,
} from "./format.js";
import { heatMap, neighbours, settingOf } from "./heat_map.js";
import { inColour, lineChart, logAxis, namedAxis } from "./plot.js";
import { otherDevices } from "./winners.js";

/** @typedef {import("./data.js").Timed} Timed */

const MOST_PLACES = 6;
const MOST_SIZE_TICKS = 30;

/** Those in a line of at least two points. @param {Timed[]} cases @param {(item: Timed) => unknown} placeOf */
const swept = (cases, placeOf) =>
  [...Map.groupBy(cases, (item) => `${item.device} ${variantName(item)}`).values()]
    .filter((items) => new Set(items.map(placeOf)).size > 1)
    .flat()
    .sort((a, b) => b.timing.rate - a.timing.rate);

/** @param {Timed} item @param {number} longest */
function timeBar({ timing, device }, longest) {
  const percent = (/** @type {number} */ nanoseconds) => `${(100 * nanoseconds) / longest}%`;
  const [x1, x2] = (timing.bounds ?? []).map(percent);
  return svg(
    "svg",
    { width: "100%", height: 6, style: "display: block", "aria-hidden": "true" },
    inColour(
      deviceColour(device),
      svg("rect", { class: "mark", width: percent(timing.median), height: 6, rx: 1, opacity: 0.7 }),
    ),
    x1 && svg("line", { class: "line", x1, x2, y1: 3, y2: 3, "stroke-linecap": "square" }),
  );
}

/** @param {number} run @param {import("./data.js").Winners} winners */
function rankings(run, winners) {
  const shown = winners.devices.flatMap(({ places }) =>
    places.slice(0, MOST_PLACES).map((place) => placed(run, place).timing),
  );
  const longest = Math.max(1, ...shown.map(({ bounds, median }) => bounds?.[1] ?? median));
  return winners.devices.map(({ best, verdict, places, isTie }) => {
    const first = placed(run, best);
    const rows = places.slice(0, MOST_PLACES).map((place) => {
      const item = placed(run, place);
      return html(
        "tr",
        {},
        html("td", {}, link({ case: item.id }, tuningName(item)), shown.length > 1 && timeBar(item, longest)),
        html("td", { class: "figure", title: boundsText(item.timing) }, time(item.timing.median)),
        html("td", { class: "soft" }, place.leads ? (isTie ? "tie" : "best") : place.margin),
      );
    });
    const all = {
      ...viewChoices("cases"),
      filter: `${problemName(first)} ${deviceName(first.device)}`,
      sort: "Median",
    };
    return card(
      deviceLabel(first.device, deviceName(first.device)),
      small(withMicro(verdict)),
      html("table", { class: "ranking" }, html("tbody", {}, ...rows)),
      places.length > MOST_PLACES && small(link(all, `${count(places.length - MOST_PLACES)} more`)),
    );
  });
}

/** @param {number} run @param {import("./data.js").Winners} winners */
function acrossDevices(run, winners) {
  const best = placed(run, winners.devices[0].best);
  const verdict = ` ${winners.isTie ? "takes" : "wins at"} ${time(best.timing.median)}; ${otherDevices(run, winners)}`;
  return (
    winners.devices.length > 1 && html("div", { class: "bar" }, html("span", {}, deviceLabel(best.device), verdict))
  );
}

/** @param {Timed[]} cases Those of one problem. */
function groupChart(cases) {
  // Where the work-group size made no difference to the launches, there was no sweep.
  const sized = swept(
    cases.filter(({ shape, timing }) => shape && !timing.ranIn && !timing.copyOf),
    (item) => item.shape,
  );
  if (!sized.length || isFlat(sized)) return null;
  const inOrder = sized.toSorted(
    (a, b) => Number(a.group) - Number(b.group) || byText(String(a.shape), String(b.shape)),
  );
  const shapes = [...new Set(inOrder.map((item) => String(item.shape)))];
  const title = "Median time by work-group size";
  const placeOf = (/** @type {Timed} */ item) => shapes.indexOf(String(item.shape));
  return card(
    title,
    small("Lower is better. Whiskers are 95% bounds."),
    lineChart(title, sized, namedAxis(shapes, "work-group size"), placeOf, (_, nanoseconds) => nanoseconds, time),
  );
}

/** @param {Timed[]} cases Those of one run. @param {import("./data.js").Problem} problem */
function sizeChart(cases, problem) {
  const sweeps = problem.settings
    .filter(({ isNumber }) => isNumber)
    .map(({ key }) => {
      const sized = neighbours(cases, problem, [key]).filter((item) => settingOf(item, key)?.isNumber);
      return { key, items: swept(sized, (item) => item.problem) };
    })
    .filter(({ items }) => items.length)
    .sort((a, b) => b.items.length - a.items.length);
  if (!sweeps.length) return null;
  const { key, items } = sweeps.find((own) => own.key === chosen("size")) ?? sweeps[0];
  const sizeOf = (/** @type {Timed} */ item) => Number(settingOf(item, key)?.value);
  const ticks = [...new Map(items.map((item) => [sizeOf(item), settingOf(item, key)?.short ?? ""]))].sort(
    ([a], [b]) => a - b,
  );
  // The axis is shifted by one where a size is zero, which has no logarithm.
  const shift = ticks[0][0] === 0 ? 1 : 0;
  const axis = logAxis(ticks[0][0] + shift, ticks[ticks.length - 1][0] + shift, count);
  const across = {
    share: (/** @type {number} */ size) => axis.share(size + shift),
    ticks: ticks.length > MOST_SIZE_TICKS ? axis.ticks : ticks,
    title: key,
  };
  const title = `Best throughput by ${key}`;
  return card(
    title,
    small("Items a second; higher is better. Whiskers are 95% bounds."),
    lineChart(
      title,
      items,
      across,
      sizeOf,
      ({ timing }, nanoseconds) => (timing.items * 1e9) / Math.max(nanoseconds, 1),
      rate,
    ),
    sweeps.length > 1 &&
      html(
        "div",
        { class: "bar" },
        menu(
          "Size",
          "size",
          sweeps.map((own) => [own.key, own.key]),
          key,
        ),
      ),
  );
}

export function problemView() {
  const run = chosenRun();
  const cases = casesOf[run].filter(isTimed);
  const all = data.runs[run].winners.map((winners) => ({ winners, item: placed(run, winners.devices[0].best) }));
  const shown = all.find(({ item }) => problemName(item) === chosen("problem")) ?? all.at(0);
  if (!shown) return [html("div", { class: "bar" }, runMenu()), html("p", {}, "No case of this run was timed.")];
  const problem = data.problems[shown.item.problem];
  return [
    html(
      "div",
      { class: "bar" },
      menu(
        "Problem",
        "problem",
        all.map(({ item }) => [problemName(item), problemName(item)]),
        problem.name,
      ),
      runMenu(),
    ),
    acrossDevices(run, shown.winners),
    html(
      "div",
      { class: "grid" },
      ...rankings(run, shown.winners),
      groupChart(neighbours(cases, problem, [])),
      sizeChart(cases, problem),
      heatMap(cases, problem),
    ),
  ];
}
