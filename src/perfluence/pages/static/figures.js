// Draws each figure when it comes near the screen, and again when the theme or its width changes.

const PLOT_SETTINGS = { displayModeBar: false, typesetMath: false, showTips: false };
const IDLE_MILLISECONDS = 5000;
const plots = [...document.querySelectorAll("[data-figure]")];
const nearScreen = new Set();
const drawnAs = new Map();

// Starts the library's modules, in its own order, until it has every type of chart that the figures use.
function registerChartTypes(figures) {
  const missing = new Set(figures.flatMap(({ data }) => data.map(({ type }) => type ?? "scatter")));
  missing.delete("scatter"); // part of the core
  for (const start of Plotly.deferredModules ?? []) {
    if (!missing.size) break;
    const module = start();
    Plotly.register(module);
    missing.delete(module.name);
  }
}

// The library takes a moment to start, which the answer and the tables must not wait for.
let wantFigures;
const figuresReady = new Promise((resolve) => (wantFigures = resolve)).then(async () => {
  const script = document.createElement("script");
  script.textContent = await unpack("plotting-library");
  document.head.append(script);
  const { figures } = await pageData;
  registerChartTypes(figures);
  return figures;
});
setTimeout(wantFigures, IDLE_MILLISECONDS);

function draw(plot, figures) {
  const look = `${isDark()} ${plot.clientWidth}`;
  if (!plot.clientWidth || drawnAs.get(plot) === look) return null;
  drawnAs.set(plot, look);
  const { data, layout } = dressed(figures[plot.dataset.figure], plot.clientWidth);
  return Plotly.newPlot(plot, data, layout, PLOT_SETTINGS);
}

async function drawNearScreen() {
  if (nearScreen.size) wantFigures();
  const figures = await figuresReady;
  for (const plot of nearScreen) {
    // A pause after each keeps scrolling and typing smooth.
    if (await draw(plot, figures)) await new Promise((resume) => setTimeout(resume));
  }
}

const approach = new IntersectionObserver(
  (entries) => {
    for (const entry of entries) nearScreen[entry.isIntersecting ? "add" : "delete"](entry.target);
    drawNearScreen();
  },
  { rootMargin: "400px 0px" },
);
plots.forEach((plot) => approach.observe(plot));
addEventListener("resize", drawNearScreen);
document.addEventListener("themechange", drawNearScreen);
// Printing does not wait for promises, so it needs the figures at hand.
figuresReady.then((figures) => addEventListener("beforeprint", () => plots.forEach((plot) => draw(plot, figures))));

for (const button of document.querySelectorAll("[data-save-figure]")) {
  button.addEventListener("click", async () => {
    const plot = button.closest("figure").querySelector("[data-figure]");
    wantFigures();
    await draw(plot, await figuresReady);
    const size = { width: plot.clientWidth, height: plot.clientHeight };
    saveFile(button, "svg", "image/svg+xml", await Plotly.toImage(plot, { format: "svg", imageDataOnly: true, ...size }));
  });
}
