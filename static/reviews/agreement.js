// Resolving disagreements in place.

import { refresh } from "./refresh.js";
import { showFailure, write } from "./requests.js";
import { currentRow, stepRow } from "./rows.js";
import { bindKeys } from "./shortcuts.js";

async function change(card, method, path, body) {
  const alert = card.querySelector("[role=alert]");
  card.focus({ preventScroll: true });
  try {
    await write(method, path, body);
    alert.hidden = true;
  } catch (error) {
    showFailure(alert, error);
  }
  refresh();
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.matches(".resolving")) return;
  event.preventDefault();
  const { field, id, topic } = form.dataset;
  change(form.closest("[data-row]"), "POST", "resolutions/", { [field]: id, topic, answer: event.submitter.value, comment: form.elements.comment.value });
});
document.addEventListener("click", (event) => {
  const id = event.target.dataset.reopen;
  if (id) change(event.target.closest("[data-row]"), "DELETE", `resolutions/${id}/`);
});

const answer = (index) => () => currentRow()?.querySelectorAll("[name=answer]")[index]?.click();
bindKeys({ j: () => stepRow(1), k: () => stepRow(-1), 1: answer(0), 2: answer(1), 3: answer(2) });
