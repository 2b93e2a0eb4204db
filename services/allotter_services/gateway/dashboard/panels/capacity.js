// One card for each resource type, and the pool's counts.

import { byId, clipped, element, fill, span } from "../dom.js";
import { amount, counted, number, percent } from "../format.js";

export function showCapacity({ resources, hosts, allocations, waiting }) {
  byId("counts").textContent =
    `${counted(hosts, "host")} · ${number(allocations)} running · ${number(waiting)} waiting`;
  fill(byId("capacity"), resources, () => Object.entries(resources).map(card));
}

function card([type, { total, used, unit }]) {
  const fraction = total ? used / total : 0;
  return element(
    "article.card",
    element("header", clipped("h2", type), element("strong", total ? percent(fraction) : "–")),
    element("div.bar", span("full", 0, fraction)),
    element("p.note", `${amount(used, unit)} of ${amount(total, unit)}`),
  );
}
