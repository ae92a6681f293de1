// What a view's model predicts for a configuration, with a 90 % interval.

function meets({ entries, anyOn }, codes) {
  return entries.every(([position, allowed]) => allowed.includes(codes[position])) && (!anyOn.length || anyOn.some((position) => codes[position] === 1));
}

function shortValue({ relative, base, terms }, codes) {
  const effects = terms.filter((term) => meets(term, codes)).map((term) => term.effect);
  return effects.reduce((total, effect) => (relative ? total * (1 + effect) : total + effect), base);
}

const withReach = (value, reach, relative) => [0, -reach, reach].map((step) => (relative ? value * Math.exp(step) : value + step));
const dot = (first, second) => first.reduce((total, each, at) => total + each * second[at], 0);

// The rest follows analysis/stand_in.py. A factor is an option, or a group of which one is on.
const levelOf = (positions, codes) => 1 + (positions.length > 1 ? positions.findIndex((at) => codes[at] === 1) : codes[positions[0]]);

function columnsAt(tables, levels) {
  return tables.flatMap(([, knots, columns], factor) => {
    const above = Math.max(knots.findIndex((knot) => knot >= levels[factor]), 1);
    const share = (levels[factor] - knots[above - 1]) / (knots[above] - knots[above - 1]);
    return columns[above].map((value, at) => share * value + (1 - share) * columns[above - 1][at]);
  });
}

function standInPrediction(standIn, short, codes) {
  const { tables, weights, reaches, stray, least } = standIn;
  standIn.rows ??= standIn.centres.map((levels) => columnsAt(tables, levels));
  const row = columnsAt(tables, tables.map(([positions]) => levelOf(positions, codes)));
  const kernels = standIn.rows.map((centre) => 1 / centre.reduce((total, each, at) => total + (each - row[at]) ** 2, 1));
  const inLogs = least !== null;
  const basis = [1, inLogs ? Math.log(Math.max(short, least)) : short, ...row, ...kernels];
  const [value, reach] = weights.map((each) => dot(each, basis));
  return withReach(inLogs ? Math.exp(value) : value, Math.hypot(Math.exp(Math.min(Math.max(reach, reaches[0]), reaches[1])), stray), inLogs);
}

// `row` is the configuration's place among those that the page lists, if it has one.
function predictionOf({ short, listed, standIn, floor }, codes, row) {
  if (listed) return listed.map((column) => column[row]);
  const value = shortValue(short, codes);
  const ends = standIn ? standInPrediction(standIn, value, codes) : withReach(value, short.reach, short.relative);
  return ends.map((number) => Math.max(number, floor ?? -Infinity));
}
