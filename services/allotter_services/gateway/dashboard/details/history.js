// The decisions about the host or job that is open. It follows new ones, and reads back through the log in stretches.

import { decisionRow } from "../lib/decisions.js";
import { byId, element } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { patch } from "../lib/patch.js";
import { poll } from "../lib/polling.js";
import { pool } from "../lib/pool.js";
import { note } from "../lib/widgets.js";

const STRETCHES_AT_A_TIME = 5;
const ENOUGH = 30;
const MOST_SHOWN = 1000;

const section = byId("history");
let story = null;

/** `wanted()` gives the `kind` and `name` that are open. */
export function showHistory(wanted) {
  const ask = () => {
    const { kind, name } = wanted() ?? {};
    const key = ["host", "allocation"].includes(kind) && JSON.stringify([pool.status.build, kind, name]);
    if (story?.key !== key) story = key ? new Story(key, kind, name) : null;
    return story && { key, reach: story.stretches > 0 && story.first };
  };
  poll({ ask, load: () => story.extended(), show });
  section.addEventListener("click", ({ target }) => {
    if (!target.closest("button")) return;
    story.stretches = STRETCHES_AT_A_TIME;
    show(story);
  });
}

class Story {
  constructor(key, kind, name) {
    Object.assign(this, { key, kind, name, decisions: new Map(), first: null, last: null });
    this.stretches = STRETCHES_AT_A_TIME; // how many more to read back before the reader must ask
  }

  async extended() {
    const goesBack = this.stretches > 0;
    const range = this.last === null ? {} : goesBack ? { to: this.first - 1 } : { from: this.last + 1 };
    const { items, first, last, more } = await pool.call("dashboard/history", {
      kind: this.kind,
      name: this.name,
      ...range,
    });
    if (range.from < first) this.decisions.clear(); // it fell too far behind to join the two
    if (!(range.from >= first)) Object.assign(this, { first, more });
    if (!range.to) this.last = last;
    for (const item of items) this.decisions.set(Number(item.id), item);
    const hasBegun = this.kind === "allocation" && items.some((it) => it.id === it.allocation_id && it.id >= first);
    if (goesBack) this.stretches = !more || hasBegun || items.length >= ENOUGH ? 0 : this.stretches - 1;
    return this;
  }
}

function show({ decisions, name, first, more, stretches }) {
  const latest = [...decisions].sort(([one], [other]) => other - one).slice(0, MOST_SHOWN);
  const reach = first > 1 && `Searched back to decision ${number(first)}. `;
  const further =
    latest.length < MOST_SHOWN &&
    element("button", { "aria-disabled": stretches > 0 }, stretches ? "Searching…" : "Look further back");
  section.hidden = false;
  patch(
    section,
    element("h3", "History"),
    element(
      "ol",
      latest.map(([, decision]) => decisionRow(decision, name)),
    ),
    note(!latest.length && "Nothing found. ", reach, more && further),
  );
}
