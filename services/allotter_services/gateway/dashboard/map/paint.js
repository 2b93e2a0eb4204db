// Paints the rows that are in sight, so the work does not grow with the pool.

export function paint(canvas, layout, { width, height, top }) {
  const scale = window.devicePixelRatio;
  Object.assign(canvas, { width: width * scale, height: height * scale });
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const context = canvas.getContext("2d");
  context.scale(scale, scale);

  // Gathered by colour, because changing colour costs more than a rectangle.
  const boxes = { free: [], stranded: [], unavailable: [], full: [], shared: [], load: [] };
  const box = (colour, ...bounds) => boxes[colour].push(bounds);
  const style = getComputedStyle(canvas);
  Object.assign(context, {
    font: `11px ${style.fontFamily}`,
    textBaseline: "top",
    fillStyle: style.getPropertyValue("--muted"),
  });

  const first = Math.floor(top / layout.pitch);
  layout.rows.slice(first, first + Math.ceil(height / layout.pitch) + 1).forEach((row, index) => {
    const y = (first + index) * layout.pitch - top;
    for (const place of row) {
      if (layout.labelHeight) context.fillText(shortened(context, place.tile.name, place.room), place.x, y + 1);
      paintHost(box, place, y + layout.labelHeight, layout);
    }
  });
  for (const [colour, all] of Object.entries(boxes)) {
    context.fillStyle = style.getPropertyValue(`--${colour}`);
    for (const bounds of all) context.fillRect(...bounds);
  }
}

function paintHost(box, { tile, x, width }, y, { barHeight, seam, loadHeight }) {
  const bar = (left, across, empty, filled, fraction) => {
    const rise = fraction && Math.max(1, Math.round(barHeight * fraction));
    box(empty, left, y, across, barHeight - rise);
    box(filled, left, y + barHeight - rise, across, rise);
  };
  const load = Math.max(0, ...Object.values(tile.load));
  if (!tile.devices.length) return bar(x, width - seam, tile.state === "ready" ? "free" : "unavailable", "load", load);

  const step = width / tile.devices.length;
  tile.devices.forEach(({ state, used }, index) => {
    const empty = state === "unavailable" ? state : tile.stranded_by ? "stranded" : "free";
    bar(x + index * step, step > 2 * seam ? step - seam : step, empty, state === "free" ? empty : state, used);
  });
  if (!loadHeight) return;
  box("free", x, y + barHeight + seam, width - seam, loadHeight);
  box("load", x, y + barHeight + seam, Math.round((width - seam) * load), loadHeight);
}

/** Keeps the end of a name, which is what tells neighbours apart. */
function shortened(context, name, room) {
  let text = name;
  for (let kept = Math.min(name.length, 40) - 1; kept > 0 && context.measureText(text).width > room; kept--) {
    text = `…${name.slice(-kept)}`;
  }
  return text;
}
