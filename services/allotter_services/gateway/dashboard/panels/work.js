// The table of running and waiting work. Its filters, order and page are in the address.

import { isShown } from "../frame/views.js";
import { asked, change, onMove } from "../lib/address.js";
import { byId, element } from "../lib/dom.js";
import { amounts, moment, when } from "../lib/format.js";
import { hostsOf, link } from "../lib/links.js";
import { Pager } from "../lib/pager.js";
import { patch } from "../lib/patch.js";
import { poll } from "../lib/polling.js";
import { pool } from "../lib/pool.js";
import { empty, note } from "../lib/widgets.js";
import { endOf, needsOf, prospect, reasonOf, stateBadge } from "../lib/words.js";
import { showFilters } from "./work-filters.js";

const EVERY_MS = 3000; // reasons are worked out after the decisions that change them

const table = byId("work");
const pager = new Pager(byId("work-pager"), 50);
const sorters = [...table.querySelectorAll("[data-order]")];

const currentOrder = () =>
  sorters.some(({ dataset }) => dataset.order === asked("order")?.replace(/^-/, "")) ? asked("order") : "-since";

export function showWork() {
  const filters = showFilters();
  for (const button of sorters) {
    const { order } = button.dataset;
    button.addEventListener("click", () =>
      change({ order: currentOrder() === order ? `-${order}` : order, page: null }),
    );
  }
  onMove(markOrder);
  markOrder();
  poll({
    ask: () => isShown(table) && { ...filters(), order: currentOrder(), offset: pager.offset, limit: pager.size },
    load: (question) => pool.call("dashboard/work", question),
    show({ items, total }) {
      const isFiltered = Object.values(filters()).some(Boolean);
      const nothing = empty(
        "td",
        { colspan: 8 },
        isFiltered ? "No work passes these filters." : "Nothing runs or waits.",
      );
      patch(table.tBodies[0], items.length ? items.map(row) : element("tr", nothing));
      pager.show(total);
    },
    every: EVERY_MS,
  });
}

function markOrder() {
  for (const { dataset, parentElement } of sorters)
    parentElement.ariaSort =
      { [dataset.order]: "ascending", [`-${dataset.order}`]: "descending" }[currentOrder()] ?? null;
}

function row(work) {
  return element(
    "tr",
    { "data-key": work.name },
    element("th", { scope: "row" }, link("allocation", work.name)),
    element("td", stateBadge(work.state)),
    element("td", link("user", work.user)),
    element("td", link("queue", work.queue)),
    element(
      "td.needs",
      work.charge ? amounts(work.charge) : needsOf(work.request),
      work.reason && note(reasonOf(work)),
    ),
    element("td", hostsOf(work)),
    element("td.time.since", moment(work.since)),
    element("td.time.end", work.state === "waiting" ? prospect(work) : endOf(work) && when(endOf(work))),
  );
}
