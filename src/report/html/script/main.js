// Draws the view and the case that the address names.

import { addressWith, choose, chosen, link, viewChoices } from "./address.js";
import { caseDialog } from "./case_dialog.js";
import { casesView } from "./cases.js";
import { changesView } from "./changes.js";
import { caseById, data, isTimed } from "./data.js";
import { setChildren } from "./dom.js";
import { problemView } from "./problem.js";
import { header, pageTitle, runsView } from "./runs.js";
import { trendsView } from "./trends.js";
import { winnersView } from "./winners.js";

/** @template {keyof HTMLElementTagNameMap} T @param {T} tag */
const partOfPage = (tag) => document.getElementsByTagName(tag)[0];

/** By their titles. The page opens on the first. */
function viewsOnOffer() {
  const { changes, trends } = data;
  /** @type {Map<string, () => import("./dom.js").Child[]>} */
  const offered = new Map();
  if (changes) offered.set("Changes", () => changesView(changes));
  if (trends) offered.set("Trends", () => trendsView(trends));
  if (data.cases.some(isTimed)) offered.set("Winners", winnersView).set("Charts", problemView);
  return [...offered.set("Cases", casesView).set("Runs", runsView)];
}

const views = viewsOnOffer();
const dialog = partOfPage("dialog");

/** The view stays as it is while a case opens and closes, and so keeps the focus. */
let drawnAddress = "";
const viewAddress = () => addressWith({ case: "", over: "" });

function drawView() {
  const [shown, view] = views.find(([title]) => title.toLowerCase() === chosen("view")) ?? views[0];
  setChildren(
    partOfPage("nav"),
    views.map(([title]) =>
      Object.assign(link(viewChoices(title.toLowerCase()), title), {
        id: `view-${title}`,
        ariaCurrent: title === shown ? "page" : null,
      }),
    ),
  );
  setChildren(partOfPage("main"), view());
  drawnAddress = viewAddress();
}

function drawPage() {
  const focused = document.activeElement?.id;
  if (viewAddress() !== drawnAddress) drawView();
  const item = caseById(chosen("case"));
  setChildren(dialog, item ? caseDialog(item, caseById(chosen("over"))) : []);
  if (!item) dialog.close();
  else if (!dialog.open) dialog.showModal();
  if (focused) document.getElementById(focused)?.focus();
}

document.title = `${pageTitle()} · fieldbench`;
setChildren(partOfPage("header"), header());
dialog.onclose = () => {
  if (!dialog.open && chosen("case")) choose({ case: "", over: "" });
};
dialog.setAttribute("closedby", "any");
addEventListener("hashchange", drawPage);
// A table draws its own changes.
addEventListener("remembered", () => (drawnAddress = viewAddress()));
drawPage();
