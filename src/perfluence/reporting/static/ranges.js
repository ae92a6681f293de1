// Any number of a range, as the reader types it. This follows spaces/ranges.py.

const STEP_SLACK = 1e-9;

const plainNumber = (number) => number.toLocaleString("en-US", { useGrouping: false, maximumSignificantDigits: 15 });
const isWhole = (number) => Math.abs(number - Math.round(number)) <= Math.max(STEP_SLACK, 1e-15 * Math.abs(number));

// The number that the text stands for and its label, or null if the range does not have it.
function readNumber({ low, high, step, units, knownUnits, anyCase }, text) {
  const [, digits, unit] = text.match(/^([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?) ?(\D*)$/i) ?? [];
  const per = unit ? new Map(knownUnits).get(anyCase ? unit.toLowerCase() : unit) : Number(!units.length || !Number(digits));
  const number = per === 1 ? Number(digits) : Number((Number(digits) * per).toPrecision(15));
  if (!per || !(low <= number && number <= high) || (step && !isWhole((number - low) / step))) return null;
  // The digits themselves, since a number here keeps only the first 15.
  if (!units.length) return { number, label: /^-?[1-9]\d*$/.test(digits) ? digits : plainNumber(number) };
  const [name, size] = units.findLast(([, each]) => number >= each && isWhole(number / each)) ?? units[0];
  return { number, label: `${plainNumber(number / size)}${name}` };
}

// The text's code, or INACTIVE if the option cannot have it. A new number gets a new code.
function codeOfText(option, text) {
  if (option.labels.includes(text)) return option.labels.indexOf(text);
  const read = readNumber(option.range, text);
  if (!read) return INACTIVE;
  if (option.labels.includes(read.label)) return option.labels.indexOf(read.label);
  const { ordered, cuts, units, step } = option.range;
  const code = option.labels.push(read.label) - 1;
  option.numbers.push(read.number);
  option.values.push(units.length ? read.label : read.number);
  option.literals[code] = units.length ? `'${read.label}'` : `${read.label}${step || read.label.includes(".") ? "" : ".0"}`;
  (option.standIns ??= {})[code] = ordered[cuts.filter((cut) => cut <= read.number).length];
  return code;
}

// The models know only the codes that the page came with, so a new one is predicted as its neighbour is.
const knownCodes = (options, codes) => codes.map((code, position) => options[position].standIns?.[code] ?? code);

// The known configurations on the other side of each new number. The truth may lie anywhere between the two.
function otherNeighbours(options, codes) {
  const near = knownCodes(options, codes);
  return options.flatMap(({ range, numbers }, position) => {
    if (near[position] === codes[position]) return [];
    const other = range.ordered[range.ordered.indexOf(near[position]) + Math.sign(numbers[codes[position]] - numbers[near[position]])];
    return other === undefined ? [] : [near.with(position, other)];
  });
}

function rangeControl(options, [position]) {
  const option = options[position];
  const { ordered, text } = option.range;
  const input = Object.assign(document.createElement("input"), { type: "text", spellcheck: false, title: text });
  const slider = Object.assign(document.createElement("input"), { type: "range", min: 0, max: ordered.length - 1, ariaLabel: option.name });
  let isRefused = false;
  return {
    input,
    slider,
    problem: () => (isRefused ? `${option.name} takes ${text}.` : ""),
    note: text,
    read(choices, source) {
      const code = source === slider ? ordered[slider.value] : codeOfText(option, input.value.trim());
      isRefused = code === INACTIVE;
      if (!isRefused) choices[position] = code;
    },
    show(codes, source) {
      const code = codes[position];
      if (source !== input) [input.value, isRefused] = [option.labels[code] ?? "", false];
      slider.value = Math.max(ordered.indexOf(option.standIns?.[code] ?? code), 0);
      slider.ariaValueText = option.labels[code] ?? "";
    },
  };
}
