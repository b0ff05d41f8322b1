// The place that the keys act on: the conversation, a turn, a tool call or a finding. Each is marked `data-stop`.

import { reveal } from "./editors.js";

const stops = () => [...document.querySelectorAll("[data-stop]")];
const linked = document.getElementById(location.hash.slice(1))?.closest("[data-stop]");
let cursorId = linked?.id;

export const cursor = () => document.getElementById(cursorId) ?? stops()[0];

function mark() {
  for (const stop of document.querySelectorAll(".current[data-stop]")) stop.classList.remove("current");
  cursor().classList.add("current");
}

export function moveTo(stop) {
  if (!stop) return;
  reveal(stop);
  stop.focus({ preventScroll: true });
  stop.scrollIntoView({ block: stop.offsetHeight > innerHeight * 0.6 ? "start" : "nearest" });
}

export function step(by) {
  const all = stops();
  moveTo(all[all.indexOf(cursor()) + by]);
}

// The first stop after the cursor that matches, going round to the top.
export function nextMatching(selector) {
  const all = stops();
  const at = all.indexOf(cursor());
  return [...all.slice(at + 1), ...all.slice(0, at + 1)].find((stop) => stop.matches(selector));
}

document.addEventListener("focusin", (event) => {
  cursorId = event.target.closest("[data-stop]")?.id ?? cursorId;
  mark();
});
document.addEventListener("review:drawn", mark);
mark();
