/**
 * @typedef {{median: number, bounds: number[] | null, p99: number | null, samples: number,
 *   rate: number, verified: string, clock: string, range: number[], bins: number[], percentiles: number[],
 *   limit: string | null, details: string}} Timing
 * @typedef {{run: string, workload: string, problem: string, device: string, variant: string,
 *   settings: Record<string, string | number>, group: number | null, shape: Cell, status: string, note: string,
 *   timing: Timing | null}} Case
 * @typedef {Case & {timing: Timing}} Timed
 * @typedef {{started: string, seed: number, fieldbench_version: string,
 *   machine: {processor: string, cores: number, system: string},
 *   devices: {name: string, driver: string}[]}} About
 * @typedef {string | number | null | undefined} Cell
 */

const MOST_ROWS = 200;
const MOST_CURVES = 6;

/** More labels would overlap, and take the browser seconds to lay out. */
const MOST_TICKS = 30;
const MOST_LABELLED_CELLS = 200;

/** Cases that take longer than this times the best would squeeze the distributions flat. */
const SLOWEST_CURVE = 1.5;

/** @param {string} id */
const element = (id) => /** @type {HTMLSelectElement} */ (document.getElementById(id));

/** @type {{runs: {name: string, about: About, notices: string[]}[], percentiles: number[], cases: Case[]}} */
const data = JSON.parse(element("data").textContent ?? "");
const timed = /** @type {Timed[]} */ (data.cases.filter((item) => item.timing));

/**
 * The charts read their labels as HTML.
 * @param {Cell} text
 */
const inert = (text) => String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;");

/** @param {Case} item */
const seriesOf = (item) => `${data.runs.length > 1 ? `${item.run}: ` : ""}${item.device}, ${item.variant}`;

/** @param {Cell} a @param {Cell} b */
const order = (a, b) =>
  typeof a === "number" && typeof b === "number" ? a - b : String(a ?? "\uffff").localeCompare(String(b ?? "\uffff"));

