// A configuration's command lines, as measure/rendering.py fills and quotes them. A test holds the two together.

const shellQuoted = (text) => (/^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'"'"'`)}'`);

function commandLines({ templates, arguments: argumentsOf, function: called }, options, codes) {
  function flagsOf(positions) {
    const active = positions.filter((position) => codes[position] !== INACTIVE);
    return active.flatMap((position) => {
      const [off, on] = argumentsOf[position];
      return (options[position].kind === "switch" && codes[position] === 0 ? off : on).map(textOf);
    });
  }

  function textOf(word) {
    const filled = ([kind, ...positions]) =>
      kind === "value" ? (options[positions[0]].labels[codes[positions[0]]] ?? "") : flagsOf(positions).join(" ");
    return word.map((piece) => (typeof piece === "string" ? piece : filled(piece))).join("");
  }

  function line({ words, env, stdin }) {
    const onlyFlags = (word) => word.length === 1 && word[0][0] === "arguments";
    const command = words.flatMap((word) => (onlyFlags(word) ? flagsOf(word[0].slice(1)) : [textOf(word)]));
    const variables = Object.entries(env).map(([name, word]) => `${name}=${shellQuoted(textOf(word))}`);
    return [...variables, ...command.map(shellQuoted), ...(stdin ? ["<", shellQuoted(textOf(stdin))] : [])].join(" ");
  }

  const lines = templates.map((template) => [template.step, line(template)]);
  if (called) {
    const keywords = options.flatMap((option, at) => (codes[at] === INACTIVE ? [] : [`${option.name}=${option.literals[codes[at]]}`]));
    lines.push(["run", `${called}(${keywords.join(", ")})`]);
  }
  return lines.map(([step, text]) => (lines.length > 1 ? `# ${step}\n${text}` : text)).join("\n");
}
