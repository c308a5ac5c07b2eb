// Requests to the node that served the page. URLs are relative, so a proxy may add a prefix.

const TIMEOUT_MS = 15_000;

/** The node answered, and said no. Any other failure means that it could not be reached. */
export class Refusal extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

export class Unreachable extends Error {}

export function get(route, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  return request(given.length ? `${route}?${new URLSearchParams(given)}` : route);
}

export function post(route, body) {
  return request(route, { method: "POST", body: JSON.stringify(body) });
}

async function request(route, options) {
  let response, body;
  try {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    response = await fetch(`v1/${route}`, { ...options, signal, cache: "no-store" });
    body = await response.json();
  } catch (cause) {
    throw new Unreachable("the node does not answer", { cause });
  }
  if (!response.ok) throw new Refusal(body);
  return body;
}
