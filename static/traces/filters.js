// Filter forms: a choice applies at once, times are in the reader's zone, and empty fields stay out of the address.

for (const form of document.querySelectorAll("[data-filters]")) {
  const { since, until, zone } = form.elements;
  // Times that came in the address keep the zone that they came with.
  if (!since.value && !until.value) zone.value = Intl.DateTimeFormat().resolvedOptions().timeZone;
  for (const field of [since, until]) field.labels[0].append(` (${zone.value || "UTC"})`);

  form.addEventListener("change", (event) => event.target.matches("select") && form.requestSubmit());
  form.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) if (!value) formData.delete(name);
    if (!since.value && !until.value) formData.delete("zone");
  });
}
