// Wires the panels to one pool.

import { Pool } from "./api.js";
import { HostsPanel } from "./map/panel.js";
import { showCapacity } from "./panels/capacity.js";
import { DecisionsPanel } from "./panels/decisions.js";
import { showFreshness } from "./panels/freshness.js";
import { QueuesPanel } from "./panels/queues.js";
import { WaitingPanel } from "./panels/waiting.js";
import { repeat, report } from "./refresh.js";
import { offerPools, openSession } from "./session.js";

async function start() {
  const name = await openSession();
  const pool = new Pool(name);
  // The pool's last known position and resource types, which every panel reads.
  const view = { sequence: null, resources: {} };

  async function refreshCapacity() {
    try {
      Object.assign(view, await pool.get("capacity"));
    } catch (error) {
      showFreshness(view, { lost: true });
      throw error;
    }
    showFreshness(view);
    showCapacity(view);
  }

  await refreshCapacity().catch((error) => report("capacity", error));
  repeat("capacity", refreshCapacity);
  repeat("pools", () => offerPools(name).then(() => 60_000), 5000);
  for (const Panel of [HostsPanel, QueuesPanel, WaitingPanel, DecisionsPanel]) {
    const panel = new Panel(pool, view);
    repeat(Panel.name, () => panel.refresh());
  }
}

start().catch((error) => report("session", error));
