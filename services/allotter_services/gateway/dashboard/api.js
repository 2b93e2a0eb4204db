// Calls to the gateway. The token travels only in a header, which is why streams use fetch and not EventSource.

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

async function call(path, query = {}, { headers = {}, signal = AbortSignal.timeout(PATIENCE_MS), ...options } = {}) {
  const url = new URL(`v1/${path}`, document.baseURI);
  for (const [name, value] of Object.entries(query)) if (value != null) url.searchParams.set(name, value);
  if (token.get()) headers.Authorization = `Bearer ${token.get()}`;
  const response = await fetch(url, { headers, signal, ...options }).catch(() => {
    throw new Problem("the gateway does not answer");
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  const message = body.message ?? body.data?.reason.message ?? `the gateway answered ${response.status}`;
  throw new Problem(message, response.status);
}

export const get = async (path, query) => (await call(path, query)).json();

export class Pool {
  constructor(name) {
    this.root = `pools/${encodeURIComponent(name)}`;
  }

  get(path, query) {
    return get(`${this.root}/${path}`, query);
  }

  async post(path, body) {
    const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
    return (await call(`${this.root}/${path}`, {}, options)).json();
  }

  /** Batches of decisions from the id `from`, or from now, until the gateway ends the stream or the caller leaves. */
  async *decisions(from) {
    const response = await call(`${this.root}/decisions`, { from }, { signal: null });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    try {
      let unfinished = "";
      for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
        const events = (unfinished + chunk.value).split("\n\n");
        unfinished = events.pop();
        yield events.flatMap(decisionsIn);
      }
    } finally {
      reader.cancel().catch(() => {}); // a stream that broke has already said so
    }
  }
}

function decisionsIn(event) {
  const lines = event.split("\n");
  const found = lines
    .filter((line) => line.startsWith("data: "))
    .map((line) => JSON.parse(line.slice("data: ".length)));
  if (lines.includes("event: problem")) throw new Problem(found[0].message);
  return found;
}
