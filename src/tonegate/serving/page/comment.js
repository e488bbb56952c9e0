// Scores the comment as it is typed.
import { byId, currentModels, element, post, showError } from "./page.js";
import { languageWarning, marked, verdict } from "./verdicts.js";

const TYPING_PAUSE_MS = 150;
// A quick answer replaces the last one with no flicker between them.
const PATIENCE_MS = 400;

let latestQuestion = 0;
let typingTimer;
let waitingTimer;

function ask(pause = 0) {
  const question = ++latestQuestion;
  byId("result").ariaBusy = true;
  waitingTimer ??= setTimeout(showWaiting, PATIENCE_MS);
  clearTimeout(typingTimer);
  typingTimer = setTimeout(async () => {
    const show = await explain(byId("comment").value).catch((error) => () => showFailure(error));
    if (question !== latestQuestion) return;
    clearTimeout(waitingTimer);
    waitingTimer = null;
    byId("result").ariaBusy = false;
    show();
  }, pause);
}

// Gives the function that shows the answer.
async function explain(text) {
  const [model] = await currentModels();
  const response = await post(model, "explain", JSON.stringify({ texts: [text] }));
  const { version, results } = await response.json();
  return () => {
    byId("version").textContent = `version ${version}`;
    byId("error").replaceChildren();
    showResult(text, results[0], model);
  };
}

function showWaiting() {
  byId("result").hidden = !byId("comment").value.trim();
  byId("decision").textContent = "Waiting for the server…";
  for (const id of ["reason", "language", "words"]) byId(id).replaceChildren();
}

function showFailure(error) {
  byId("result").hidden = true;
  showError(byId("error"), error);
}

function showResult(text, result, model) {
  const { scores, predicted, action, rule, spans, unsupported_language: language } = result;
  byId("result").hidden = !scores;
  if (!scores) return;
  byId("decision").textContent = verdict(result, model);
  byId("language").textContent = language ? languageWarning("This text is", [language], model) : "";
  const words = byId("words");
  words.replaceChildren(...marked(text, predicted.length || action === "review" ? spans : []));
  const mark = words.querySelector("mark");
  if (mark) words.scrollTop = mark.offsetTop - words.clientHeight / 3;
  else words.replaceChildren();
  const reasons = [rule && `Rule: ${rule}.`, mark && `The marked words cause “${spans[0].label}”.`];
  byId("reason").textContent = reasons.filter(Boolean).join(" ");
  byId("threshold").hidden = model.kind !== "multi_label";
  byId("scores").replaceChildren(...Object.entries(scores).map(([label, score]) => {
    const bar = element("div", { className: "bar", style: `--score: ${100 * score}%` });
    const threshold = model.thresholds[label];
    const cells = [label, score.toFixed(3), bar, threshold > 1 ? "never" : threshold?.toFixed(3) ?? ""];
    const className = predicted.includes(label) ? "decided" : "";
    return element("tr", { className }, ...cells.map((cell) => element("td", {}, cell)));
  }));
}

byId("model").addEventListener("change", () => ask());
byId("comment").addEventListener("input", () => ask(TYPING_PAUSE_MS));
byId("key-form").addEventListener("submit", (event) => {
  event.preventDefault();
  ask();
});
ask();
