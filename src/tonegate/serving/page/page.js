// Comments, labels and file names only ever enter the page as text nodes.
export const byId = (id) => document.getElementById(id);
const TYPING_PAUSE_MS = 150;

let models = [];
let latestQuestion = 0;
let typingTimer;

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export async function call(path, options = {}) {
  const key = byId("key").value.trim();
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  const response = await fetch(`v1/models${path}`, { ...options, headers }).catch(() => {
    throw new Error("The server did not answer. Is it still running?");
  });
  byId("key-form").hidden = response.status !== 401;
  if (response.ok) return response;
  if (response.status === 401) throw new Error(key ? "That key is not valid." : "");
  throw new Error((await response.json()).error.message);
}

const post = (model, action, body) =>
  call(`/${encodeURIComponent(model.name)}/${action}`, { method: "POST", body });

const chosenModel = () => models.find((model) => model.name === byId("model").value);

function showError(message) {
  Object.assign(byId("error"), { textContent: message, hidden: !message });
}

async function fetchModels() {
  const chosen = byId("model").value;
  models = await (await call("")).json();
  const options = models.map(({ name }) => new Option(name, name, false, name === chosen));
  byId("model").replaceChildren(...options);
}

async function explain() {
  const question = ++latestQuestion;
  const text = byId("comment").value;
  try {
    if (!models.length) await fetchModels();
    const response = await post(chosenModel(), "explain", JSON.stringify({ texts: [text] }));
    const { version, results } = await response.json();
    // A promotion may have changed the thresholds.
    if (version !== chosenModel().version) await fetchModels();
    if (question !== latestQuestion) return;
    byId("version").textContent = `version ${version}`;
    showError("");
    showResult(text, results[0], chosenModel());
  } catch (error) {
    if (question !== latestQuestion) return;
    byId("result").hidden = true;
    showError(error.message);
  }
}

function showResult(text, { scores, predicted, action, spans }, model) {
  byId("result").hidden = !scores;
  if (!scores) return;
  const multiLabel = model.kind === "multi_label";
  const labels = predicted.join(", ");
  const verdict = multiLabel ? (labels ? `Flagged: ${labels}` : "Not flagged") : labels;
  byId("decision").textContent = action ? `${verdict} (${action})` : verdict;
  const causes = predicted.length || action === "review" ? spans : [];
  byId("reason").textContent = causes.length ? `The marked words cause “${causes[0].label}”.` : "";
  byId("words").replaceChildren(...(causes.length ? marked(text, causes) : []));
  byId("threshold").hidden = !multiLabel;
  const rows = Object.entries(scores).map(([label, score]) => {
    const bar = element("div", { className: "bar", style: `--score: ${100 * score}%` });
    const cells = [label, score.toFixed(3), bar, model.thresholds[label]?.toFixed(3) ?? ""];
    const className = predicted.includes(label) ? "decided" : "";
    return element("tr", { className }, ...cells.map((cell) => element("td", {}, cell)));
  });
  byId("scores").replaceChildren(...rows);
}

function* marked(text, spans) {
  // Offsets count code points, and a JavaScript string counts UTF-16 units.
  const characters = [...text];
  let position = 0;
  for (const span of spans) {
    yield characters.slice(position, span.start).join("");
    yield element("mark", { title: `Deleting this lowers the score by ${span.weight}` }, span.text);
    position = span.end;
  }
  yield characters.slice(position).join("");
}

function formOf(files) {
  const form = new FormData();
  for (const file of files) form.append("file", file);
  return form;
}

const downloadLink = (blob, name) =>
  element("a", { href: URL.createObjectURL(blob), download: name }, `Save ${name}`);

async function scoreTable(files) {
  if (files.length > 1) throw new Error("Drop one table at a time.");
  const query = new URLSearchParams({ text_column: byId("text-column").value.trim() });
  const response = await post(chosenModel(), `file?${query}`, formOf(files));
  const name = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
  const link = downloadLink(await response.blob(), name);
  link.click();
  return link;
}

async function chartDanmaku(files) {
  const canChart = ({ labels }) => labels.includes("positive") && labels.includes("negative");
  const model = [chosenModel(), ...models].find(canChart) ?? chosenModel();
  byId("timeline").hidden = true;
  const page = await (await post(model, "timeline", formOf(files))).text();
  Object.assign(byId("timeline"), { srcdoc: page, hidden: false });
  byId("timeline").scrollIntoView({ behavior: "smooth" });
  return downloadLink(new Blob([page], { type: "text/html" }), "timeline.html");
}

function acceptFiles(zone, handle) {
  const input = zone.querySelector("[type=file]");
  const status = zone.querySelector("[role=status]");
  async function take([...files]) {
    if (!files.length) return;
    // Lets the same file be chosen again.
    input.value = "";
    Object.assign(status, { className: "", textContent: `Scoring ${files[0].name}…` });
    try {
      if (!models.length) await fetchModels();
      status.replaceChildren(await handle(files));
    } catch (error) {
      Object.assign(status, { className: "failed", textContent: error.message });
    }
  }
  input.addEventListener("change", () => take(input.files));
  zone.addEventListener("dragover", () => zone.classList.add("over"));
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", (event) => {
    zone.classList.remove("over");
    take(event.dataTransfer.files);
  });
}

// Otherwise the browser leaves the page to show a dropped file.
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  });
}
acceptFiles(byId("table"), scoreTable);
acceptFiles(byId("danmaku"), chartDanmaku);
byId("model").addEventListener("change", explain);
byId("comment").addEventListener("input", () => {
  clearTimeout(typingTimer);
  typingTimer = setTimeout(explain, TYPING_PAUSE_MS);
});
byId("key-form").addEventListener("submit", (event) => {
  event.preventDefault();
  explain();
});
explain();
