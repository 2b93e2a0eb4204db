// Every element is made here, and every value becomes a text node, so no name can become markup.

export const byId = (id) => document.getElementById(id);

/** `element("li.row.stale", ...children)`. Children that are null, undefined or false are left out. */
export function element(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children.flat().filter((child) => child != null && child !== false));
  return node;
}

/** Text that may be cut short, and shows in full under the pointer. */
export const clipped = (spec, text) => Object.assign(element(`${spec}.clipped`, text), { title: text });

/** A part of a bar, from `start` to `end` as fractions of the bar. */
export function span(kind, start, end) {
  const part = element(`i.${kind}`);
  const percent = (fraction) => `${100 * Math.min(Math.max(fraction || 0, 0), 1)}%`;
  Object.assign(part.style, { left: percent(start), width: percent(end - start) });
  return part;
}

/** A list of terms and values, without those that have no value. */
export const facts = (entries) =>
  element(
    "dl",
    Object.entries(entries).flatMap(([term, value]) => (value ? [element("dt", term), element("dd", value)] : [])),
  );

const shown = new WeakMap();

/** Fills a node only if its data has changed, so that a refresh takes no one's focus or selection. */
export function fill(node, data, build) {
  const key = JSON.stringify(data);
  if (shown.get(node) !== key) node.replaceChildren(...build());
  shown.set(node, key);
}

export function onSubmit(form, action) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    action(form.querySelector("input").value);
  });
}
