// The queue tree, in one resource type at a time. Every bar is drawn to the scale of the whole pool.

import { byId, clipped, element, fill, span } from "../dom.js";
import { amount, number } from "../format.js";

export class QueuesPanel {
  constructor(pool, view) {
    Object.assign(this, { pool, view, queues: [], sequence: null, chosen: null });
    byId("queue-type").addEventListener("change", ({ target }) => {
      this.chosen = target.value;
      this.show();
    });
  }

  async refresh() {
    if (this.sequence !== this.view.sequence)
      ({ items: this.queues, sequence: this.sequence } = await this.pool.get("queues"));
    this.show();
  }

  show() {
    const { resources } = this.view;
    const types = Object.keys(resources);
    const type = types.includes(this.chosen) ? this.chosen : (types.find((name) => resources[name].device) ?? types[0]);
    const stock = resources[type] ?? { total: 0 };
    byId("queue-type").hidden = !type;
    fill(byId("queue-type"), [types, type], () => types.map((name) => new Option(name, name, false, name === type)));
    fill(byId("queues"), [this.queues, type, stock.total], () =>
      inTreeOrder(this.queues).map((queue) => row(queue, type, stock)),
    );
  }
}

function inTreeOrder(queues) {
  const children = Map.groupBy(queues, (queue) => queue.parent);
  const beneath = (parent) => (children.get(parent) ?? []).flatMap((queue) => [queue, ...beneath(queue.name)]);
  return beneath(null);
}

function row(queue, type, { total, unit }) {
  const [used = 0, borrowed = 0, guarantee, limit] = ["used", "borrowed", "guarantee", "limit"].map(
    (part) => queue[part][type],
  );
  const path = queue.name.split(".");
  const mark = (kind, value) => value != null && span(kind, value / total, value / total);
  const terms = [
    guarantee != null && `guarantee ${amount(guarantee, unit)}`,
    limit != null && `limit ${amount(limit, unit)}`,
  ];
  const node = element(
    "li",
    element(
      "header",
      clipped("h3", path.at(-1)),
      queue.stopped && element("span.badge.bad", "stopped"),
      queue.waiting > 0 && element("span.badge.waits", `${number(queue.waiting)} waiting`),
      element("span.note", terms.filter(Boolean).join(" · ")),
      element("strong", amount(used, unit)),
    ),
    element(
      "div.bar",
      span("full", 0, (used - borrowed) / total),
      span("borrowed", (used - borrowed) / total, used / total),
      mark("guarantee", guarantee),
      mark("limit", limit),
    ),
  );
  node.style.setProperty("--depth", path.length - 1);
  return node;
}
