// After a save, the parts marked `data-fresh` are drawn again by the server. Open editors are not among them.

import { writes } from "./requests.js";

const stamp = () => (writes.pending ? NaN : writes.done);
let polledAt;

export async function refresh() {
  const askedAt = stamp();
  if (writes.pending) return;
  const reply = await fetch(location.href, { headers: { "HX-Request": "true" } }).catch(() => null);
  const html = reply?.ok && (await reply.text().catch(() => ""));
  if (!html || askedAt !== stamp()) return;
  const page = new DOMParser().parseFromString(html, "text/html");
  for (const part of document.querySelectorAll("[data-fresh]")) {
    const fresh = page.getElementById(part.id);
    if (fresh && !fresh.isEqualNode(part)) replace(part, fresh);
  }
  document.dispatchEvent(new Event("review:drawn"));
}

function replace(part, fresh) {
  const controls = (root) => [...root.querySelectorAll("a, button, summary, [data-stop]")];
  const focused = controls(part).indexOf(document.activeElement);
  const opened = [...part.querySelectorAll("details")].map((fold) => fold.open);
  const folds = fresh.querySelectorAll("details");
  if (folds.length === opened.length) folds.forEach((fold, index) => (fold.open = opened[index]));
  part.replaceWith(fresh);
  htmx.trigger(fresh, "htmx:load", { elt: fresh });
  if (focused >= 0) (controls(fresh)[focused] ?? fresh.closest("[data-stop]"))?.focus({ preventScroll: true });
}

// A poll that set out before a save would bring back what was there before it.
document.addEventListener("htmx:beforeRequest", () => (polledAt = stamp()));
document.addEventListener("htmx:beforeSwap", (event) => polledAt === stamp() || (event.detail.shouldSwap = false), true);
document.addEventListener("htmx:afterSwap", () => document.dispatchEvent(new Event("review:drawn")));
