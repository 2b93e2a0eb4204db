// The hosts that have devices of one model free, those with the most first.

import { asked } from "../lib/address.js";
import { element } from "../lib/dom.js";
import { amounts, counted, number } from "../lib/format.js";
import { link } from "../lib/links.js";
import { pool } from "../lib/pool.js";
import { note, table } from "../lib/widgets.js";

const SHOWN = 200;

export const free = {
  label: "Free now",
  title: () => [asked("model"), asked("free")].filter(Boolean).join(" "),
  load: (type) => pool.call("dashboard/free-hosts", { type, model: asked("model"), limit: SHOWN }),
  draw({ hosts, host_count }) {
    if (!host_count) return element("p.lead", "No host has any free.");
    return [
      element("p.lead", `${counted(host_count, "host")} ${host_count === 1 ? "has" : "have"} some free.`),
      table(["Host", "Whole", "In shares", "Also free there"], hosts.map(row)),
      host_count > hosts.length &&
        note(`The ${number(host_count - hosts.length)} with the least are on the map of hosts.`),
    ];
  },
};

function row({ name, free, free_shares, left, stranded_by }) {
  const others = Object.entries(left).filter(([type]) => !pool.deviceOf(type));
  return element(
    "tr",
    { "data-key": name },
    element("th", { scope: "row" }, link("host", name)),
    element("td", number(free)),
    element("td", free_shares ? number(free_shares) : "–"),
    element(
      "td",
      amounts(Object.fromEntries(others)),
      stranded_by && element("p.note.warning", `short of ${stranded_by}`),
    ),
  );
}
