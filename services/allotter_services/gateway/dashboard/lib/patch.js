// Brings part of the page up to date by changing only what differs, so a refresh takes no one's focus or selection.

import { present } from "./dom.js";

/** Nodes are told apart by `data-key`, links by their target, and all others by their order. */
export function patch(parent, ...children) {
  const focused = parent.contains(document.activeElement) && document.activeElement;
  const nodes = present(children).map((child) => (child instanceof Node ? child : new Text(child)));
  reconcile(parent, nodes);
  if (!focused || focused === document.activeElement) return;
  // A node loses the focus when it moves. If it has gone, its list takes the focus.
  (focused.isConnected ? focused : parent.closest("[tabindex]"))?.focus({ preventScroll: true });
}

const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? node.getAttribute?.("href") ?? ""}`;

function reconcile(parent, wanted) {
  const spare = Map.groupBy(parent.childNodes, identity);
  const nodes = wanted.map((node) => update(spare.get(identity(node))?.shift(), node));
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function update(node, wanted) {
  if (!node) return wanted;
  if (node.isEqualNode(wanted)) return node;
  if (node instanceof Text) return Object.assign(node, { data: wanted.data });
  for (const name of node.getAttributeNames()) if (!wanted.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of wanted.attributes) {
    if (name === "style")
      node.style.cssText = value; // the page's security policy forbids setting the attribute
    else if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  reconcile(node, [...wanted.childNodes]);
  return node;
}
