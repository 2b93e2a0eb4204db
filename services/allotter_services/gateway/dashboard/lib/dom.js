// Every element is made here, and every value becomes a text node or an attribute, so no name can become markup.

const SVG = "http://www.w3.org/2000/svg";
const SVG_TAGS = ["svg", "path", "rect", "line", "title"];

export const byId = (id) => document.getElementById(id);

/** Flattened, without the null, undefined, false and empty ones. */
export const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** `element("li.row.stale", { title: "Hint", style: { "--depth": 1 } }, ...children)`. Attributes are optional. */
export function element(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = SVG_TAGS.includes(tag) ? document.createElementNS(SVG, tag) : document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  const { style = {}, ...attributes } = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) if (value != null) node.setAttribute(name, value);
  for (const [name, value] of Object.entries(style)) node.style.setProperty(name, value);
  node.append(...present(children));
  return node;
}

export const joined = (children, separator = " · ") =>
  children.filter((child) => present([child]).length).map((child, at) => [at > 0 && separator, child]);
