// A table that filters, sorts and pages. Only the rows of one page are ever elements.

import { chosen, remember } from "./address.js";
import { html, setChildren } from "./dom.js";
import { byText, count } from "./format.js";

/**
 * @template R
 * @typedef {{title: string, kind?: "figure" | "wide", cell: (row: R) => import("./dom.js").Child[],
 *   value?: (row: R) => number | string | undefined}} Column
 */

const PAGE_ROWS = 50;

/**
 * Rows without a value come last in either direction.
 * @template R @param {R[]} rows @param {Column<R>[]} columns @param {string} sort A title, after `-` to descend.
 */
function sorted(rows, columns, sort) {
  const valueOf = columns.find(({ title }) => title === sort.replace(/^-/, ""))?.value;
  if (!valueOf) return rows;
  const sign = sort.startsWith("-") ? -1 : 1;
  const keyed = rows.map((row) => ({ row, value: valueOf(row) }));
  keyed.sort(({ value: a }, { value: b }) => {
    if (a === undefined || b === undefined) return Number(a === undefined) - Number(b === undefined);
    return sign * (typeof a === "number" && typeof b === "number" ? a - b : byText(String(a), String(b)));
  });
  return keyed.map(({ row }) => row);
}

/** Micro may be typed as `u`. @param {string} text */
const folded = (text) => text.toLowerCase().replaceAll("µ", "u");

/** @template R @param {R[]} rows @param {Column<R>[]} columns @param {(row: R) => string} textOf */
export function table(rows, columns, textOf) {
  const filter = html("input", {
    type: "search",
    id: "filter",
    placeholder: "Filter by words",
    "aria-label": "Filter by words",
  });
  const [body, status] = [html("tbody"), html("small", { role: "status" })];
  const [previous, next] = ["Previous", "Next"].map((text) => html("button", {}, text));
  const heads = columns.map(({ title, kind, value }) => {
    const button = value && html("button", {}, title);
    if (button) button.onclick = () => update({ sort: chosen("sort") === title ? `-${title}` : title, page: "" });
    return html("th", { scope: "col", class: kind }, button ?? title);
  });
  /** @type {Map<R, string> | undefined} */
  let texts;
  let page = 1;

  /** @param {R} row @param {string[]} words */
  function matches(row, words) {
    texts ??= new Map(rows.map((own) => [own, folded(textOf(own))]));
    return words.every((word) => texts?.get(row)?.includes(word));
  }

  /** @param {import("./address.js").Choices} choices */
  function update(choices) {
    remember(choices);
    draw();
  }

  function draw() {
    const [words, sort] = [folded(chosen("filter")).match(/\S+/g), chosen("sort")];
    const kept = sorted(words ? rows.filter((row) => matches(row, words)) : rows, columns, sort);
    const pages = Math.ceil(kept.length / PAGE_ROWS);
    page = Math.max(1, Math.min(parseInt(chosen("page")) || 1, pages));
    const start = (page - 1) * PAGE_ROWS;
    const shown = kept.slice(start, start + PAGE_ROWS);
    setChildren(
      body,
      shown.map((row) =>
        html(
          "tr",
          {},
          ...columns.map(({ title, kind, cell }) => html("td", { class: kind, "data-title": title }, ...cell(row))),
        ),
      ),
    );
    columns.forEach(({ title }, column) => {
      heads[column].ariaSort = sort === title ? "ascending" : sort === `-${title}` ? "descending" : null;
    });
    const range = kept.length
      ? `${count(start + 1)}–${count(start + shown.length)} of ${count(kept.length)}`
      : "No rows";
    status.textContent = words ? `${range} that match, of ${count(rows.length)} in all` : range;
    previous.hidden = next.hidden = pages < 2;
    [previous.disabled, next.disabled] = [page === 1, page === pages];
  }

  /** @param {number} step */
  function turn(step) {
    update({ page: String(page + step) });
    // A disabled button would drop the focus.
    if (page === 1) next.focus();
    else if (next.disabled) previous.focus();
    filter.scrollIntoView({ block: "nearest" });
  }

  filter.value = chosen("filter");
  filter.oninput = () => update({ filter: filter.value, page: "" });
  previous.onclick = () => turn(-1);
  next.onclick = () => turn(1);
  draw();
  return html(
    "div",
    {},
    (rows.length > 1 || filter.value) && html("div", { class: "bar" }, filter),
    html(
      "div",
      { class: "scroll" },
      html("table", { class: "rows" }, html("thead", {}, html("tr", {}, ...heads)), body),
    ),
    html("div", { class: "bar" }, status, previous, next),
  );
}
