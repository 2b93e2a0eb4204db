// The dialog that shows one host or one explanation.

import { byId, element } from "./dom.js";

const dialog = byId("details");
let latest = 0;

dialog.querySelector("button").addEventListener("click", () => dialog.close());

/** Opens at once, and shows the nodes that `load` gives, or why it failed. */
export async function showDetails(title, load) {
  const mine = ++latest;
  byId("details-title").textContent = title;
  byId("details-body").replaceChildren(element("p.note", "Asking…"));
  dialog.showModal();
  const nodes = await load().catch((error) => [element("p.fault", error.message)]);
  if (mine === latest) byId("details-body").replaceChildren(...nodes);
}
