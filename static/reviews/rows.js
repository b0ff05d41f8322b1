// Stepping through a list whose items are marked `data-row`.

export const currentRow = () => document.activeElement.closest("[data-row]");

export function stepRow(by) {
  const rows = [...document.querySelectorAll("[data-row]")];
  const row = currentRow() ? rows[rows.indexOf(currentRow()) + by] : rows[0];
  row?.focus({ preventScroll: true });
  row?.scrollIntoView({ block: "nearest" });
}
