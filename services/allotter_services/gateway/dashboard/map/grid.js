// A scrolling grid of links that holds only the rows in sight, so its work does not grow with the pool.
// It is one stop for the Tab key, and the arrow keys move within it.

import { patch } from "../lib/patch.js";
import { empty } from "../lib/widgets.js";

const SPARE_ROWS = 2;

export class Grid {
  /** `draw(item, attributes)` makes an item's link, and `onDrawn` follows each drawing. Items have a `name`. */
  constructor(frame, draw, onDrawn) {
    Object.assign(this, { frame, draw, onDrawn, extent: frame.firstElementChild, items: null, current: null });
    frame.addEventListener("scroll", () => this.render());
    frame.addEventListener("keydown", (event) => this.move(event));
    frame.addEventListener("focusin", ({ target }) => {
      if (!target.dataset.name || target.dataset.name === this.current) return;
      this.current = target.dataset.name;
      this.render();
    });
    new ResizeObserver(() => requestAnimationFrame(() => this.render())).observe(frame);
  }

  show(items) {
    this.items = items;
    this.render();
  }

  /** The stylesheet gives the least width of a cell, and its height. */
  measure() {
    const style = getComputedStyle(this.frame);
    const [least, height] = ["--cell-width", "--cell-height"].map((name) => parseFloat(style.getPropertyValue(name)));
    return { columns: Math.max(Math.floor(this.extent.clientWidth / least), 1), height };
  }

  currentAt() {
    return Math.max(
      this.items.findIndex(({ name }) => name === this.current),
      0,
    );
  }

  render() {
    const { items, frame, extent } = this;
    if (!items || !frame.clientWidth) return;
    const { columns, height } = this.measure();
    extent.style.height = `${Math.ceil(items.length / columns) * height}px`;
    extent.style.setProperty("--columns", columns);

    const first = Math.max(Math.floor(frame.scrollTop / height) - SPARE_ROWS, 0) * columns;
    const end = Math.min(
      (Math.ceil((frame.scrollTop + frame.clientHeight) / height) + SPARE_ROWS) * columns,
      items.length,
    );
    const current = this.currentAt(); // it is drawn even out of sight, or it would lose the focus
    const places = new Set([current, ...Array.from({ length: end - first }, (_, at) => first + at)]);
    const cell = (at) => {
      const style = { "--column": at % columns, "--row": Math.floor(at / columns) };
      return this.draw(items[at], { style, tabindex: at === current ? 0 : -1 });
    };
    patch(extent, items.length ? [...places].sort((a, b) => a - b).map(cell) : empty("p", "No hosts to show."));
    this.onDrawn();
  }

  move(event) {
    if (!this.items?.length || event.altKey || event.metaKey) return;
    const { columns, height } = this.measure();
    const page = columns * Math.max(Math.floor(this.frame.clientHeight / height), 1);
    const steps = {
      ArrowRight: 1,
      ArrowLeft: -1,
      ArrowDown: columns,
      ArrowUp: -columns,
      PageDown: page,
      PageUp: -page,
    };
    const step = { ...steps, End: Infinity, Home: -Infinity }[event.key];
    if (!step) return;
    event.preventDefault();
    this.current = this.items[Math.min(Math.max(this.currentAt() + step, 0), this.items.length - 1)].name;
    this.render();
    const link = this.extent.querySelector("[tabindex='0']");
    link.focus({ preventScroll: true });
    link.scrollIntoView({ block: "nearest" });
  }
}
