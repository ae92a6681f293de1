// What a view's model predicts for a configuration, with a 90 % interval.

function meets({ entries, anyOn }, codes) {
  return entries.every(([position, allowed]) => allowed.includes(codes[position])) && (!anyOn.length || anyOn.some((position) => codes[position] === 1));
}

function shortPrediction({ relative, base, terms, reach, floor }, codes) {
  const effects = terms.filter((term) => meets(term, codes)).map((term) => term.effect);
  if (relative) {
    const value = effects.reduce((total, effect) => total * (1 + effect), base);
    return [value, value * Math.exp(-reach), value * Math.exp(reach)];
  }
  const value = effects.reduce((total, effect) => total + effect, base);
  return [value, value - reach, value + reach].map((number) => Math.max(number, floor ?? -Infinity));
}

// `row` is the configuration's place among those that the page lists, if it has one.
function predictionOf(view, codes, row) {
  const inFull = view.full && row < view.full.columns[0].length;
  const [value, low, high] = inFull ? view.full.columns.map((column) => column[row]) : shortPrediction(view.short, codes);
  return { value, low, high, model: (inFull ? view.full : view.short).name };
}
