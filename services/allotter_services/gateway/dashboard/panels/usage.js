// Each queue's figures, beside a chart of its use over time.

import { isShown } from "../frame/views.js";
import { byId, element, joined } from "../lib/dom.js";
import { amount, amounts, duration, HOUR_MS, moment, number } from "../lib/format.js";
import { linkTo } from "../lib/links.js";
import { Pager } from "../lib/pager.js";
import { patch } from "../lib/patch.js";
import { poll } from "../lib/polling.js";
import { pool } from "../lib/pool.js";
import { note } from "../lib/widgets.js";
import { chart, seriesByQueue } from "./chart.js";
import { borrowing, loadQueues, offerTypes, queueHeading } from "./queues.js";

const EVERY_MS = 30_000;

const [list, typeMenu, periodMenu] = [byId("usage"), byId("usage-type"), byId("usage-period")];
const pager = new Pager(byId("usage-pager"), 25);
let [tree, use] = [null, null];

export function showUsage() {
  let isChosen = false;
  typeMenu.addEventListener("change", show);
  periodMenu.addEventListener("change", () => (isChosen = true));
  poll({
    ask: () => isShown(list) && { offset: pager.offset },
    load: loadQueues,
    show: (answer) => show((tree = answer)),
  });
  poll({
    ask: () => isShown(list) && { ...periodMenu.selectedOptions[0].dataset },
    load: loadUse,
    show(answer) {
      // A new pool's use would be a sliver of a day.
      const isNew = answer.rows.every(({ at }) => Date.parse(at) > answer.to - HOUR_MS);
      if (isNew && !isChosen) periodMenu.selectedIndex = 0;
      show((use = answer));
    },
    every: EVERY_MS,
    timed: true,
  });
}

/** The last step is the present one, which is still going on. */
async function loadUse(period) {
  const [seconds, steps] = [Number(period.seconds), Number(period.steps)];
  const from = (Math.floor(Date.now() / 1000 / seconds) - steps + 1) * seconds * 1000;
  const answer = await pool.call("usage", { by: "queue", from: new Date(from).toISOString(), step: seconds });
  return { rows: answer.rows, from, to: Date.parse(answer.to), stepMs: 1000 * seconds, steps };
}

function show() {
  if (!tree) return;
  const type = offerTypes(typeMenu, tree.totals);
  const series = use && seriesByQueue(use, type);
  pager.show(tree.queues.length);
  const offset = Math.min(pager.offset, (pager.last - 1) * pager.size);
  patch(
    list,
    tree.queues.slice(offset, offset + pager.size).map((queue) => row(queue, type, series)),
  );
}

function row(queue, type, series) {
  const term = (word, value) => value != null && `${word} ${amount(value, type)}`;
  const { budget, budget_left = {} } = queue;
  const left = budget && `${amounts(budget_left)} hours left of this ${budget.per}'s budget`;
  const running = linkTo({ queue: queue.name, state: "running" }, `${number(queue.running)} running`);
  return element(
    "li",
    { "data-key": queue.name },
    element(
      "div",
      queueHeading(queue),
      element(
        "div.figures",
        { style: { "--depth": queue.name.split(".").length - 1 } },
        element(
          "p",
          element("strong", amount(queue.used[type] ?? 0, type)),
          " ",
          element("span.note", `${type} now · `, running),
        ),
        note(joined([borrowing(queue), term("guarantee", queue.guarantee[type]), term("limit", queue.limit[type])])),
        note(left),
      ),
    ),
    series && useOf(queue, type, series.get(queue.name) ?? Array(use.steps).fill(0)),
  );
}

function useOf(queue, type, means) {
  const peak = `highest mean over ${duration(use.stepMs / 1000)}: ${amount(Math.max(...means), type)}`;
  const label = (at) => `${moment(use.from + at * use.stepMs)}: ${amount(means[at], type)} ${type}`;
  const marks = { guarantee: queue.guarantee[type], limit: queue.limit[type] };
  return element(
    "figure",
    chart(means, marks, label, `Use of ${type} by ${queue.name}: ${peak}, and lately ${amount(means.at(-1), type)}`),
    element("figcaption.note", element("span", moment(use.from)), element("span", peak), element("span", "now")),
  );
}
