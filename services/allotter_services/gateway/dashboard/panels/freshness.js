// Says how far the page may be behind the log.

import { byId } from "../dom.js";
import { duration, number } from "../format.js";

let currentAt;

export function showFreshness(view, { lost = false } = {}) {
  if (!lost) currentAt = performance.now() - 1000 * view.age_seconds;
  const behind = lost || view.stale;
  const pill = byId("freshness");
  pill.className = `pill ${behind ? "behind" : "live"}`;
  document.body.classList.toggle("stale", behind);
  if (view.sequence === null) {
    pill.textContent = "No view";
    return;
  }
  const state = behind ? `Stale for ${duration((performance.now() - currentAt) / 1000)}` : "Live";
  pill.textContent = `${state} · decision ${number(view.sequence)}`;
}
