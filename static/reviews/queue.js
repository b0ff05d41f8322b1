import { stepRow } from "./rows.js";
import { bindKeys } from "./shortcuts.js";

bindKeys({
  j: () => stepRow(1),
  k: () => stepRow(-1),
  n: () => document.getElementById("next-conversation")?.click(),
  b: () => document.getElementById("switch-blind").click(),
  "/": () => document.getElementById("filter-q").select(),
});
