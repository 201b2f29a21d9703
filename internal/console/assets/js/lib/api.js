// Calls to the console's server, and the login that they need. The package inspect defines the queries and results.

import { Saved } from "./saved.js";

/** How long a call may take before the node counts as unreachable. Those that read data may have to wait for a leader. */
const timeoutOf = (name) => (["cluster", "login", "logout"].includes(name) ? 7000 : 20_000);

/** A failed call. Its status is HTTP's, or 0 if no answer came. */
export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

const saved = new Saved("sessionStorage", "session");

/** The result of the latest login (token, user, node, version, open), or null. */
export const session = () => JSON.parse(saved.value);

/** Has the event "ended", when the server has forgotten the login and wants a password. */
export const sessionEvents = new EventTarget();

export async function logIn(user, password) {
  saved.value = JSON.stringify(await post("login", { user, password }));
}

export async function logOut() {
  const { token } = session();
  saved.value = null;
  // If the node cannot be told, the token is still gone from here, and runs out there.
  await post("logout", {}, token).catch(() => {});
}

/** Posts a query to api/NAME, and returns its result or throws an ApiError. The signal cancels it. */
export async function call(name, query, signal) {
  const token = session()?.token;
  try {
    return await post(name, query, token, signal);
  } catch (error) {
    if (error.status !== 401) throw error;
  }
  if (session()?.token === token) await renew();
  return post(name, query, session()?.token, signal);
}

let renewal = null;

/** A node that restarts forgets its tokens. If it needs no password, this gets a new one, once for all waiting calls. */
function renew() {
  renewal ??= logIn("", "")
    .catch((error) => {
      if (error.status === 401) {
        saved.value = null;
        sessionEvents.dispatchEvent(new Event("ended"));
      }
      throw error;
    })
    .finally(() => (renewal = null));
  return renewal;
}

async function post(name, query, token, signal) {
  let response, body;
  try {
    response = await fetch(`api/${name}`, {
      method: "POST",
      headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
      body: JSON.stringify(query),
      signal: AbortSignal.any([AbortSignal.timeout(timeoutOf(name)), signal].filter(Boolean)),
    });
    body = await response.text();
  } catch {
    throw new ApiError(0, "The node does not answer.");
  }
  if (!response.headers.get("Content-Type")?.startsWith("application/json")) {
    // The API's answers are JSON, so this is from a proxy that stands before it.
    throw new ApiError(0, `The node does not answer (HTTP ${response.status}).`);
  }
  const result = JSON.parse(body);
  if (!response.ok) throw new ApiError(response.status, result.error);
  return result;
}
