// Dresses a figure for the present theme and width.

const NARROW_PIXELS = 560;
const LABEL_SHARE_OF_WIDTH = 0.38;
const NARROW_LABEL_SHARE = 0.46;
const CHARACTER_PIXELS = 6.4;
const LINE_PIXELS = 15;
const SLANTED_PIXELS = 30; // what a figure's height allows for
const TICK_PIXELS = 70;
const Y_AXIS_PIXELS = 70;
const LEAST_TITLE_LETTERS = 12;
const LEAST_FRAME_LETTERS = 5;

const AXIS_STYLE = {
  automargin: true,
  gridcolor: "var(--line)",
  linecolor: "var(--line)",
  zerolinecolor: "var(--muted)",
  tickfont: { color: "var(--muted)" },
  title: { standoff: 10, font: { size: 12, color: "var(--muted)" } },
};
const FIGURE_STYLE = {
  font: { family: "var(--font)", size: 12, color: "var(--ink)" },
  paper_bgcolor: "var(--page)",
  plot_bgcolor: "var(--page)",
  colorway: ["better", "worse", "series-3", "series-4", "series-5", "series-6", "muted"].map((name) => `var(--${name})`),
  hoverlabel: { bgcolor: "var(--raised)", bordercolor: "var(--line)", font: { color: "var(--ink)" }, align: "left" },
  xaxis: AXIS_STYLE,
  yaxis: AXIS_STYLE,
};

function withThemeColours(figure) {
  const style = getComputedStyle(document.documentElement);
  const resolve = (key, value) => {
    const variable = typeof value === "string" && /colou?r|family|^\d+$/.test(key) && /^var\((--[\w-]+)\)$/.exec(value);
    return (variable && style.getPropertyValue(variable[1]).trim().replaceAll('"', "'")) || value;
  };
  return JSON.parse(JSON.stringify(figure), resolve);
}

function wrapped(text, width) {
  const lines = [];
  // A word that is too long for a line breaks after an underscore, if it has one.
  const letter = "(?:&\\w+;|\\S)";
  const pieces = new RegExp(`${letter}{1,${width}}(?: |$)|${letter}{1,${width - 1}}_|${letter}{1,${width}}`, "gu");
  for (const word of text.match(pieces) ?? []) {
    if (lines.length && (lines.at(-1) + word).trimEnd().length <= width) lines[lines.length - 1] += word;
    else lines.push(word);
  }
  return lines.map((line) => line.trimEnd());
}

// Figures with a labelled row for each item: wrap the labels, and make the rows tall enough for them.
// Returns the width that the labels take.
function fitRowLabels(layout, pixels) {
  const isNarrow = pixels < NARROW_PIXELS;
  const width = Math.floor((pixels * (isNarrow ? NARROW_LABEL_SHARE : LABEL_SHARE_OF_WIDTH)) / CHARACTER_PIXELS);
  const labels = layout.yaxis.ticktext.map((text) => wrapped(text, width));
  // A narrow figure has no room for the values on its right, so they go below the labels.
  if (isNarrow && layout.yaxis2?.ticktext) {
    layout.yaxis2.showticklabels = false;
    labels.forEach((lines, row) => lines.push(...wrapped(layout.yaxis2.ticktext[row], width).map((line) => `<b>${line}</b>`)));
  }
  const tallest = Math.max(...labels.map((lines) => lines.length));
  layout.yaxis.ticktext = labels.map((lines) => lines.join("<br>"));
  layout.height += labels.length * Math.max(0, tallest * LINE_PIXELS + (tallest > 1 ? 12 : 4) - layout.meta.rowPixels);
  if (isNarrow) layout.height += 2 * LINE_PIXELS; // the legend and the axis' title wrap
  return CHARACTER_PIXELS * Math.min(width, Math.max(...labels.flat().map((line) => line.length)));
}

