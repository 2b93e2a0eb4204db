// One host on the map: its name, a bar for each device, and beneath them its fullest other resource.

import { element } from "../lib/dom.js";
import { number, percent } from "../lib/format.js";
import { addressOfName } from "../lib/links.js";
import { KEPT, modelName } from "../lib/words.js";

export const LEGEND = {
  full: "In use",
  shared: "Shared",
  free: "Free",
  stranded: "Free, but its host is short of something",
  reserved: "Reserved",
  held: "Held for a waiting request",
  booked: "Booked",
  tainted: "Tainted",
  unavailable: "Unavailable",
  load: "Fullest other resource",
};
const MOST_BARS = 32;

const usedColour = (device) => (device.shared ? "shared" : "full");
const freeColour = (tile) => (tile.stranded_by ? "stranded" : "free");
const hostColour = (tile) => (tile.state !== "ready" ? "unavailable" : tile.tainted ? "tainted" : "free");

export function coloursOf(tile) {
  const colours = ["load", hostColour(tile), freeColour(tile)];
  for (const device of tile.devices) colours.push(usedColour(device), device.kept);
  return colours;
}

/** What a tile shows, in lines of words. */
export function linesOf(tile) {
  const devices = [...Map.groupBy(tile.devices, modelName)].map(([name, all]) => {
    const sum = (part) => all.reduce((total, { used = 0, free = 0, kept }) => total + part({ used, free, kept }), 0);
    const shares = sum(({ free }) => (free < 1 ? free : 0));
    const others = KEPT.map((standing) => [
      sum(({ used, free, kept }) => (kept === standing ? 1 - used - free : 0)),
      standing,
    ]);
    const remarks = [[shares, "more in shares"], ...others]
      .filter(([count]) => count)
      .map(([count, word]) => `, ${number(count)} ${word}`);
    return `${name}: ${sum(({ free }) => Number(free === 1))} of ${all.length} free${remarks.join("")}`;
  });
  return [
    tile.state !== "ready" && tile.state,
    tile.tainted && "tainted",
    ...devices,
    tile.stranded_by && `stranded: short of ${tile.stranded_by}`,
    ...Object.entries(tile.load).map(([type, fraction]) => `${type}: ${percent(fraction)} used`),
  ].filter(Boolean);
}

export function tileLink(tile, attributes) {
  const load = Math.max(0, ...Object.values(tile.load));
  const label = [tile.name, ...linesOf(tile)].join("; ");
  const bars = tile.devices.length
    ? sample(tile.devices).map((device) => deviceBar(device, tile))
    : bar([
        ["load", load],
        [hostColour(tile), 1 - load],
      ]);
  return element(
    "a.tile",
    { ...attributes, href: addressOfName("host", tile.name), "aria-label": label, "data-name": tile.name },
    element("span.label", element("bdi", tile.name)),
    element("span.devices", bars),
    tile.devices.length > 0 && element("span.gauge", { style: { "--load": load } }),
  );
}

/** Where there are more devices than there is room for bars, each bar stands for several. */
const sample = (devices) =>
  devices.length <= MOST_BARS
    ? devices
    : Array.from({ length: MOST_BARS }, (_, at) => devices[Math.floor((at * devices.length) / MOST_BARS)]);

function deviceBar(device, tile) {
  const { used = 0, free = 0, kept } = device;
  return bar([
    [usedColour(device), used],
    [kept, kept ? 1 - used - free : 0],
    [freeColour(tile), free],
  ]);
}

/** From the bottom up. A bar of one colour is one element, since most are. */
function bar(parts) {
  const drawn = parts.filter(([, fraction]) => fraction > 0);
  if (drawn.length === 1) return element(`i.${drawn[0][0]}`);
  return element(
    "i.parted",
    drawn.map(([colour, fraction]) => element(`i.${colour}`, { style: { "flex-grow": Math.ceil(100 * fraction) } })),
  );
}
