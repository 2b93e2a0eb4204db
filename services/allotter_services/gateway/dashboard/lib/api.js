// Calls to the gateway. None stays open, so any number of windows can share a browser's six connections.

const TOKEN = "allotter-token";
const PATIENCE_MS = 30_000;

export const token = {
  get: () => sessionStorage.getItem(TOKEN),
  set: (value) => sessionStorage.setItem(TOKEN, value),
  forget: () => sessionStorage.removeItem(TOKEN),
};

export class Problem extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

function unanswered() {
  throw new Problem("the gateway does not answer");
}

/** The answer to a GET, or to a POST if there is a `body`. The token travels only in a header. */
export async function call(path, query = {}, { body, patience = PATIENCE_MS } = {}) {
  const url = new URL(`v1/${path}`, document.baseURI);
  for (const [name, value] of Object.entries(query)) if (value != null) url.searchParams.set(name, value);
  const headers = token.get() ? { Authorization: `Bearer ${token.get()}` } : {};
  const options = { headers, signal: AbortSignal.timeout(patience) };
  if (body) {
    Object.assign(options, { method: "POST", body: JSON.stringify(body) });
    headers["Content-Type"] = "application/json";
  }
  const response = await fetch(url, options).catch(unanswered);
  if (response.ok) return response.json().catch(unanswered);
  const refusal = await response.json().catch(() => ({}));
  const message = refusal.message ?? refusal.data?.reason.message;
  if (!message) throw new Problem(`the gateway does not answer, and a proxy says ${response.status}`);
  throw new Problem(message, response.status);
}
