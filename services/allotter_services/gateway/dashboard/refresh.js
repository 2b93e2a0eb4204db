// Keeps each panel refreshing by itself, so that one that is slow or failing holds up no other.

import { byId } from "./dom.js";
import { askForToken } from "./session.js";

const faults = new Map();

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Shows or clears the fault of one source. */
export function report(source, error) {
  if (error) faults.set(source, error.message);
  else faults.delete(source);
  if (error?.status === 401) askForToken();
  Object.assign(byId("faults"), { hidden: !faults.size, textContent: [...new Set(faults.values())].join(" · ") });
}

/** Runs `step` for ever while the tab is visible, resting between runs for as many milliseconds as it returns. */
export async function repeat(source, step, rest = 1000) {
  for (;;) {
    let wanted;
    try {
      if (!document.hidden) wanted = await step();
      report(source, null);
    } catch (error) {
      report(source, error);
    }
    await sleep(wanted ?? rest);
  }
}
