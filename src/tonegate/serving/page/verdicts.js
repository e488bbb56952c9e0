// How a result is worded, for a typed comment and for a table's alike.
import { element } from "./page.js";

const LANGUAGES = new Intl.DisplayNames("en", { type: "language" });
// Stars may stand for letters, as in "f***".
const CORE = /^([\p{P}\s=|~^`<>+]*)(.*?)((?:(?!\*)[\p{P}\s=|~^`<>+])*)$/su;

export function verdict({ predicted, action }, model) {
  const labels = predicted.join(", ");
  const words = model.kind === "multi_label" ? (labels ? `Flagged: ${labels}` : "Not flagged") : labels;
  return action ? `${words} (${action})` : words;
}

export function languageWarning(subject, codes, model) {
  const names = (list) => list.map((code) => LANGUAGES.of(code)).join(", ");
  return `${subject} in ${names(codes)}, where this model's scores are unreliable. ` +
    `It knows ${names(model.languages)}.`;
}

// The text in pieces, with the spans marked but for the punctuation at their ends.
export function* marked(text, spans) {
  // Offsets count code points, and a JavaScript string counts UTF-16 units.
  const characters = [...text];
  let position = 0;
  for (const span of spans) {
    const [, before, words, after] = span.text.match(CORE);
    yield characters.slice(position, span.start).join("") + before;
    if (words) yield element("mark", { title: `Deleting this lowers the score by ${span.weight}` }, words);
    yield after;
    position = span.end;
  }
  yield characters.slice(position).join("");
}
