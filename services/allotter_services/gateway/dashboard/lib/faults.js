// The banner that says what is wrong.

import { byId } from "./dom.js";
import { sentence } from "./format.js";
import { patch } from "./patch.js";

const faults = new Map();

/** Shows or clears the fault of one source. A want of a token is no fault: the page asks for one. */
export function report(source, error) {
  if (error && error.status !== 401) faults.set(source, `${sentence(error.message)}.`);
  else faults.delete(source);
  if (error?.status === 401) dispatchEvent(new Event("token-wanted"));
  const text = [...new Set(faults.values())].join(" ");
  for (const banner of [byId("faults"), byId("details-faults")]) patch(banner, text);
}
