// The client for the server's HTTP API.

const KEY = "plangate-session";

export class Problem extends Error {
  constructor({ code, error }) {
    super(error);
    this.code = code;
  }
}

/** Fires `expired` when the server rejects the token, and `changed` when another tab signs in or out. */
export const session = new EventTarget();

/** This tab's half of the token. It matches only its own reviewer's cookie, so the tab never acts as someone else. */
let key = null;

addEventListener("storage", () => localStorage.getItem(KEY) !== key && session.dispatchEvent(new Event("changed")));

/** Loads the browser's stored session into this tab, and returns whether there is one. */
export function joinSession() {
  key = localStorage.getItem(KEY);
  return key !== null;
}

export async function signIn(token) {
  const headers = { Authorization: `Bearer ${encodeURIComponent(token)}` };
  const response = await request("/api/session", { method: "POST", headers });
  localStorage.setItem(KEY, (await response.json()).key);
}

export async function signOut() {
  await send("/api/session", { method: "DELETE" }).finally(() => localStorage.removeItem(KEY));
}

export async function get(path, signal) {
  return parse(await (await send(path, { signal })).text());
}

export async function post(path, body = {}) {
  const answer = await send(path, { method: "POST", body: JSON.stringify(body) });
  // The server has carried out the request, so a truncated body is not a failure.
  return answer.json().catch(() => null);
}

/** Yields server-sent events as `{name, data}`. `EventSource` is not used, as it cannot send the session header. */
export async function* events(path, signal) {
  const reader = (await send(path, { signal })).body.pipeThrough(new TextDecoderStream()).getReader();
  let [name, rest] = ["", ""];
  try {
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const lines = chunk.value.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop();
      for (const line of lines) {
        if (line.startsWith("event: ")) name = line.slice(7);
        else if (line.startsWith("data: ")) yield { name, data: parse(line.slice(6)) };
      }
    }
  } finally {
    reader.cancel().catch(() => {});
  }
}

/** Parses JSON without rounding large integers, because the reviewer must see the exact number that will be sent. */
export function parse(text) {
  if (!/[:,[]\s*-?\d{16}|^\s*-?\d{16}/.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_, value, { source }) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) ? JSON.rawJSON(source) : value,
  );
}

export function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

async function send(path, options) {
  const sent = key;
  try {
    return await request(path, { ...options, headers: { "Plangate-Session": sent } });
  } catch (problem) {
    if (problem.code === "unauthorized" && sent === localStorage.getItem(KEY)) {
      localStorage.removeItem(KEY);
      session.dispatchEvent(new Event("expired"));
    }
    throw problem;
  }
}

async function request(path, options) {
  const unreachable = { code: "unreachable", error: "the server cannot be reached" };
  const response = await fetch(path, options).catch(() => null);
  if (response?.ok) return response;
  throw new Problem((await response?.json().catch(() => null)) ?? unreachable);
}
