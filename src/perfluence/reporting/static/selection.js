// Shows the panels of the selected metric and workload.

const SELECTORS = ["metric", "workload"];

function selected(name) {
  const first = document.querySelector(`.panel[data-${name}]`);
  return document.getElementById(name)?.value ?? first?.dataset[name] ?? "0";
}

function showSelected() {
  // Panels above the one being read change in height, which must not move it.
  const reading = sectionBeingRead();
  const top = reading.getBoundingClientRect().top;
  const wanted = SELECTORS.map((name) => [name, selected(name)]);
  for (const panel of document.querySelectorAll(".panel")) {
    panel.hidden = wanted.some(([name, value]) => (panel.dataset[name] ?? value) !== value);
  }
  document.dispatchEvent(new Event("selectionchanged"));
  if (scrollY > 0) scrollBy(0, reading.getBoundingClientRect().top - top);
}

for (const name of SELECTORS) document.getElementById(name)?.addEventListener("change", showSelected);
