// Hands figures and tables to the reader as files.

function saveFile(button, suffix, type, text) {
  const title = button.getAttribute("aria-label").replace(/^[^:]*:/, "");
  // The report's panels say which metric and workload they are about.
  const scope = button.closest(".panel")?.querySelector(".scope")?.textContent ?? "";
  const name = `${title} ${scope}`.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "");
  const link = document.createElement("a");
  link.download = `${name || "figure"}.${suffix}`;
  link.href = URL.createObjectURL(new Blob([text], { type }));
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

// Without the byte-order mark, spreadsheets misread "µs" and "≥".
const BYTE_ORDER_MARK = "\ufeff";

for (const button of document.querySelectorAll("[data-save-table]")) {
  button.addEventListener("click", async () => {
    const text = (await pageData).tables[button.dataset.saveTable];
    saveFile(button, "csv", "text/csv", BYTE_ORDER_MARK + text);
  });
}
