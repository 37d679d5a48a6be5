// Displays text from plans and tools. Invisible and direction-changing characters are shown as their code points.

// Spaces, tabs, newlines and the variation selector after an emoji are left as they are.
const HIDDEN =
  /(?![ \t\n]|(?<=\p{Extended_Pictographic})\uFE0F)([\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])\1*/gu;

function name(run, character) {
  const code = `U+${character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
  return run === character ? code : `${code}×${run.length / character.length}`;
}

/** Spells out hidden characters as plain text, for places that cannot hold badges: attributes, options and SVG. */
export function plain(text) {
  return String(text).replace(HIDDEN, (run, character) => `⟨${name(run, character)}⟩`);
}

/** Appends `text` to an element, with a badge for each hidden character. */
export function appendText(parent, text) {
  let shown = 0;
  for (const found of text.matchAll(HIDDEN)) {
    const badge = document.createElement("span");
    badge.className = "hidden-character";
    badge.title = "An invisible or direction-changing character";
    badge.textContent = name(found[0], found[1]);
    parent.append(text.slice(shown, found.index), badge);
    shown = found.index + found[0].length;
  }
  parent.append(text.slice(shown));
}

/** Truncates `text` to `length` characters, ending with an ellipsis if any were removed. */
export function shortened(text, length) {
  return text.length > length ? `${text.slice(0, length - 1).toWellFormed()}…` : text;
}
