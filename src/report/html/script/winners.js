// Each problem's winner, with its margin or its tie.

import { chosenRun, link, runMenu, viewChoices } from "./address.js";
import { data, placed } from "./data.js";
import { badge, card, deviceLabel, html, small } from "./dom.js";
import { problemName, problemOrder, rate, shortDeviceNames, time, tuningName, withMicro, wordsOf } from "./format.js";
import { table } from "./table.js";

/** @typedef {import("./data.js").Winners} Winners */

/** How the other devices' best cases compare with the winner. @param {number} run @param {Winners} winners */
export function otherDevices(run, { devices, caveat }) {
  const others = devices.slice(1).map(({ best }) => {
    const name = shortDeviceNames[placed(run, best).device];
    return best.leads ? `tie with ${name}` : `${name} takes ${best.margin}`;
  });
  return [...others, caveat].filter(Boolean).join("; ");
}

export function winnersView() {
  const run = chosenRun();
  const rows = data.runs[run].winners.map((winners) => ({
    winners,
    own: winners.devices[0],
    item: placed(run, winners.devices[0].best),
  }));
  const listed =
    rows.length === 0
      ? html("p", {}, "No case of this run was timed.")
      : table(
          rows,
          [
            {
              title: "Problem",
              kind: "wide",
              value: ({ item }) => problemOrder(item),
              cell: ({ item }) => [link({ ...viewChoices("charts"), problem: problemName(item) }, problemName(item))],
            },
            {
              title: "Fastest",
              kind: "wide",
              value: ({ item }) => shortDeviceNames[item.device],
              cell: ({ item, winners, own }) => {
                const isTie = winners.devices.length > 1 ? winners.isTie : own.isTie;
                return [
                  html(
                    "div",
                    { class: "winner" },
                    deviceLabel(item.device),
                    " ",
                    isTie && badge("plain", "tie"),
                    small(tuningName(item)),
                  ),
                ];
              },
            },
            {
              title: "Median",
              kind: "figure",
              value: ({ item }) => item.timing.median,
              cell: ({ item }) => [link({ case: item.id }, time(item.timing.median))],
            },
            {
              title: "Items",
              kind: "figure",
              value: ({ item }) => item.timing.rate,
              cell: ({ item }) => [rate(item.timing.rate)],
            },
            {
              title: "Margin",
              kind: "wide",
              cell: ({ item, winners, own }) => {
                const across = otherDevices(run, winners);
                if (!across) return [own.places.length > 1 ? withMicro(own.verdict) : small("the only timed case")];
                return [
                  across,
                  own.places.length > 1 && small(`On ${shortDeviceNames[item.device]}: ${withMicro(own.verdict)}`),
                ];
              },
            },
          ],
          ({ item }) => wordsOf(item),
        );
  const picker = runMenu();
  return [picker && html("div", { class: "bar" }, picker), card("The fastest case of each problem", listed)];
}
