// The daemon's JSON API, and its access token.

const REQUEST_TIMEOUT_MS = 40_000; // the first device list may block for 25 s while devices connect
const STREAM_IDLE_TIMEOUT_MS = 15_000;
const RETRY_DELAY_MS = 2000;

export const credentials = {
  token: () => localStorage.getItem("paddock.token"),
  project: () => localStorage.getItem("paddock.project"),
  save(token, project) {
    localStorage.setItem("paddock.token", token);
    localStorage.setItem("paddock.project", project ?? "");
  },
  clear() {
    localStorage.removeItem("paddock.token");
    localStorage.removeItem("paddock.project");
  },
};

/** Builds a query string without the parameters that are absent or empty. */
export function buildQueryString(parameters) {
  const entries = Object.entries(parameters).filter(([, value]) => (value ?? "") !== "");
  return entries.length ? `?${new URLSearchParams(entries)}` : "";
}

export const buildJobPath = (job) => `/jobs/${encodeURIComponent(job)}`;
export const buildResultPath = (job, number) => `${buildJobPath(job)}/results/${encodeURIComponent(number)}`;
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function sendRequest(path, parameters, options) {
  const url = `api/v1${path}${buildQueryString({ ...parameters, project: credentials.project() })}`;
  const headers = { ...options.headers, Authorization: `Bearer ${credentials.token()}` };
  const reply = await fetch(url, { ...options, headers }).catch(() => {
    throw new Error("the daemon does not respond: run `paddock dashboard` for a new link");
  });
  if (reply.ok) return reply;
  const { error = `the daemon returned HTTP status ${reply.status}` } = await reply.json().catch(() => ({}));
  if (reply.status === 401) dispatchEvent(new CustomEvent("unauthorized", { detail: error }));
  throw Object.assign(new Error(error), { status: reply.status });
}

/** Creates one view's API client. `signal` aborts its requests on navigation. */
export function createApiClient(signal) {
  const bindMethod = (method) => async (path, parameters) => {
    const requestSignal = AbortSignal.any([signal, AbortSignal.timeout(REQUEST_TIMEOUT_MS)]);
    return (await sendRequest(path, parameters, { method, signal: requestSignal })).json();
  };
  return { get: bindMethod("GET"), post: bindMethod("POST"), follow: (...rest) => followJob(signal, ...rest) };
}

// Parses server-sent events from fetch, because EventSource cannot send an Authorization header.
async function* readEvents(path, lastId, signal) {
  const idleController = new AbortController();
  const startIdleTimer = () => setTimeout(() => idleController.abort(), STREAM_IDLE_TIMEOUT_MS);
  let timer = startIdleTimer();
  try {
    const headers = { "Last-Event-ID": lastId };
    const reply = await sendRequest(path, {},
      { headers, signal: AbortSignal.any([signal, idleController.signal]) });
    const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let buffer = "", chunk; !(chunk = await reader.read()).done; ) {
      clearTimeout(timer);
      timer = startIdleTimer();
      const blocks = (buffer + chunk.value).split("\n\n");
      buffer = blocks.pop();
      for (const block of blocks) {
        const fields = [...block.matchAll(/^(\w+): (.*)$/gm)].map((match) => match.slice(1));
        if (fields.length) yield Object.fromEntries(fields);
      }
    }
  } finally {
    clearTimeout(timer);
  }
}

/** Streams a job's updates until it ends, and reconnects after a connection failure. */
async function followJob(signal, job, resultCount, onUpdate, onError) {
  while (!signal.aborted) {
    try {
      for await (const { id, event, data } of readEvents(`${buildJobPath(job)}/events`, resultCount, signal)) {
        if (event === "end") return;
        if (event === "error") throw new Error(JSON.parse(data).error);
        onUpdate(JSON.parse(data), resultCount + 1);
        resultCount = Number(id);
      }
    } catch (error) {
      if (error.status < 500) throw error;
      onError("the connection to the daemon was lost. Reconnecting…");
    }
    await sleep(RETRY_DELAY_MS);
  }
}
