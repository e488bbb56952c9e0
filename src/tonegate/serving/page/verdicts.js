// How a result is worded, for a typed comment and for a table's alike.
import { element } from "./page.js";

const LANGUAGES = new Intl.DisplayNames("en", { type: "language" });
// Words with spaces between them. Punctuation counts only inside one, as in "f**k" or "you're".
const LETTER = "[^\\p{P}\\s=|~^`<>+]";
const WORD = `${LETTER}(?:[-'’.!*@_]*${LETTER})*`;
const WORDS = new RegExp(`(${WORD}(?: ${WORD})*)`, "u");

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

// The text in pieces, with the spans' words marked.
export function* marked(text, spans) {
  // Offsets count code points, and a JavaScript string counts UTF-16 units.
  const characters = [...text];
  let position = 0;
  for (const span of spans) {
    const title = `Deleting this lowers the score by ${span.weight}`;
    yield characters.slice(position, span.start).join("");
    yield* span.text.split(WORDS).map((piece, at) => (at % 2 ? element("mark", { title }, piece) : piece));
    position = span.end;
  }
  yield characters.slice(position).join("");
}
