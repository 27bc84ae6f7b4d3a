// Calls to the server. Paths are relative, so that the page also works under a proxy's prefix.

import { currentKey, replaceKey } from "./key.js";

export class Failure extends Error {
  /** `status` is 0 if no reply came. */
  constructor(message, status = 0, requestId = null) {
    super(message);
    Object.assign(this, { status, requestId });
  }
}

async function failureOf(response) {
  const body = await response.json().catch(() => null);
  const message = body?.error ?? `The reply was ${response.status} ${response.statusText}.`;
  return new Failure(String(message), response.status, response.headers.get("X-Request-Id"));
}

export async function request(path, options = {}) {
  const key = currentKey();
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  const sentAt = performance.now();
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new Failure("The server does not answer. Is inferd still running?");
  });
  if (response.status === 401 && (await replaceKey(key))) return request(path, options);
  if (!response.ok) throw await failureOf(response);
  const body = await response.blob();
  return { body, headers: response.headers, elapsed: performance.now() - sentAt };
}

export const jsonOf = async (reply) => JSON.parse(await reply.body.text());
export const requestJson = async (path, options) => jsonOf(await request(path, options));

export function modelPath(name, version) {
  return `v2/models/${encodeURIComponent(name)}${version ? `/versions/${version}` : ""}`;
}

/** Calls `step` again and again while the tab is in view, resting as long as it says to. */
export async function repeat(step) {
  for (;;) {
    const rest = document.hidden ? 250 : await step();
    await new Promise((resolve) => setTimeout(resolve, rest));
  }
}
