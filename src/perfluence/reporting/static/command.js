// A configuration's script: fills the holes that analysis/commands.py leaves, and quotes as measure/script.py does.
// A test holds them together.

const shellQuoted = (text) => (/^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'"'"'`)}'`);

function commandLines({ script, arguments: argumentsOf, keywords }, options, codes) {
  const isActive = (position) => codes[position] !== INACTIVE;
  const numbers = (text) => text.split(" ").filter(Boolean).map(Number);

  function flagsOf(position) {
    const isOff = options[position].kind === "switch" && codes[position] === 0;
    return isActive(position) ? argumentsOf[position][isOff ? 0 : 1].map(filled) : [];
  }

  function keyword(position) {
    const { literals, labels } = options[position];
    const literal = isActive(position) ? literals[codes[position]] : "None";
    return keywords[position].join(/^['"]/.test(literal) ? JSON.stringify(labels[codes[position]]) : literal);
  }

  function filled(text) {
    const passed = (required) => [...options.keys()].filter((position) => isActive(position) || required.includes(position));
    return text
      .replace(/\0line ([\d ]*)\x01([^\n]*\n?)/g, (_, positions, line) => (numbers(positions).some(isActive) ? line : ""))
      .replace(/\0arguments \d+\x01(?: \0arguments \d+\x01)*/g, (holes) => holes.match(/\d+/g).flatMap(flagsOf).join(" "))
      .replace(/\0keywords ([\d ]*)\x01/g, (_, required) => passed(numbers(required)).map(keyword).join(", "))
      .replace(/\0value (\d+)\x01/g, (_, position) => options[position].labels[codes[position]] ?? "");
  }

  const quoted = (word) => word.split(/\0shell (.*?)\x01/).map((part, at) => (at % 2 || !part ? part : shellQuoted(part))).join("") || "''";

  function wordsOf(word) {
    const alone = /^\0words (\d+)\x01$/.exec(word);
    return alone ? flagsOf(alone[1]) : [filled(word)];
  }

  const itemText = (item) => (typeof item === "string" ? filled(item) : item.flatMap(wordsOf).map(quoted).join(" "));
  return script.map((line) => line.map(itemText).join("")).join("\n");
}
