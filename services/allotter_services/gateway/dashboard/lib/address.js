// What the page shows is in its address, so it can be shared, reloaded and gone back to.

/** These open a dialog over whichever view is showing. */
const DETAILS = ["host", "allocation", "booking", "maintenance", "free", "model"];
const NO_DETAILS = Object.fromEntries(DETAILS.map((name) => [name, null]));
const WORK_FILTERS = ["state", "user", "queue", "on", "name"];
const VIEWS = ["overview", "hosts", "work", "queues", "calendar"];

const listeners = [];

export const asked = (name) => new URLSearchParams(location.search).get(name) || null;
export const onMove = (listener) => listeners.push(listener);

export function currentView() {
  if (VIEWS.includes(asked("view"))) return asked("view");
  return WORK_FILTERS.some(asked) ? "work" : "overview";
}

/** The address of these parameters in this pool. */
export function addressOf(parameters) {
  const given = Object.entries({ pool: asked("pool"), ...parameters }).filter(([, value]) => value);
  return `?${new URLSearchParams(given)}`;
}

/** Changes some parameters, and keeps the others. A null removes one. */
export const change = (parameters, options) =>
  go(addressOf({ ...Object.fromEntries(new URLSearchParams(location.search)), ...parameters }), options);

export const closeDetails = () => change(NO_DETAILS);

export function follow(address) {
  const wanted = Object.fromEntries(new URLSearchParams(address));
  if (DETAILS.some((name) => name in wanted)) change({ ...NO_DETAILS, ...wanted });
  else go(address);
}

function go(address, { replace = false } = {}) {
  const same = address === (location.search || "?");
  history[replace || same ? "replaceState" : "pushState"](null, "", address === "?" ? location.pathname : address);
  moved();
}

const moved = () => listeners.forEach((listener) => listener());

addEventListener("popstate", moved);
addEventListener("click", (event) => {
  const link = event.target.closest?.("a[href^='?']:not([data-reloads])");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  follow(link.getAttribute("href"));
});
