// The map of hosts. It loads them all once, and from then on only those that have changed.

import { isShown } from "../frame/views.js";
import { byId, element } from "../lib/dom.js";
import { counted, number } from "../lib/format.js";
import { patch } from "../lib/patch.js";
import { poll } from "../lib/polling.js";
import { pool } from "../lib/pool.js";
import { offer } from "../lib/widgets.js";
import { Grid } from "./grid.js";
import { coloursOf, LEGEND, tileLink } from "./tile.js";
import { Tooltip } from "./tooltip.js";

const byName = new Intl.Collator("en", { numeric: true }).compare;
const FILTERS = {
  all: () => true,
  free: (devices) => devices.some((device) => device.free === 1),
  shared: (devices) => devices.some((device) => device.shared),
  stranded: (_, tile) => tile.stranded_by,
  kept: (devices) => devices.some((device) => ["reserved", "held", "booked"].includes(device.kept)),
  tainted: (_, tile) => tile.tainted,
  unavailable: (devices, tile) => tile.state !== "ready" || devices.some((device) => device.kept === "unavailable"),
};

const [frame, filterMenu, modelMenu] = [byId("map"), byId("map-show"), byId("map-model")];
const tiles = new Map();
let names = [];
let position = {};

export function showMap() {
  const tooltip = new Tooltip(frame, tiles);
  const grid = new Grid(frame, tileLink, () => tooltip.show());
  for (const menu of [filterMenu, modelMenu]) menu.addEventListener("change", () => arrange(grid));
  poll({
    ask: () => isShown(frame),
    load: () => pool.call("map", position),
    show({ items, whole, sequence, build }) {
      if (whole) tiles.clear();
      for (const tile of items) tiles.set(tile.name, tile);
      if (whole || names.length !== tiles.size) names = [...tiles.keys()].sort(byName);
      position = { since: sequence, build };
      if (whole || items.length) arrange(grid);
    },
  });
}

function arrange(grid) {
  const [models, colours] = [new Set(), new Set(["full", "free"])];
  for (const tile of tiles.values()) {
    for (const { model } of tile.devices) if (model) models.add(model);
    for (const colour of coloursOf(tile)) colours.add(colour);
  }
  modelMenu.hidden = models.size < 2;
  offer(modelMenu, [["", "All models"], ...[...models].sort(byName).map((model) => [model, model])]);
  const legend = Object.entries(LEGEND).map(([kind, text]) => colours.has(kind) && element(`li.${kind}`, text));
  patch(byId("map-legend"), legend);

  const [passes, model] = [FILTERS[filterMenu.value], modelMenu.value];
  const shown = names
    .map((name) => tiles.get(name))
    .filter((tile) => {
      const devices = model ? tile.devices.filter((device) => device.model === model) : tile.devices;
      return (devices.length || !model) && passes(devices, tile);
    });
  patch(byId("map-summary"), shown.length < tiles.size && `${number(shown.length)} of `, counted(tiles.size, "host"));
  grid.show(shown);
}
