// Ties the charts, the list of comments, the search box and the language button together.
const BAR_PX = 6;
const COMMENTS_A_BAR = 8;
const SHORTEST_VIEW_S = 20;
const ROWS_AT_ONCE = 200;

// Read when first needed, so that a whole season opens as fast as one episode.
const sources = [...document.querySelectorAll("script.comments")];
const parsed = [];
const commentsOf = (video) => (parsed[video] ??= new Comments(sources[video].textContent));

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function foundText(comments, numbers, query) {
  return query ? say("found", { query, count: numbers.length }) + comments.shares(numbers) : "";
}

// One video's charts and list. `view` is the charted stretch, and `moment` the listed one.
class Explorer {
  constructor(root, comments, query) {
    Object.assign(this, { root, comments, view: [0, comments.duration], moment: [0, 0] });
    this.charts = new Charts(root, this);
    this.search(query);
  }

  search(query) {
    this.query = query;
    this.numbers = this.comments.matching(query);
    this.root.querySelector(".found").textContent = foundText(this.comments, this.numbers, query);
    this.show([0, this.comments.duration]);
    const voices = this.bins.map((bin) => bin.voices);
    this.pick(voices.indexOf(Math.max(...voices)) * this.barSeconds);
  }

  show([start, end]) {
    const { duration, seconds } = this.comments;
    const length = Math.min(Math.max(end - start, SHORTEST_VIEW_S), duration);
    start = Math.min(Math.max((start + end - length) / 2, 0), duration - length);
    const room = this.root.querySelector(".volume-chart").clientWidth / BAR_PX;
    const bars = Math.min(room, Math.max(seconds.length / COMMENTS_A_BAR, 40));
    const width = STEPS_S.find((step) => length / step <= bars) ?? STEPS_S.at(-1);
    this.barSeconds = width;
    this.view = [Math.floor(start / width) * width, Math.ceil((start + length) / width) * width];
    this.bins = this.comments.bins(this.numbers, this.view, width);
    this.root.querySelector(".volume-title").textContent = say("volume", { seconds: width });
    this.draw();
  }

  draw() {
    this.charts.draw(this.bins, this.view[0], this.barSeconds);
  }

  zoom(factor) {
    this.centre((this.view[1] - this.view[0]) * factor);
  }

  centre(length) {
    const middle = (this.moment[0] + this.moment[1]) / 2;
    this.show([middle - length / 2, middle + length / 2]);
  }

  pick(seconds) {
    const inside = Math.min(Math.max(seconds, 0), this.comments.duration - 1);
    const start = Math.floor(inside / this.barSeconds) * this.barSeconds;
    this.choose([start, start + this.barSeconds]);
  }

  // To the next bar that has comments.
  step(direction) {
    const times = this.numbers.map((n) => this.comments.seconds[n]);
    const [start, end] = this.moment;
    const next = direction > 0 ? times.find((t) => t >= end) : times.findLast((t) => t < start);
    if (next !== undefined) this.pick(next);
  }

  choose(moment) {
    this.moment = moment;
    if (moment[1] <= this.view[0] || moment[0] >= this.view[1]) this.zoom(1);
    this.draw();
    const numbers = this.comments.between(this.numbers, moment);
    const [title, status, list] = ["b", "p", "ul"].map((tag) => this.root.querySelector(`.moment ${tag}`));
    title.textContent = moment.map(clock).join("–");
    status.textContent = say("moment", { count: numbers.length }) + this.comments.shares(numbers);
    list.replaceChildren(...this.rows(this.comments.grouped(numbers)));
    list.scrollTop = 0;
  }

  rows(groups) {
    const rows = groups.slice(0, ROWS_AT_ONCE).map(({ text, reaction, paid, count }) =>
      element(
        "li",
        { className: `dot ${reaction}`, title: say(reaction) },
        element("bdi", { lang: "zh" }, text),
        element("small", {}, paid ? say("paid") : count > 1 ? `×${count}` : ""),
      ),
    );
    if (groups.length <= ROWS_AT_ONCE) return rows;
    const more = element("li", {}, element("button", { className: "link" }, say("more")));
    more.onclick = () => more.replaceWith(...this.rows(groups.slice(ROWS_AT_ONCE)));
    return [...rows, more];
  }
}

const explorers = new Map();
const sections = () => [...document.querySelectorAll(".video")];
const searchBox = () => document.getElementById("search");
let query = "";

function explorerOf(section) {
  if (!explorers.has(section)) {
    const comments = commentsOf(sections().indexOf(section));
    explorers.set(section, new Explorer(section.querySelector(".explorer"), comments, query));
  }
  return explorers.get(section);
}

const nearScreen = new IntersectionObserver(
  (entries) => entries.forEach((entry) => entry.isIntersecting && explorerOf(entry.target)),
  { rootMargin: "600px" },
);
const charted = () => sections().filter((section) => section.querySelector(".explorer"));

function search(text) {
  query = text.trim();
  for (const explorer of explorers.values()) explorer.search(query);
  for (const row of document.querySelectorAll("tr[data-video]")) {
    const comments = query && commentsOf(row.dataset.video);
    row.querySelector(".found").textContent = query && foundText(comments, comments.matching(query), query);
  }
}

function switchLanguage() {
  const translation = document.getElementById("translation");
  const shown = document.querySelector("main");
  const root = document.documentElement;
  nearScreen.disconnect();
  for (const explorer of explorers.values()) explorer.charts.destroy();
  explorers.clear();
  shown.replaceWith(translation.content.firstElementChild);
  translation.content.append(shown);
  [root.lang, translation.lang] = [translation.lang, root.lang];
  document.title = `${say("title")}: ${document.querySelector(".video h2").textContent}`;
  start(query);
}

function start(text) {
  search((searchBox().value = text));
  charted().forEach((section) => nearScreen.observe(section));
}

const ACTIONS = {
  "#language": switchLanguage,
  "tr[data-video] button": (button) => sections()[button.closest("tr").dataset.video].scrollIntoView(),
  "[data-zoom]": (button, explorer) => explorer.zoom(Number(button.dataset.zoom)),
  "[data-step]": (button, explorer) => explorer.step(Number(button.dataset.step)),
  ".word": (button, explorer) => {
    search((searchBox().value = button.textContent === query ? "" : button.textContent));
    explorer.root.scrollIntoView({ block: "nearest" });
  },
  "article[data-start]": ({ dataset }, explorer) => {
    if (query) search((searchBox().value = ""));
    explorer.choose([Number(dataset.start), Number(dataset.end)]);
    explorer.root.scrollIntoView({ block: "nearest" });
  },
};

document.addEventListener("click", ({ target }) => {
  for (const [selector, act] of Object.entries(ACTIONS)) {
    const clicked = target.closest(selector);
    const section = clicked?.closest(".video");
    if (clicked) return act(clicked, section && explorerOf(section));
  }
});
// While pinyin is being typed, the box holds letters that are no word yet.
for (const type of ["input", "compositionend"]) {
  document.addEventListener(type, (event) => event.isComposing || search(searchBox().value));
}
const redraw = () => explorers.forEach((explorer) => explorer.show(explorer.view));
addEventListener("resize", redraw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
addEventListener("beforeprint", () => charted().forEach(explorerOf));

if (settings.followBrowser && navigator.language.startsWith("zh")) switchLanguage();
else start("");
