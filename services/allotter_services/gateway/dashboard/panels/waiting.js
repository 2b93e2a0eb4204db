// The waiting requests, a page at a time, each with the reason that it was queued for.

import { byId, clipped, element, fill, onSubmit } from "../dom.js";
import { amounts, moment, number } from "../format.js";
import { report } from "../refresh.js";
import { explain } from "./explanation.js";

const PAGE = 50;

export class WaitingPanel {
  constructor(pool, view) {
    Object.assign(this, { pool, view, page: { sequence: null }, cursors: [] });
    byId("waiting-next").addEventListener("click", () => this.turn([...this.cursors, this.page.next_after]));
    byId("waiting-previous").addEventListener("click", () => this.turn(this.cursors.slice(0, -1)));
    onSubmit(byId("explain"), (name) => explain(pool, name));
  }

  async refresh() {
    if (this.page.sequence !== this.view.sequence) await this.load();
  }

  turn(cursors) {
    this.cursors = cursors;
    byId("waiting").scrollTop = 0;
    this.load().catch((error) => report(WaitingPanel.name, error));
  }

  async load() {
    const { cursors } = this;
    const page = await this.pool.get("waiting", { limit: PAGE, after: cursors.at(-1) });
    if (cursors !== this.cursors) return; // the page was turned meanwhile
    if (!page.items.length && cursors.length) return this.turn([]);
    this.page = page;
    byId("waiting-previous").hidden = !cursors.length;
    byId("waiting-next").hidden = page.next_after === null;
    byId("waiting-range").textContent =
      page.total > PAGE ? `${page.items.length} of ${number(page.total)}, by name` : "";
    fill(byId("waiting"), page.items, () =>
      page.items.length ? page.items.map((waiter) => this.row(waiter)) : [element("li.empty", "Nothing is waiting.")],
    );
  }

  row({ name, queue, request, reason, since }) {
    const button = element("button", "Explain");
    button.addEventListener("click", () => explain(this.pool, name));
    return element(
      "li",
      element("div", clipped("h3", name), clipped("p.note", `${queue} · since ${moment(since)}`)),
      element("div", clipped("p", needs(request, this.view.resources)), clipped("p.note", reason.message)),
      element("span.badge.waits", reason.code),
      button,
    );
  }
}

const times = (count, text) => (count > 1 ? `${number(count)} × ${text.includes(",") ? `(${text})` : text}` : text);

function needs(request, types) {
  const describe = ({ resources = {}, groups = [] }) =>
    [...groups.map((group) => times(group.count, amounts(group.resources, types))), amounts(resources, types)]
      .filter(Boolean)
      .join(", ");
  return times(request.count, (request.alternatives ?? [request]).map(describe).join(", or "));
}
