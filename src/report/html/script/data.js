// The data that the Rust side has written into the page. Times are in nanoseconds.

/**
 * @typedef {{key: string, value: string, short: string, isNumber: boolean}} Setting
 * @typedef {{name: string, workload: string, settings: Setting[]}} Problem
 * @typedef {{api: string, name: string}} Device
 * @typedef {{median: number, bounds?: [number, number], min: number, max: number, mean: number,
 *   stddev?: number, p90?: number, p99?: number, noTail?: string, samples: number, items: number,
 *   rate: number, verified: string, weakCheck?: string, clock: string, peak?: number, peakText?: string,
 *   details: string, bytesRate?: number, flopsRate?: number, ranIn?: string, copyOf?: string,
 *   percentiles: number[], bins: number[], trace: number[]}} Timing
 * @typedef {{run: number, problem: number, device: number, variant: string, keys: Setting[],
 *   group: number | null, shape: string | null, status: string, fails: boolean, note: string,
 *   timing: Timing | null, id: string}} Case
 * @typedef {Case & {timing: Timing}} Timed
 * @typedef {{index: number, leads: boolean, margin: string}} Place
 * @typedef {{best: Place, verdict: string, isTie: boolean, places: Place[]}} Standing
 * @typedef {{devices: Standing[], isTie: boolean, caveat: string | null}} Winners
 * @typedef {{name: string, title: string, label: string | null, commit: string | null, started: string,
 *   fieldbench_version: string, seed: string, cache: string, shard: string | null, machines: string[],
 *   drivers: string[], isFinished: boolean, count: string, notices: string[], winners: Winners[]}} Run
 * @typedef {{value: number, low: number, high: number | null}} Ratio
 * @typedef {{word: string, tone: string, ratio: Ratio | null}} Verdict
 * @typedef {{old: number | null, new: number | null, reasons: string[], verdict: Verdict}} Change
 * @typedef {{passes: boolean, threshold: number, paired: boolean, summary: string, remarks: string[],
 *   rows: Change[]}} Changes
 * @typedef {{indices: (number | null)[], changes: {run: number, verdict: Verdict}[],
 *   notes: {run: number, text: string}[]}} Trend
 * @typedef {{summary: string, rows: Trend[]}} Trends
 */

/**
 * @type {{runs: Run[], problems: Problem[], devices: Device[], ranks: number[], changes: Changes | null,
 *   trends: Trends | null, cases: Case[]}}
 */
export const data = JSON.parse(document.getElementById("data")?.textContent ?? "");

/** Each run's cases, in the order of its records. */
export const casesOf = data.runs.map(() => /** @type {Case[]} */ ([]));
for (const item of data.cases) {
  item.id = `${item.run}.${casesOf[item.run].length}`;
  casesOf[item.run].push(item);
}

/** @param {number} run @param {number | null} index @returns {Case | undefined} */
export const caseAt = (run, index) => (index === null ? undefined : casesOf[run]?.[index]);

/** @param {number} run @param {Place} place */
export const placed = (run, place) => /** @type {Timed} */ (casesOf[run][place.index]);

/** @param {Case | undefined} item @returns {item is Timed} */
export const isTimed = (item) => Boolean(item?.timing);

/** @param {string} id */
export function caseById(id) {
  const [run, index] = id.split(".").map(Number);
  return caseAt(run, index);
}

/** Rates within this ratio would be drawn as a flat line, or as one shade. */
const FLAT_RATIO = 1.02;

/** @param {Timed[]} items At least one. */
export function isFlat(items) {
  const best = fastestOf(items).timing.rate;
  return items.every(({ timing }) => timing.rate * FLAT_RATIO >= best);
}

/** @param {Timed[]} items At least one. */
export const fastestOf = (items) => items.reduce((a, b) => (b.timing.rate > a.timing.rate ? b : a));
