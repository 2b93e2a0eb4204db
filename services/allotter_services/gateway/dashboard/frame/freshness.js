// Asks after the pool every second, and says "Live" only while the gateway, the view and the allocator all are.

import { byId } from "../lib/dom.js";
import { report } from "../lib/faults.js";
import { counted, duration, number } from "../lib/format.js";
import { patch } from "../lib/patch.js";
import { refresh } from "../lib/polling.js";
import { pool } from "../lib/pool.js";

const EVERY_MS = 1000;
const SILENT_AFTER_MS = 3000;
const PATIENCE_MS = 10_000;
const ALLOCATOR_TROUBLES = {
  absent: ["No allocator", "no allocator is serving this pool, so nothing is being decided"],
  stalled: ["Not deciding", "the allocator has stopped answering commands"],
  unknown: ["No Kafka", "the gateway cannot reach Kafka, so it cannot tell whether the allocator is working"],
};

let answeredAt = null;
let askedAt = null; // of a question that is still unanswered
let failure = null;

export function watchPool() {
  const look = () => (document.hidden || askedAt ? showFreshness() : ask());
  setInterval(look, EVERY_MS);
  document.addEventListener("visibilitychange", look);
  look();
}

export const showNoAnswer = () => showPill("behind", "No answer");

async function ask() {
  askedAt = performance.now();
  showFreshness();
  try {
    pool.status = await pool.call("dashboard/status", {}, { patience: PATIENCE_MS });
    [answeredAt, failure] = [performance.now(), null];
    const { hosts, allocations, waiting } = pool.status;
    patch(byId("counts"), `${counted(hosts, "host")} · ${number(allocations)} running · ${number(waiting)} waiting`);
  } catch (error) {
    failure = error;
  }
  askedAt = null;
  showFreshness();
  refresh();
}

function showFreshness() {
  const { word, figure, error } = trouble() ?? {};
  report(showFreshness, error);
  document.body.classList.toggle("stale", Boolean(word));
  if (word) showPill("behind", word, figure);
  else if (pool.status?.allocator && performance.now() - answeredAt < EVERY_MS + 2 * SILENT_AFTER_MS)
    showPill("live", "Live", ` · decision ${number(pool.status.sequence)}`);
  else showPill("unsure", "Connecting");
}

function trouble() {
  const sinceAnswer = (performance.now() - answeredAt) / 1000;
  if (failure || (askedAt && performance.now() - askedAt > SILENT_AFTER_MS)) {
    const error = failure ?? new Error("the gateway does not answer");
    return {
      word: error.status ? "No view" : "No answer",
      figure: answeredAt && ` for ${duration(sinceAnswer)}`,
      error,
    };
  }
  if (pool.status?.stale) {
    const error = new Error("the projector is stopped or behind, so this is the pool as it was");
    return { word: "Stale", figure: ` for ${duration(pool.status.age_seconds + sinceAnswer)}`, error };
  }
  const [word, message] = ALLOCATOR_TROUBLES[pool.status?.allocator] ?? [];
  return word && { word, error: new Error(message) };
}

/** The word is apart from its figure, so that a screen reader announces only a change of state. */
function showPill(tone, word, figure) {
  byId("freshness").className = `pill ${tone}`;
  patch(byId("freshness-word"), word);
  patch(byId("freshness-figure"), figure);
}
