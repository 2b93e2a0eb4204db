// Flows hosts into rows like words on a page. Each device is one bar, so area stands for capacity.

// The width of a device's bar in pixels, largest first. If none fits, the map scrolls at one that is easier to read.
const BAR_WIDTHS = [28, 22, 18, 15, 12, 10, 9, 8, 7, 6, 5, 4, 3];
const SCROLLING_BAR_WIDTH = 5;
const BARS_FOR_NO_DEVICES = 2;

/** The largest layout that fits, as `rows` of `{ tile, x, width, room }` and the sizes that painting needs. */
export function layOut(tiles, width, height) {
  const bars = tiles.reduce((sum, tile) => sum + barsOf(tile), 0);
  const laidOut = (sizes) => ({ ...sizes, rows: flow(tiles, width, sizes) });
  for (const sizes of BAR_WIDTHS.map(sizesFor)) {
    if (bars * sizes.bar * sizes.pitch > width * height) continue;
    const layout = laidOut(sizes);
    if (layout.rows.length * layout.pitch - layout.gap <= height) return layout;
  }
  return laidOut(sizesFor(SCROLLING_BAR_WIDTH));
}

export function tileAt({ rows, pitch }, x, y) {
  return rows[Math.floor(y / pitch)]?.find((place) => x >= place.x && x < place.x + place.width)?.tile;
}

const barsOf = (tile) => tile.devices.length || BARS_FOR_NO_DEVICES;

function sizesFor(bar) {
  const barHeight = Math.round(bar * 1.6) + 2;
  const seam = bar >= 15 ? 2 : bar >= 4 ? 1 : 0;
  const loadHeight = bar >= 12 ? 3 : bar >= 6 ? 2 : 0;
  const labelHeight = bar >= 15 ? 15 : 0;
  const gap = Math.min(Math.round(bar * 0.9), 16);
  const pitch = labelHeight + barHeight + (loadHeight && seam + loadHeight) + gap;
  return { bar, barHeight, seam, loadHeight, labelHeight, gap, pitch };
}

function flow(tiles, rowWidth, { bar, gap, labelHeight }) {
  const rows = [];
  let x = Infinity;
  for (const tile of tiles) {
    const width = Math.min(barsOf(tile) * bar, rowWidth);
    const room = labelHeight ? Math.max(width, 4 * bar) : width;
    if (x + room > rowWidth) {
      rows.push([]);
      x = 0;
    }
    rows.at(-1).push({ tile, x, width, room });
    x += room + gap;
  }
  return rows;
}
