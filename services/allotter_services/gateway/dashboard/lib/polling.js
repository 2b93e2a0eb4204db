// Keeps each panel refreshing by itself, so that one that is slow or failing holds up no other.

import { onMove } from "./address.js";
import { report } from "./faults.js";
import { pool } from "./pool.js";

const SHORTEST_REST_MS = 1000;
const LONGEST_REST_MS = 5000;
const REST_PER_MS_OF_WAITING = 4; // so that a busy gateway is asked less often

const pollers = [];

/**
 * `ask()` gives the panel's question, or nothing while it is out of sight. `show` gets what `load` answers to it.
 * It is loaded at once when the question changes, again when the pool moves on, and otherwise `every` so many
 * milliseconds. A panel that is `timed` ignores the pool's moves.
 */
export function poll({ ask, load, show, every = 30_000, timed = false }) {
  const poller = new Poller({ ask, load, show, every, timed });
  pollers.push(poller);
  return poller;
}

export function refresh() {
  if (pool.status && !document.hidden) for (const poller of pollers) poller.tick();
}

class Poller {
  constructor(panel) {
    Object.assign(this, { panel, asked: null, turn: 0 });
  }

  /** Has it loaded again after its rest, whatever has changed. */
  again() {
    this.dueAt = 0;
  }

  tick() {
    const question = this.panel.ask();
    const asked = question ? JSON.stringify([pool.status.build, question]) : null;
    const now = performance.now();
    const hasMoved = !this.panel.timed && this.sequence !== pool.status.sequence;
    if (asked === this.asked && (now < this.restsUntil || !(hasMoved || now >= this.dueAt))) return;
    Object.assign(this, { asked, sequence: pool.status.sequence, restsUntil: Infinity, turn: this.turn + 1 });
    if (question) this.run(question, this.turn);
    else report(this, null);
  }

  async run(question, turn) {
    const began = performance.now();
    this.dueAt = began + this.panel.every;
    const outcome = await this.panel.load(question).then(
      (answer) => ({ answer }),
      (error) => ({ error }),
    );
    if (turn !== this.turn) return;
    const took = performance.now() - began;
    const rest = Math.min(Math.max(REST_PER_MS_OF_WAITING * took, SHORTEST_REST_MS - took), LONGEST_REST_MS);
    this.restsUntil = performance.now() + rest;
    report(this, outcome.error);
    if (outcome.error) this.again();
    else this.panel.show(outcome.answer, question);
  }
}

onMove(() => queueMicrotask(refresh)); // after the other listeners, which set what the panels ask
setInterval(refresh, 250);
