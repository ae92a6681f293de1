// A heatmap's cells for the keyboard and for touch: the chosen one is framed, and read out below the figure.

const CELL_MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

function makeCellsReachable(plot) {
  const readout = plot.closest("figure").querySelector(".readout");
  let chosen = null;

  function choose(place) {
    const { text } = plot.data[0];
    chosen = [text.length, text[0].length].map((count, axis) => Math.max(0, Math.min(count - 1, place[axis])));
    const [row, column] = chosen;
    const lines = (text[row][column] || "No value here").replaceAll(" <br>", " ").replaceAll("<br>", " · ");
    readout.textContent = lines.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");
    const line = { color: getComputedStyle(plot).color, width: 2 };
    Plotly.relayout(plot, { shapes: [{ type: "rect", x0: column - 0.5, x1: column + 0.5, y0: row - 0.5, y1: row + 0.5, line }] });
  }

  plot.addEventListener("keydown", (event) => {
    const move = CELL_MOVES[event.key];
    if (!move || !plot.data || event.altKey || event.metaKey) return;
    event.preventDefault();
    choose(chosen ? chosen.map((at, axis) => at + move[axis]) : [0, 0]);
  });
  plot.addEventListener("pointerdown", ({ clientX, clientY }) => {
    const cells = plot.querySelector(".nsewdrag")?.getBoundingClientRect();
    const shares = cells && [(clientY - cells.top) / cells.height, (clientX - cells.left) / cells.width];
    if (!shares?.every((share) => share >= 0 && share < 1)) return;
    const { text } = plot.data[0];
    choose([Math.floor(shares[0] * text.length), Math.floor(shares[1] * text[0].length)]);
  });
}

document.querySelectorAll(".plot.cells").forEach(makeCellsReachable);