// `pixels` is the axis' own length.
function fitColumnAxis(layout, pixels) {
  const axis = layout.xaxis;
  if (axis.ticktext && axis.autotickangles) fitColumnLabels(layout, pixels);
  else if (axis.ticktext) thinNumberLabels(axis, pixels);
  else axis.nticks = Math.min(axis.nticks ?? Infinity, Math.max(3, Math.ceil(pixels / TICK_PIXELS)));
  if (axis.title?.text) axis.title.text = wrapped(axis.title.text, Math.max(LEAST_TITLE_LETTERS, Math.floor(pixels / CHARACTER_PIXELS))).join("<br>");
}

// Numbers stay level. One that would touch its neighbour loses its label, the later one first, and never zero.
function thinNumberLabels(axis, pixels) {
  const along = axis.tickvals.map((value) => (axis.type === "log" ? Math.log10(value) : value));
  const [low, high] = axis.range ?? [Math.min(...along), Math.max(...along)];
  const apart = (one, other) =>
    Math.abs(((along[one] - along[other]) / (high - low)) * pixels) >= ((axis.ticktext[one].length + axis.ticktext[other].length) / 2 + 1.5) * CHARACTER_PIXELS;
  const kept = [];
  for (const at of [...along.keys()].sort((one, other) => (along[other] === 0) - (along[one] === 0))) {
    if (kept.every((other) => apart(at, other))) kept.push(at);
  }
  axis.ticktext = axis.ticktext.map((text, at) => (kept.includes(at) ? text : ""));
  axis.tickangle = 0;
}

// Beside row labels the cells are too narrow for the colour bar's own labels, so it reaches over both.
function fitColourBar(bar) {
  Object.assign(bar, { x: 0.85, xanchor: "right", lenmode: "pixels", len: 200 });
}

// Where named positions stand closer than a line is tall, only every few keep their name.
function fitColumnLabels(layout, pixels) {
  const axis = layout.xaxis;
  const step = Math.ceil((axis.ticktext.length * (LINE_PIXELS + 2)) / pixels);
  for (const key of ["tickvals", "ticktext"]) axis[key] = axis[key].filter((_, at, all) => (all.length - 1 - at) % step === 0);
  // Names that would touch are slanted, and must not take their room from the marks.
  const longest = CHARACTER_PIXELS * Math.max(...axis.ticktext.map((text) => text.length));
  if ((longest + CHARACTER_PIXELS) * axis.ticktext.length <= pixels) return;
  axis.autotickangles = axis.autotickangles.filter(Boolean);
  layout.height += Math.max(0, longest * Math.SQRT1_2 - SLANTED_PIXELS);
}

// Plotly hides a label that is wider than its frame. In a narrow frame it stays whole, for when one zooms in.
function fitFrameLabels(trace, widths, pixels) {
  trace.labels = trace.labels.map((text, at) => {
    const letters = text.match(/&\w+;|[^]/gu) ?? [];
    const room = Math.floor((widths[at] * pixels) / CHARACTER_PIXELS) - 2;
    return room < LEAST_FRAME_LETTERS || letters.length <= room ? text : `${letters.slice(0, room - 1).join("")}…`;
  });
}

function dressed(figure, pixels) {
  const layout = { ...figure.layout, template: { layout: FIGURE_STYLE }, width: pixels };
  const result = withThemeColours({ data: figure.data, layout });
  const { meta, xaxis } = result.layout;
  const labelPixels = meta?.rowPixels ? fitRowLabels(result.layout, pixels) + 30 : Y_AXIS_PIXELS;
  if (meta?.frameWidths) fitFrameLabels(result.data[0], meta.frameWidths, pixels);
  if (xaxis) fitColumnAxis(result.layout, pixels - labelPixels);
  if (pixels < NARROW_PIXELS && meta?.rowPixels && result.data[0]?.colorbar) fitColourBar(result.data[0].colorbar);
  return result;
}
