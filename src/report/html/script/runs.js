// What ran, where and when, and what went wrong.

import { link, viewChoices } from "./address.js";
import { casesOf, data } from "./data.js";
import { badge, card, deviceLabel, facts, html, notice, small } from "./dom.js";
import { caseName, count, counted, date, deviceName, problemName } from "./format.js";

const MOST_REASONS = 3;

export function pageTitle() {
  const [first, last] = [data.runs[0].name, data.runs[data.runs.length - 1].name];
  if (data.changes) return `${last} against ${first}`;
  return data.trends ? `${data.runs.length} runs, from ${first} to ${last}` : first;
}

/** @param {number} run @param {string} role */
function runLine(run, role) {
  const { name, label, commit, started, machines, shard, isFinished } = data.runs[run];
  const cases = casesOf[run];
  const [timed, failed] = [cases.filter((item) => item.timing).length, cases.filter((item) => item.fails).length];
  const skipped = cases.length - timed - failed;
  const machine = machines.length > 1 ? `${machines.length} machines` : machines[0];
  const about = [
    role && `${role}: ${name}`,
    label,
    commit && `commit ${commit}`,
    shard && `shard ${shard}`,
    date(started),
    machine,
  ];
  const tally = [
    !isFinished && badge("doubt", `unfinished: ${data.runs[run].count}`),
    failed > 0 && badge("bad", `${count(failed)} of ${counted(cases.length, "case")} failed`),
    timed > 0 &&
      (failed || !isFinished
        ? badge("plain", `${count(timed)} timed`)
        : badge("good", `${counted(timed, "case")} timed, none failed`)),
    skipped > 0 && badge("plain", `${count(skipped)} skipped`),
  ];
  return html(
    "div",
    { class: "bar run" },
    html("span", { class: "soft" }, about.filter(Boolean).join(" · ")),
    ...tally,
  );
}

/** The commonest reasons why a run's cases failed or, if none was timed, were skipped. @param {number} run */
function failures(run) {
  const failed = casesOf[run].filter((item) => item.fails);
  const cases = failed.length || casesOf[run].some((item) => item.timing) ? failed : casesOf[run];
  if (!cases.length) return null;
  const groups = [...Map.groupBy(cases, (item) => `${item.status} ${item.note.split("\n")[0]}`).values()];
  const lines = groups
    .sort((a, b) => b.length - a.length)
    .slice(0, MOST_REASONS)
    .map(([item, ...others]) =>
      html(
        "div",
        {},
        html("strong", {}, `${item.status}: `),
        link({ case: item.id }, `${problemName(item)}, ${caseName(item)}`),
        others.length > 0 && ` and ${count(others.length)} more`,
        html("small", { class: "reason" }, item.note),
      ),
    );
  const all = link({ ...viewChoices("cases"), filter: failed.length ? "failed" : "skipped" }, "List them all");
  return notice(failed.length ? "bad" : "doubt", ...lines, cases.length > 1 && all);
}

function earlierFailures() {
  const names = data.runs
    .slice(0, -1)
    .filter((_, run) => casesOf[run].some((item) => item.fails))
    .map(({ name }) => name);
  const where = names.length > MOST_REASONS ? `${names.length} earlier runs` : names.join(", ");
  return (
    names.length > 0 && html("p", {}, link({ ...viewChoices("cases"), filter: "failed" }, `Cases failed in ${where}`))
  );
}

export function header() {
  const last = data.runs.length - 1;
  const lines = data.changes ? [runLine(0, "Old"), runLine(1, "New")] : [runLine(last, data.trends ? "Latest" : "")];
  return [
    html("div", { class: "brand" }, "fieldbench report"),
    html("h1", {}, pageTitle()),
    ...lines,
    html("div", { class: "legend" }, ...data.devices.map((_, device) => deviceLabel(device, deviceName(device)))),
    ...data.runs.flatMap((run) => run.notices).map((text) => notice("doubt", text)),
    failures(last),
    data.trends && earlierFailures(),
  ];
}

export const runsView = () =>
  data.runs.map((run, place) =>
    card(
      run.name,
      facts([
        ["Label", run.label],
        ["Commit", run.commit],
        ["Started", date(run.started)],
        [
          "Cases",
          `${count(casesOf[place].length)}, of which ${count(casesOf[place].filter((item) => item.fails).length)} failed`,
        ],
        ["Shard", run.shard],
        ["Machine", run.machines.join("\n")],
        ["Devices", run.drivers.join("\n")],
        ["Caches", run.cache],
        ["Seed", run.seed],
      ]),
      small(`Made by fieldbench ${run.fieldbench_version}`),
    ),
  );
