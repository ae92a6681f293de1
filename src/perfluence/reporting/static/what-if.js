// The what-if panel: joins the controls, the rules, the model and the command line.

const MOST_RULES_SHOWN = 5;
const MANY_CONTROLS = 12;
const RESIDUE = 1e-6;
const part = (name) => document.getElementById(`what-if-${name}`);

function showOutcome({ label = "", headline, invalid = false, interval = "", details = [], model = "", value = "" }) {
  part("label").textContent = label;
  part("prediction").textContent = headline;
  part("prediction").classList.toggle("worse", invalid);
  part("prediction").dataset.value = value;
  part("interval").textContent = interval;
  part("details").replaceChildren(...details.map((text) => Object.assign(document.createElement("li"), { textContent: text })));
  part("model").textContent = model;
}

function refusal(broken, wasMeasured) {
  const details = broken.slice(0, MOST_RULES_SHOWN).map((rule) => `It breaks the rule: ${rule.text}`);
  if (broken.length > MOST_RULES_SHOWN) details.push(`And ${broken.length - MOST_RULES_SHOWN} more.`);
  if (wasMeasured) details.push("Yet it was measured, so the rules and the data disagree.");
  return { headline: "Not a valid configuration", invalid: true, details };
}

// What the runs themselves say of a configuration.
function evidence(view, codes, row, rulesAreKnown) {
  const measured = view.measured[row];
  if (measured === "failed") return ["Runs of this configuration failed or timed out."];
  if (measured !== undefined) return [`Measured: ${readableQuantity(measured, view.units)}`];
  const similar = view.failing.filter((region) => meets(region, codes)).map((region) => `Runs failed or timed out ${region.text}.`);
  const unknown = rulesAreKnown ? "Not measured." : "Not measured, and the table does not say whether it is valid.";
  return [...(view.allMeasuredAreListed ? [unknown] : []), ...similar];
}

// `known` is the nearest configuration that the models have codes for, and `others` lie on its other sides.
function forecast(view, codes, row, [known, ...others], baseline, rulesAreKnown) {
  const details = evidence(view, known.codes, row, rulesAreKnown);
  if (!view.model) return { headline: "No prediction", details, model: view.refusal };
  const [value, ...ends] = predictionOf(view.model, known.codes, known.row);
  if (value === undefined) return { headline: "No prediction", details, model: "The page has none for this configuration." };
  const steps = others.map((other) => predictionOf(view.model, other.codes, other.row)[0] - value || 0);
  const [low, high] = [Math.min, Math.max].map((side, at) => steps.reduce((end, step) => end + side(step, 0), ends[at]));
  // An exact fit leaves such numbers as 8.88e-15 where it means none.
  const tidy = (number) => (Math.abs(number) < RESIDUE * (high - low) ? 0 : number);
  const inWords = (number) => readableQuantity(tidy(number), view.units, tidy(value));
  if (view.measured[row] === "failed") return { headline: "Failed or timed out", invalid: true, details: [...details, `For a run that works, the model predicts ${inWords(value)}.`], model: view.model.name };
  // Against its measured value, the model's error there would pass for the effect of every change.
  const [reference] = baseline && baseline.codes.join() !== codes.join() ? predictionOf(view.model, baseline.codes, baseline.row) : [];
  if (reference > 0 && value >= 0) details.unshift(`${readableChange(value / reference - 1)} against the prediction for ${view.baseline.name} (${readableQuantity(reference, view.units)})`);
  const interval = `90 % interval: ${inWords(low)} to ${inWords(high)}`;
  return { label: `Predicted ${view.metric}`, headline: inWords(value), value, interval, details, model: view.model.name };
}

function startWhatIf(panel) {
  const rows = new Map(panel.configurations.map((codes, row) => [codes.join(), row]));
  const controls = panel.controls.map((control) => buildControl(panel.options, control, panel.controls.length > MANY_CONTROLS));
  const selectedView = () => panel.views[`${selected("metric")} ${selected("workload")}`];
  const withRow = (codes) => ({ codes, row: rows.get(codes.join()) });
  let choices;

  function choose(codes) {
    choices = codes.map((code, position) => (code === INACTIVE ? panel.options[position].default : code));
  }

  function update(source) {
    const view = selectedView();
    const codes = settle(panel.options, choices);
    const broken = brokenRules(panel, codes);
    const row = rows.get(codes.join());
    controls.forEach((control) => control.show(codes, broken, source));
    const problems = controls.map((control) => control.problem()).filter(Boolean);
    const near = [knownCodes(panel.options, codes), ...otherNeighbours(panel.options, codes)].map(withRow);
    if (problems.length) showOutcome({ headline: "Not a valid value", invalid: true, details: problems });
    else if (broken.length) showOutcome(refusal(broken, view?.measured[row] !== undefined));
    else if (view) showOutcome(forecast(view, codes, row, near, view.baseline && withRow(view.baseline.codes), panel.rulesAreKnown));
    else showOutcome({ headline: "No prediction", model: "The report has no model of this metric on this workload." });
    const commands = panel.commands[selected("workload")];
    part("command-block").hidden = !commands || broken.length + problems.length > 0;
    part("command").textContent = commands ? commandLines(commands, panel.options, codes) : "";
    part("command-note").textContent = commands?.note ?? "";
  }

  function showPresets() {
    const buttons = Object.entries(selectedView()?.presets ?? {}).map(([name, codes]) => {
      const button = Object.assign(document.createElement("button"), { type: "button", textContent: name });
      button.addEventListener("click", () => (choose(codes), update()));
      return button;
    });
    part("presets").replaceChildren(...buttons);
  }

  for (const control of controls) control.element.addEventListener("input", ({ target }) => (control.read(choices, target), update(target)));
  document.addEventListener("selectionchanged", () => (showPresets(), update()));
  part("controls").append(...controls.map((control) => control.element));

  part("copy").addEventListener("click", () => {
    // The selection is what is left where the clipboard is closed to the page, as in a notebook.
    getSelection().selectAllChildren(part("command"));
    navigator.clipboard?.writeText(part("command").textContent).catch(() => {});
  });
  choose(panel.start);
  showPresets();
  update();
}

pageData.then(({ whatIf }) => whatIf && startWhatIf(whatIf));
