// From the reader's choices to a configuration, and the rules that it breaks.

// `choices` holds a code for every option, also for those that are inactive at present.
function settle(options, choices) {
  const codes = new Array(options.length);
  const truth = evaluator(options, codeOf);

  function codeOf(position) {
    if (codes[position] === undefined) {
      codes[position] = choices[position]; // ends a circle of parents and conditions
      codes[position] = settled(options[position], position);
    }
    return codes[position];
  }

  function settled(option, position) {
    if (option.when && truth(option.when) !== TRUE) return INACTIVE;
    if (option.parent !== null && codeOf(option.parent) !== 1) return 0;
    return option.mandatory ? 1 : choices[position];
  }

  return options.map((_, position) => codeOf(position));
}

function brokenRules({ options, rules }, codes) {
  const truth = evaluator(options, (position) => codes[position]);
  return rules.filter((rule) => truth(rule.tree) === FALSE);
}

// Why an option cannot be set at present, or "".
function whyFixed(options, position, codes) {
  const option = options[position];
  if (codes[position] === INACTIVE) return option.whyInactive;
  if (option.parent === null || codes[option.parent] === 1) return "";
  let needed = options[option.parent];
  while (needed.mandatory && needed.parent !== null) needed = options[needed.parent];
  return `needs ${needed.name}`;
}
