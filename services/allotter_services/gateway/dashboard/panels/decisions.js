// The latest decisions. A pool can decide faster than anyone reads, so under load this shows samples.

import { byId, clipped, element } from "../dom.js";
import { moment } from "../format.js";
import { report } from "../refresh.js";

const SHOWN = 60;
const MOST_IN_A_SECOND = 300;
const TONES = {
  granted: "good",
  queued: "waits",
  revoking: "waits",
  denied: "bad",
  revoked: "bad",
  rejected: "bad",
  silent: "bad",
};

export class DecisionsPanel {
  constructor(pool, view) {
    Object.assign(this, { pool, view, last: 0, paused: false });
    byId("decisions-pause").addEventListener("click", ({ target }) => {
      this.paused = !this.paused;
      target.ariaPressed = this.paused;
    });
  }

  async refresh() {
    if (this.paused) return;
    const known = this.last || this.view.sequence !== null;
    const from = known ? Math.max(this.last, this.view.sequence - SHOWN) + 1 : null;
    byId("decisions-note").textContent = this.last && from > this.last + 1 ? "skipping ahead" : "";
    let [second, count] = [performance.now(), 0];
    for await (const decisions of this.pool.decisions(from)) {
      report(DecisionsPanel.name, null);
      if (this.paused || document.hidden) return;
      this.show(decisions.slice(-SHOWN));
      if (performance.now() - second > 1000) {
        [second, count] = [performance.now(), 0];
        byId("decisions-note").textContent = "";
      }
      if ((count += decisions.length) > MOST_IN_A_SECOND) return;
    }
  }

  show(decisions) {
    const list = byId("decisions");
    list.prepend(...decisions.map(row).reverse());
    while (list.children.length > SHOWN) list.lastChild.remove();
    this.last = Number(decisions.at(-1)?.id ?? this.last);
  }
}

function row({ id, time, type, subject, causesource, data }) {
  const kind = type.replace(/^allotter\.(allocation\.|command\.|request\.)?/, "");
  const hosts = [...new Set(data.members?.map((member) => member.host))];
  const where = hosts.length > 1 ? `on ${hosts.length} hosts` : hosts.length ? `on ${hosts[0]}` : "";
  const node = element(
    "li",
    element("time.note", moment(time)),
    element(`span.badge.${TONES[kind.split(".").at(-1)] ?? "plain"}`, kind.replace(".", " ")),
    clipped("h3", subject),
    clipped("span.note", data.reason?.message ?? where),
  );
  node.title = `Decision ${id}, on a command from ${causesource}`;
  return node;
}
