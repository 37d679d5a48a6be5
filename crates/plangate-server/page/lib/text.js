// Text from plans and tools: whatever would hide, or reorder its neighbours, is spelt out.

// Spaces, tabs and line ends are themselves, and so is the selector that colours an emoji.
const HIDDEN =
  /(?![ \t\n]|(?<=\p{Extended_Pictographic})\uFE0F)([\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])\1*/gu;

function name(run, character) {
  const code = `U+${character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
  return run === character ? code : `${code}×${run.length / character.length}`;
}

/** For places that take no elements: attributes, options and the graph. */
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

/** At most `length` characters, with an ellipsis where some were left out. */
export function shortened(text, length) {
  return text.length > length ? `${text.slice(0, length - 1).toWellFormed()}…` : text;
}
