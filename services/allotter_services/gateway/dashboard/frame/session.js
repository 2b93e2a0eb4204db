// Signing in and out. Either reloads the page, so nothing of the last token lingers.

import { asked } from "../lib/address.js";
import { call, token } from "../lib/api.js";
import { byId } from "../lib/dom.js";
import { report } from "../lib/faults.js";
import { pool } from "../lib/pool.js";

const RETRY_MS = 1000;
const PATIENCE_MS = 5000;

const dialog = byId("sign-in");

dialog.querySelector("form").addEventListener("submit", (event) => {
  event.preventDefault();
  token.set(byId("token").value.trim());
  location.reload();
});

byId("sign-out").addEventListener("click", () => {
  token.forget();
  location.reload();
});

addEventListener("token-wanted", () => {
  if (dialog.open) return;
  if (token.get()) byId("sign-in-note").textContent = "The gateway does not know that token.";
  token.forget();
  document.body.classList.add("signed-out");
  dialog.showModal();
});

/** Resolves once the gateway has said who is calling, which it is asked until it does or wants a token. */
export function openSession(onFailure) {
  return new Promise(async function attempt(resolve) {
    try {
      const { caller, default_pool } = await call("me", {}, { patience: PATIENCE_MS });
      pool.name = asked("pool") ?? default_pool;
      Object.assign(byId("sign-out"), { hidden: !token.get(), textContent: `Sign out ${caller.name}` });
      report(openSession, null);
      resolve();
    } catch (error) {
      report(openSession, error);
      if (error.status === 401) return;
      onFailure();
      setTimeout(attempt, RETRY_MS, resolve);
    }
  });
}