/** @template T, K @param {T[]} items @param {(item: T) => K} keyOf */
function groupBy(items, keyOf) {
  /** @type {Map<K, T[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    (groups.get(key) ?? groups.set(key, []).get(key))?.push(item);
  }
  return groups;
}

/** @param {Timed[]} items */
const bestRate = (items) => items.reduce((best, item) => Math.max(best, item.timing.rate), 0);

/** @param {Case} item @returns {Record<string, Cell>} */
const axesOf = ({ shape, variant, device, run, settings }) => ({ work_group_size: shape, variant, device, run, ...settings });

/**
 * Keeps the choice if it is still on offer.
 * @param {string} id @param {string[]} choices
 */
function offer(id, choices, preferred = 0) {
  const [menu, chosen] = [element(id), element(id).value];
  menu.replaceChildren(...choices.map((choice) => new Option(choice)));
  menu.value = choices.includes(chosen) ? chosen : choices[preferred] ?? choices[0];
  return menu.value;
}

/** @param {string} id @param {object[]} traces @param {object} xaxis @param {object} yaxis */
function draw(id, traces, xaxis, yaxis) {
  const axis = { automargin: true, exponentformat: "SI" };
  const layout = {
    margin: { t: 10, r: 10, b: 25, l: 60 },
    legend: { orientation: "h", y: -0.12, font: { size: 11 } },
    showlegend: true,
    xaxis: { ...axis, ...xaxis },
    yaxis: { ...axis, ...yaxis },
  };
  Reflect.get(window, "Plotly").react(id, traces, layout, { displayModeBar: false, responsive: true });
}

/** @param {Cell} value */
const short = (value) =>
  typeof value === "number" && value > 4096 && Math.log2(value) % 1 === 0 ? `2^${Math.log2(value)}` : inert(value ?? "none");

/** @param {number[]} values */
function logAxis(values) {
  const tickvals = [...new Set(values)];
  return tickvals.length > MOST_TICKS ? { type: "log" } : { type: "log", tickvals, ticktext: tickvals.map(short) };
}

/** @param {Timed[]} cases Those of one problem. */
function drawProblem(cases) {
  const sized = cases.filter((item) => item.group).sort((a, b) => order(a.group, b.group));
  const sizes = sized.map((item) => item.group ?? 0);
  const traces = [...groupBy(sized, seriesOf)].map(([name, items]) => ({
    name: inert(name),
    x: items.map((item) => item.group),
    y: items.map((item) => item.timing.median / 1e9),
    error_y: {
      array: items.map(({ timing }) => ((timing.bounds?.[1] ?? timing.median) - timing.median) / 1e9),
      arrayminus: items.map(({ timing }) => (timing.median - (timing.bounds?.[0] ?? timing.median)) / 1e9),
    },
  }));
  const seconds = { ticksuffix: "s", tickformat: "~s" };
  draw("groups", traces, logAxis(sizes), { ...seconds, rangemode: "tozero" });

  const fastest = [...cases].sort((a, b) => a.timing.median - b.timing.median).slice(0, MOST_CURVES);
  const close = fastest.filter((item) => item.timing.median <= SLOWEST_CURVE * fastest[0].timing.median);
  const named = close.map((item) => ({ name: inert(`${seriesOf(item)} ${item.shape ?? ""}`), ...item.timing }));
  const histograms = named.map(({ name, range: [low, high], bins, samples }) => ({
    name,
    x: bins.map((_, bin) => (low + ((bin + 0.5) * (high - low)) / bins.length) / 1e9),
    y: bins.map((count) => count / samples),
    mode: "lines",
    line: { shape: "hvh" },
    fill: "tozeroy",
  }));
  draw("histograms", histograms, seconds, { tickformat: ".0%" });

  const nines = data.percentiles.map((percent) => 100 / (100 - percent));
  const curves = named.map(({ name, percentiles }) => ({ name, x: nines, y: percentiles.map((time) => time / 1e9) }));
  const ticks = { type: "log", tickvals: [1, 2, 10, 100, 1000], ticktext: ["min", "p50", "p90", "p99", "p99.9"] };
  draw("percentiles", curves, ticks, seconds);
}

/**
 * The cases whose problem differs from `chosen`'s in `free` keys only.
 * @param {Timed} chosen @param {string[]} free
 */
function neighbours(chosen, free) {
  const held = Object.entries(chosen.settings).filter(([key]) => !free.includes(key));
  return timed.filter((item) => item.workload === chosen.workload && held.every(([key, value]) => item.settings[key] === value));
}

/** @param {Timed} chosen */
function drawWorkload(chosen) {
  const all = timed.filter((item) => item.workload === chosen.workload).map(axesOf);
  const variety = (/** @type {string} */ key) => new Set(all.map((axes) => axes[key])).size;
  const keys = Object.keys(axesOf(chosen)).sort((a, b) => variety(b) - variety(a));

  const size = offer("size", keys.filter((key) => typeof chosen.settings[key] === "number"));
  const scaled = neighbours(chosen, [size]).sort((a, b) => order(a.settings[size], b.settings[size]));
  const traces = [...groupBy(scaled, seriesOf)].map(([name, items]) => {
    const bySize = groupBy(items, (item) => item.settings[size]);
    return { name: inert(name), x: [...bySize.keys()], y: [...bySize.values()].map(bestRate) };
  });
  const sizes = scaled.map((item) => Number(item.settings[size]));
  draw("sizes", traces, logAxis(sizes), { title: { text: "items/s" }, rangemode: "tozero" });

  const free = [offer("across", keys), offer("down", keys, 1)];
  const cases = neighbours(chosen, free);
  const [across, down] = free.map((key) => [...new Set(cases.map((item) => axesOf(item)[key]))].sort(order));
  const cells = groupBy(cases, (item) => JSON.stringify(free.map((key) => axesOf(item)[key])));
  const z = down.map((y) => across.map((x) => bestRate(cells.get(JSON.stringify([x, y])) ?? []) || null));
  const [x, y] = [across, down].map((values) => values.map(short));
  const texttemplate = x.length * y.length > MOST_LABELLED_CELLS ? "" : "%{z:.3s}";
  const heat = { type: "heatmap", x, y, z, texttemplate, colorscale: "Viridis", colorbar: { exponentformat: "SI" } };
  draw("heat", [heat], { type: "category", showgrid: false }, { type: "category", showgrid: false });
}

/**
 * Sorts all rows, and shows the first few.
 * @param {string} id @param {string[]} header @param {Cell[][]} rows
 */
function fillTable(id, header, rows, sortedBy = -1, direction = 1) {
  const table = /** @type {HTMLTableElement} */ (document.getElementById(id));
  table.replaceChildren();
  const titles = table.createTHead().insertRow();
  header.forEach((title, column) => {
    const cell = titles.appendChild(document.createElement("th"));
    const button = cell.appendChild(document.createElement("button"));
    button.textContent = title;
    cell.setAttribute("aria-sort", column !== sortedBy ? "none" : direction > 0 ? "ascending" : "descending");
    button.onclick = () => {
      const next = column === sortedBy ? -direction : 1;
      fillTable(id, header, rows.sort((a, b) => next * order(a[column], b[column])), column, next);
    };
  });
  const body = table.createTBody();
  for (const cells of rows.slice(0, MOST_ROWS)) {
    const row = body.insertRow();
    cells.forEach((cell) => (row.insertCell().textContent = cell?.toLocaleString("en", { maximumFractionDigits: Number(cell) < 1000 ? 2 : 0 }) ?? ""));
  }
  table.createCaption().textContent = `${Math.min(rows.length, MOST_ROWS)} of ${rows.length}`;
}

function fillCases() {
  const header = ["run", "problem", "device", "variant", "group"];
  const start = (/** @type {Case} */ item) => [item.run, item.problem, item.device, item.variant, item.shape];
  const matches = (/** @type {Cell[]} */ row) => row.join(" ").includes(element("filter").value);
  const rows = timed.map((item) => [...start(item), item.timing.median, item.timing.p99, item.timing.rate, item.timing.clock, item.timing.verified, item.timing.limit, item.timing.details]);
  fillTable("cases", [...header, "median ns", "p99 ns", "items/s", "clock", "verified", "of limit", "details"], rows.filter(matches));
  const failures = data.cases.filter((item) => !item.timing).map((item) => [...start(item), item.status, item.note]);
  fillTable("failures", [...header, "status", "reason"], failures.filter(matches));
}

function drawCharts() {
  const cases = problems.get(element("problem").value);
  if (cases) {
    drawProblem(cases);
    drawWorkload(cases[0]);
  }
}

element("notices").textContent = data.runs.flatMap((run) => run.notices).join("\n");
const problems = groupBy(timed, (item) => item.problem);
const counts = [...problems.values()].map((cases) => cases.length);
offer("problem", [...problems.keys()], counts.indexOf(counts.reduce((a, b) => Math.max(a, b), 0)));
["problem", "size", "across", "down"].forEach((id) => (element(id).onchange = drawCharts));
element("filter").oninput = fillCases;
fillTable(
  "machines",
  ["run", "started", "fieldbench", "seed", "host", "devices"],
  data.runs.map(({ name, about: { started, fieldbench_version, seed, machine, devices } }) => [
    name,
    started,
    fieldbench_version,
    seed,
    `${machine.cores} x ${machine.processor}, ${machine.system}`,
    devices.map((device) => `${device.name} (${device.driver})`).join("\n"),
  ]),
);
fillCases();
drawCharts();
