// The Review tab. Comments only ever enter the page as text nodes.
import { byId, call, currentModels, element, post } from "./page.js";

const BATCH = 20;
const REASONS = { random: "picked at random", uncertain: "the model was unsure" };
const POLL_MS = 3000;

let model;
let queue = [];
let waiting = 0;
let capturing = true;
let history = [];
let ticked = new Set();
let commands = [];
// Keys are taken in order, so quick typing never decides one comment twice.
let work = Promise.resolve();

const isOpen = () => location.hash === "#review";
const path = (rest) => `/${encodeURIComponent(model.name)}/${rest}`;

function enqueue(step) {
  work = work.then(step).then(show, (error) => report(error.message, "failed"));
}

function report(textContent, className = "quiet") {
  Object.assign(byId("review-last"), { textContent, className });
}

async function start() {
  const [chosen] = await currentModels();
  if (chosen.name !== model?.name) [queue, history, ticked] = [[], [], new Set()];
  model = chosen;
  report("");
  await refill();
}

async function refill() {
  if (queue.length) return;
  const skipped = new Set(history.filter(({ saved }) => !saved).map(({ comment }) => comment.id));
  const reply = await (await call(path(`review?limit=${BATCH + skipped.size}`))).json();
  queue = reply.comments.filter(({ id }) => !skipped.has(id));
  waiting = queue.length ? Math.max(reply.waiting - skipped.size, queue.length) : 0;
  capturing = reply.capturing;
}

async function decide(decision, title) {
  const [comment] = queue;
  if (!comment) return;
  if (decision) await post(model, "feedback", JSON.stringify({ id: comment.id, text: comment.text, ...decision }));
  history.push({ comment: queue.shift(), saved: Boolean(decision) });
  [waiting, ticked] = [waiting - 1, new Set()];
  report(`${title}: ${comment.text}`);
  await refill();
}

async function undo() {
  if (!history.length) return;
  const { comment, saved } = history.at(-1);
  if (saved) await call(path(`feedback/${encodeURIComponent(comment.id)}`), { method: "DELETE" });
  queue.unshift(history.pop().comment);
  [waiting, ticked] = [waiting + 1, new Set()];
  report("Undone.");
}

const label = (labels) => labels.length && decide({ labels }, `Marked ${labels.join(", ")}`);

function labelCommands() {
  // Most labels are kinds of the first, as a threat is toxic, so that starts ticked with them.
  const toggle = (name) => ticked.delete(name) || (ticked.size ? ticked : ticked.add(model.labels[0])).add(name);
  return model.labels.map((name, at) => ({
    key: at < 10 ? String((at + 1) % 10) : "",
    title: name,
    run: () => (model.kind === "multi_label" ? toggle(name) : label([name])),
    pressed: ticked.has(name),
  }));
}

function actionCommands() {
  const always = [
    { key: "s", title: "Skip", run: () => decide(null, "Skipped") },
    { key: "u", title: "Undo", run: undo, disabled: !history.length },
  ];
  if (model.kind !== "multi_label") return always;
  return [
    { key: "a", title: "Allow", run: () => decide({ action: "allow" }, "Allowed") },
    { key: "b", title: "Block", run: () => label([...ticked]) || decide({ action: "block" }, "Blocked") },
    ...always,
  ];
}

function button({ key, title, run, pressed, disabled = !queue.length }) {
  const made = element("button", { disabled }, key && element("kbd", {}, key.toUpperCase()), title);
  if (pressed !== undefined) made.ariaPressed = pressed;
  made.addEventListener("click", () => enqueue(run));
  return made;
}

function show() {
  const [comment] = queue;
  const idle = capturing
    ? "Nothing to review. New comments appear here as they are captured."
    : "Nothing to review. To keep comments for review, start the server with --capture.";
  byId("review-status").textContent = comment
    ? `${waiting.toLocaleString()} waiting. This one: ${REASONS[comment.reason]}.`
    : idle;
  byId("review-item").hidden = !comment;
  if (byId("review-text").textContent !== comment?.text) byId("review-text").replaceChildren(comment?.text ?? "");
  const [labels, actions] = [labelCommands(), actionCommands()];
  byId("review-labels").replaceChildren(...labels.map(button));
  byId("review-buttons").replaceChildren(...actions.map(button));
  commands = [...labels, ...actions];
}

function switchTab() {
  byId("review-panel").hidden = !isOpen();
  document.querySelector("main").hidden = isOpen();
  byId("review-tab").ariaCurrent = isOpen();
  byId("score-tab").ariaCurrent = !isOpen();
  if (!isOpen()) return;
  // Or the model's list, or the key's box, would take the keys.
  document.activeElement.blur();
  enqueue(start);
}

addEventListener("keydown", (event) => {
  if (!isOpen() || event.repeat || event.altKey || event.target.matches("input, select")) return;
  const key = event.key.toLowerCase();
  const meant = event.ctrlKey || event.metaKey ? key === "z" && "u" : key;
  const command = commands.find((one) => one.key === meant);
  if (!command) return;
  event.preventDefault();
  enqueue(command.run);
});
addEventListener("hashchange", switchTab);
byId("model").addEventListener("change", switchTab);
byId("key-form").addEventListener("submit", switchTab);
setInterval(() => isOpen() && model && !queue.length && enqueue(refill), POLL_MS);
switchTab();
