// The queue tree, in one resource type at a time. Every bar is drawn to the scale of the whole pool.

import { isShown } from "../frame/views.js";
import { byId, element, joined } from "../lib/dom.js";
import { amount, amounts, number } from "../lib/format.js";
import { link, linkTo } from "../lib/links.js";
import { patch } from "../lib/patch.js";
import { poll } from "../lib/polling.js";
import { pool } from "../lib/pool.js";
import { badge, note, offer, span } from "../lib/widgets.js";

const SHOWN = 50;

const [list, menu] = [byId("queues"), byId("queue-type")];

export function showQueues() {
  let loaded;
  const show = () => {
    const { queues, totals } = loaded;
    const type = offerTypes(menu, totals);
    const rows = queues.slice(0, SHOWN).map((queue) => row(queue, type, totals[type]?.total));
    patch(
      list,
      rows,
      queues.length > SHOWN && element("li", linkTo({ view: "queues" }, `See all ${number(queues.length)}`)),
    );
  };
  menu.addEventListener("change", show);
  poll({ ask: () => isShown(list), load: loadQueues, show: (answer) => show((loaded = answer)) });
}

/** The `queues` in the order of their tree, and the pool's `totals`. */
export async function loadQueues() {
  const { queues, capacity } = await pool.call("contents");
  const children = Map.groupBy(queues, (queue) => queue.parent);
  const beneath = (parent) => (children.get(parent) ?? []).flatMap((queue) => [queue, ...beneath(queue.name)]);
  return { queues: beneath(null), totals: capacity.resources };
}

/** Returns the type that is chosen, which at first is a device if the pool has any. */
export function offerTypes(select, totals) {
  const types = Object.keys(totals).sort((one, other) => pool.countsDevices(other) - pool.countsDevices(one));
  select.hidden = !types.length;
  offer(
    select,
    types.map((type) => [type, type]),
  );
  return select.value;
}

export function queueHeading({ name, stopped, waiting }) {
  const path = name.split(".");
  return element(
    "h3.queue",
    { style: { "--depth": path.length - 1 } },
    link("queue", name, path.at(-1)),
    stopped && badge("bad", "stopped"),
    waiting > 0 && linkTo({ queue: name, state: "waiting" }, badge("waits", `${number(waiting)} waiting`)),
  );
}

export const borrowing = ({ borrowed }) =>
  Object.keys(borrowed).length > 0 && element("span.borrows", `borrows ${amounts(borrowed)}`);

function row(queue, type, total) {
  const [used = 0, borrowed = 0, guarantee, limit] = ["used", "borrowed", "guarantee", "limit"].map(
    (part) => queue[part][type],
  );
  const mark = (kind, value) => value != null && span(kind, value / total);
  const term = (word, value) => value != null && `${word} ${amount(value, type)}`;
  return element(
    "li",
    { "data-key": queue.name },
    element(
      "header",
      queueHeading(queue),
      note(joined([borrowing(queue), term("guarantee", guarantee), term("limit", limit)])),
      element("strong", amount(used, type)),
    ),
    element(
      "div.bar",
      span("full", 0, (used - borrowed) / total),
      span("borrowed", (used - borrowed) / total, used / total),
      mark("guarantee", guarantee),
      mark("limit", limit),
    ),
  );
}
