// Numbers as people read them, in the manner of core/words.py.

function readableNumber(value) {
  const digits = Math.abs(value) >= 999.5 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return value.toLocaleString("en-US", digits);
}

// `units` are [name, size] pairs, largest first. `like` is the value that chooses among them.
function readableQuantity(value, units, like = value) {
  const fitting = units.find(([, size]) => (like === 0 ? size === 1 : Math.abs(like) >= size));
  const [name, size] = fitting ?? units.at(-1);
  return `${readableNumber(value / size)} ${name}`.trimEnd();
}

function readableChange(share) {
  const digits = Math.abs(share) >= 0.0995 ? 0 : 1;
  const points = (100 * share).toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits });
  return `${share > 0 ? "+" : ""}${points} %`;
}
