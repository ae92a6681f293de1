// On a narrow screen, a table that is too wide stacks: each row becomes a paragraph of labelled values.

function fitTable(scroller) {
  if (!scroller.clientWidth) return;
  scroller.classList.remove("stacked");
  if (scroller.clientWidth >= NARROW_PIXELS || scroller.scrollWidth <= scroller.clientWidth) return;
  const [head, ...rows] = scroller.querySelectorAll("tr");
  for (const row of rows) for (const cell of row.cells) cell.dataset.label = head.cells[cell.cellIndex].textContent;
  scroller.classList.add("stacked");
}

// Stacking changes a table's height, so an empty element beside it is watched for the width.
const tableWidths = new ResizeObserver((entries) => entries.forEach(({ target }) => fitTable(target.nextElementSibling)));
for (const scroller of document.querySelectorAll(".scroller")) {
  tableWidths.observe(scroller.insertAdjacentElement("beforebegin", document.createElement("div")));
}
