// Refuses files that are too large before they are sent, and shows that a long upload is under way.

const uploadForm = document.getElementById("upload");
const chosenFiles = uploadForm.elements.file;

function showSending(sending) {
  const button = uploadForm.querySelector("button");
  button.disabled = sending;
  button.querySelector("span").textContent = sending ? "Importing…" : "Import";
}

chosenFiles.addEventListener("change", () => {
  const limit = Number(uploadForm.dataset.maxBytes);
  const size = [...chosenFiles.files].reduce((sum, file) => sum + file.size, 0);
  const mebibytes = (bytes) => Math.ceil(bytes / 2 ** 20);
  chosenFiles.setCustomValidity(
    size > limit ? `These files are ${mebibytes(size)} MiB. An import is at most ${mebibytes(limit)} MiB.` : "",
  );
  if (size > limit) chosenFiles.reportValidity();
});
uploadForm.addEventListener("submit", () => showSending(true));
addEventListener("pageshow", () => showSending(false));
