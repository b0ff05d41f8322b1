// The span tree: indents its rows and marks the selected one.

for (const row of document.querySelectorAll(".span-row")) {
  row.style.setProperty("--depth", row.dataset.depth);
  row.addEventListener("click", () => {
    document.querySelector('.span-row[aria-current="true"]')?.setAttribute("aria-current", "false");
    row.setAttribute("aria-current", "true");
  });
}
