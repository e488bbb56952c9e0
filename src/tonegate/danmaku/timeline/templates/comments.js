// Counts and searches one video's comments. page.py's _chart_data gives the columns.
const settings = JSON.parse(document.getElementById("settings").textContent);
const [LIKED, DISLIKED, OTHER, MOVED] = ["liked", "disliked", "other", "moved"].map((name) =>
  settings.reactions.indexOf(name),
);

const fold = (text) => text.normalize("NFKC").toLowerCase();

function say(key, values = {}) {
  const phrase = settings.phrases[document.documentElement.lang][key];
  return phrase.replace(/\{(\w+)\}/g, (_, name) => values[name].toLocaleString("en"));
}

function clock(seconds) {
  const full = new Date((seconds % 3600) * 1000).toISOString().slice(14, 19);
  return seconds >= 3600 ? `${Math.floor(seconds / 3600)}:${full}` : full.replace(/^0/, "");
}

class Comments {
  constructor(json) {
    Object.assign(this, JSON.parse(json));
    this.paid = new Set(this.paid);
  }

  // The numbers of the comments that hold any of the query's words; all, if it has none.
  matching(query) {
    const words = fold(query).split(/\s+/).filter(Boolean);
    const all = [...this.which.keys()];
    if (!words.length) return all;
    this.folded ??= this.texts.map((text, n) => `${fold(text)} ${this.normalised[n]}`);
    const hits = this.folded.map((text) => words.some((word) => text.includes(word)));
    return all.filter((n) => hits[this.which[n]]);
  }

  between(numbers, [start, end]) {
    return numbers.filter((n) => this.seconds[n] >= start && this.seconds[n] < end);
  }

  // Voices by reaction. A sender counts at most once a minute.
  tally(numbers) {
    const byReaction = settings.reactions.map(() => 0);
    for (const n of numbers) byReaction[this.reactions[this.which[n]]] += this.voices[n];
    return { comments: numbers.length, byReaction, voices: byReaction.reduce((a, b) => a + b) };
  }

  // One tally for each `width` seconds.
  bins(numbers, [start, end], width) {
    const bins = Array.from({ length: Math.ceil((end - start) / width) }, () => []);
    for (const n of this.between(numbers, [start, end])) {
      bins[Math.floor((this.seconds[n] - start) / width)].push(n);
    }
    return bins.map((own) => this.tally(own));
  }

  // Repeats merged, and what most people said first.
  grouped(numbers) {
    const groups = new Map();
    for (const n of numbers) {
      const text = this.which[n];
      const paid = this.paid.has(n);
      const key = paid ? `paid ${n}` : `${this.groups[text]} ${this.reactions[text]}`;
      const reaction = settings.reactions[this.reactions[text]];
      if (!groups.has(key)) {
        groups.set(key, { text: this.texts[text], reaction, paid, count: 0, voices: 0 });
      }
      groups.get(key).count += 1;
      groups.get(key).voices += this.voices[n];
    }
    return [...groups.values()].sort((a, b) => b.paid - a.paid || b.voices - a.voices);
  }

  shares(numbers) {
    const { byReaction, voices } = this.tally(numbers);
    const phrase = (place) =>
      say("share", {
        share: `${Math.round((100 * byReaction[place]) / voices)}%`,
        reaction: say(settings.reactions[place]),
      });
    return voices ? [LIKED, DISLIKED, MOVED].map(phrase).join("") : "";
  }
}
