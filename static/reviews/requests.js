// Writes through the REST API, one at a time and in order, so that quick keys cannot overtake each other.

let queue = Promise.resolve();
export const writes = { pending: 0, done: 0 };

export class Refused extends Error {
  constructor(message, signedOut = false) {
    super(message);
    this.signedOut = signedOut;
  }
}

// Read each time: signing in again in another tab changes it.
const csrfToken = () => document.cookie.match(/(?:^|; )callsheet_csrf=([^;]+)/)?.[1] ?? "";

async function send(method, path, body) {
  const reply = await fetch(`/api/v1/${path}`, {
    method,
    body: body && JSON.stringify(body),
    headers: { "Content-Type": "application/json", "X-CSRFToken": csrfToken() },
    signal: AbortSignal.timeout(30_000),
  }).catch(() => {
    throw new Refused("Callsheet cannot be reached.");
  });
  const answer = await reply.json().catch(() => null);
  if (reply.ok || (method === "DELETE" && reply.status === 404)) return answer;
  if (reply.status === 401) throw new Refused("You are signed out.", true);
  const reasons = reply.status < 500 && answer ? Object.values(answer).flat().filter((each) => typeof each === "string") : [];
  throw new Refused(reasons.join(" ") || `Callsheet answered ${reply.status}.`);
}

// `path` may be a function, for an id that an earlier write has yet to bring.
export function write(method, path, body) {
  writes.pending += 1;
  const sent = queue
    .then(() => send(method, typeof path === "function" ? path() : path, body))
    .finally(() => {
      writes.pending -= 1;
      writes.done += 1;
    });
  // The next write waits one step more, so that this one's caller has seen its answer.
  queue = sent.catch(() => {}).then(() => new Promise((resume) => setTimeout(resume)));
  return sent;
}

export const allWritten = () => queue;

export function link(text, href, options = {}) {
  return Object.assign(document.createElement("a"), { textContent: text, href, ...options });
}

export function showFailure(place, error, kept = "") {
  place.replaceChildren(`Not saved. ${error.message} ${kept}`);
  if (error.signedOut) place.append(" ", link("Sign in in a new tab", location.href, { target: "_blank" }), ", then save again.");
  place.hidden = false;
}
