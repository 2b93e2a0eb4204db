// The map of hosts. It loads them all once, and from then on only those that have changed.

import { byId, onSubmit } from "../dom.js";
import { counted, number } from "../format.js";
import { openHost, showTooltip } from "./host.js";
import { layOut, tileAt } from "./layout.js";
import { paint } from "./paint.js";

const byName = new Intl.Collator("en", { numeric: true }).compare;
const hasDevice = (tile, state) => tile.devices.some((device) => device.state === state);
const FILTERS = {
  all: () => true,
  shared: (tile) => hasDevice(tile, "shared"),
  stranded: (tile) => tile.stranded_by,
  unavailable: (tile) => tile.state !== "ready" || hasDevice(tile, "unavailable"),
};

export class HostsPanel {
  constructor(pool, view) {
    Object.assign(this, { pool, view, tiles: new Map(), names: [], sequence: null });
    this.frame = byId("map");
    this.canvas = this.frame.querySelector("canvas");
    this.sought = byId("map-find").querySelector("input");
    this.arrange();

    const open = (tile) => tile && openHost(pool, view, tile);
    const under = ({ offsetX, offsetY }) => tileAt(this.layout, offsetX, offsetY + this.frame.scrollTop);
    this.canvas.addEventListener("pointermove", (event) => showTooltip(under(event), event));
    this.canvas.addEventListener("pointerleave", (event) => showTooltip(null, event));
    this.canvas.addEventListener("click", (event) => open(under(event)));
    onSubmit(byId("map-find"), (name) => open(this.tiles.get(name) ?? this.layout.rows[0]?.[0].tile));
    this.sought.addEventListener("input", () => this.arrange());
    byId("map-show").addEventListener("change", () => this.arrange());
    this.frame.addEventListener("scroll", () => this.paint());
    new ResizeObserver(() => this.arrange()).observe(this.frame);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.paint());
  }

  /** Returns how long to rest: longer after a large answer, so that a busy pool's map does not fill the gateway. */
  async refresh() {
    if (this.sequence === this.view.sequence) return;
    const began = performance.now();
    const { items, whole, sequence } = await this.pool.get("map", { since: this.sequence });
    if (whole) this.tiles.clear();
    for (const tile of items) this.tiles.set(tile.name, tile);
    if (whole || this.names.length !== this.tiles.size) this.names = [...this.tiles.keys()].sort(byName);
    this.sequence = sequence;
    if (whole || items.length) this.arrange();
    return Math.min(1000 + 2 * (performance.now() - began), 5000);
  }

  arrange() {
    const [wanted, sought] = [FILTERS[byId("map-show").value], this.sought.value.trim().toLowerCase()];
    const tiles = this.names
      .filter((name) => name.toLowerCase().includes(sought))
      .map((name) => this.tiles.get(name))
      .filter(wanted);
    this.layout = layOut(tiles, this.frame.clientWidth, this.frame.clientHeight);
    byId("map-extent").style.height = `${Math.max(this.layout.rows.length * this.layout.pitch - this.layout.gap, 0)}px`;
    byId("map-summary").textContent = this.sequence === null ? "Loading…" : summary(tiles);
    this.paint();
  }

  paint() {
    paint(this.canvas, this.layout, {
      width: this.frame.clientWidth,
      height: this.frame.clientHeight,
      top: this.frame.scrollTop,
    });
  }
}

function summary(tiles) {
  let shared = 0;
  const stranded = new Map();
  for (const tile of tiles) {
    for (const { type, state, used } of tile.devices) {
      if (state === "shared") shared++;
      if (tile.stranded_by && state !== "unavailable" && used < 1)
        stranded.set(type, (stranded.get(type) ?? 0) + 1 - used);
    }
  }
  const strandings = [...stranded].map(([type, free]) => `${number(Math.round(free * 100) / 100)} ${type} stranded`);
  return [counted(tiles.length, "host"), counted(shared, "shared device"), ...strandings].join(" · ");
}
