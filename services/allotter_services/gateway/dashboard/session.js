// Signing in, and choosing a pool. Either reloads the page, so nothing of the last token or pool lingers.

import { get, token } from "./api.js";
import { byId, onSubmit } from "./dom.js";

const dialog = byId("sign-in");

onSubmit(dialog.querySelector("form"), (offered) => {
  token.set(offered.trim());
  location.reload();
});

byId("sign-out").addEventListener("click", () => {
  token.forget();
  location.reload();
});

byId("pool").addEventListener("change", ({ target }) => {
  location.search = new URLSearchParams({ pool: target.value });
});

export function askForToken() {
  if (dialog.open) return;
  if (token.get()) dialog.querySelector(".note").textContent = "The gateway does not know that token.";
  token.forget();
  dialog.showModal();
}

/** The name of the pool to show. */
export async function openSession() {
  const { caller, default_pool } = await get("me");
  const pool = new URLSearchParams(location.search).get("pool") || default_pool;
  Object.assign(byId("sign-out"), { hidden: !token.get(), textContent: `Sign out ${caller.name}` });
  byId("pool").replaceChildren(new Option(pool));
  document.title = `${pool} · allotter`;
  return pool;
}

export async function offerPools(current) {
  const names = new Set([current, ...(await get("pools")).items]);
  byId("pool").replaceChildren(...[...names].sort().map((name) => new Option(name, name, false, name === current)));
}
