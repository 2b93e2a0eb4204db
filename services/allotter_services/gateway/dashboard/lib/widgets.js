// Small parts that several panels have.

import { element } from "./dom.js";
import { patch } from "./patch.js";

export const badge = (tone, text) => element(`span.badge.${tone}`, text);
export const note = (...children) => element("p.note", ...children);
export const empty = (tag, ...children) => element(`${tag}.empty`, ...children);

const percentage = (fraction) => `${(100 * Math.min(Math.max(fraction || 0, 0), 1)).toFixed(2)}%`;

/** A part of a bar, from `start` to `end` as fractions of the bar. */
export const span = (kind, start, end = start) =>
  element(`i.${kind}`, { style: { left: percentage(start), width: percentage(end - start) } });

/** A bar of `parts`, which gives the amount of each colour. */
export function stackedBar(parts) {
  const drawn = Object.entries(parts).filter(([, amount]) => amount > 0);
  return element(
    "div.stack",
    drawn.map(([kind, amount]) => element(`i.${kind}`, { style: { "flex-grow": Math.ceil(1000 * amount) } })),
  );
}

/** A list of terms and values, without those that have no value. */
export function facts(entries) {
  const rows = Object.entries(entries).map(([term, value]) => [term, element("dd", [value])]);
  const given = rows.filter(([, value]) => value.hasChildNodes());
  return element(
    "dl",
    given.map(([term, value]) => element("div", { "data-key": term }, element("dt", term), value)),
  );
}

export const section = (title, ...children) =>
  element("section", { "data-key": title }, element("h3", title), ...children);

export function table(headings, rows) {
  const head = headings.map((heading) => element("th", { scope: "col" }, heading));
  return element("table", element("thead", element("tr", head)), element("tbody", rows));
}

/** Fills a menu from pairs of a value and its text. */
export function offer(select, options, chosen = select.value) {
  patch(
    select,
    options.map(([value, text]) => element("option", { value, "data-key": value }, text)),
  );
  const value = options.some(([value]) => value === chosen) ? chosen : options[0]?.[0];
  if (select.value !== value) select.value = value;
}
