// Two uPlot charts on one time axis: the number of comments, and the shares of the reactions.
const STEPS_S = [1, 2, 5, 10, 15, 20, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200];
// Added to a bar's voices, so that one viewer alone does not draw 100%.
const DOUBT = 2;

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

class Charts {
  // `explorer` has the state to draw, and is told of clicks and drags.
  constructor(root, explorer) {
    this.explorer = explorer;
    this.volume = this.plot(root.querySelector(".volume-chart"), {
      stack: ["again", "other", "moved", "disliked", "liked"],
      range: (_, low, high) => [0, Math.max(high, 1) * 1.18],
      axis: { incrs: [1, 2, 5, 10, 20, 50, 100, 200, 500, 1e3, 2e3, 5e3, 1e4, 1e5] },
      strips: true,
    });
    this.shares = this.plot(root.querySelector(".share-chart"), {
      stack: ["moved", "liked", "disliked"],
      range: (_, low, high) => [Math.min(low, -0.2), Math.max(high, 0.2)],
      axis: { space: 22, values: (_, ticks) => ticks.map((v) => `${Math.round(Math.abs(v) * 100)}%`) },
    });
  }

  plot(holder, { stack, range, axis, strips }) {
    const grid = { stroke: () => colour("line"), width: 1 };
    const common = { stroke: () => colour("muted"), grid, ticks: { show: false } };
    const bars = uPlot.paths.bars({ align: 1, size: [1, Infinity], gap: 1 });
    const series = (name) => ({ fill: () => colour(name), width: 0, paths: bars, points: { show: false } });
    const options = {
      width: holder.clientWidth,
      height: holder.clientHeight,
      padding: [6, 14, 0, 0],
      legend: { show: false },
      cursor: { y: false, points: { show: false }, drag: { setScale: false, dist: 8 } },
      scales: { x: { time: false, range: () => this.explorer.view }, y: { range } },
      axes: [
        { ...common, size: 26, space: 62, incrs: STEPS_S, values: (_, ticks) => ticks.map(clock) },
        { ...common, size: 42, gap: 3, ...axis },
      ],
      series: [{}, ...stack.map(series)],
      hooks: {
        drawClear: [(plot) => this.shade(plot, strips)],
        setSelect: [(plot) => this.dragged(plot)],
      },
    };
    const plot = new uPlot(options, [[], ...stack.map(() => [])], holder);
    plot.over.addEventListener("click", ({ clientX }) => {
      this.explorer.pick(plot.posToVal(clientX - plot.over.getBoundingClientRect().left, "x"));
    });
    return plot;
  }

  dragged(plot) {
    const { left, width } = plot.select;
    if (!width) return;
    plot.setSelect({ width: 0, height: 0 }, false);
    this.explorer.show([left, left + width].map((x) => plot.posToVal(x, "x")));
  }

  // Behind the bars: missing segments, the chosen moment, and a strip for each highlight.
  shade(plot, strips) {
    const { ctx, bbox } = plot;
    const { comments, moment, view, query } = this.explorer;
    const band = (name, start, end, top = bbox.top, height = bbox.height) => {
      if (end <= view[0] || start >= view[1]) return;
      const [left, right] = [Math.max(start, view[0]), Math.min(end, view[1])].map((seconds) =>
        plot.valToPos(seconds, "x", true),
      );
      ctx.fillStyle = colour(name);
      ctx.fillRect(left, top, Math.max(right - left, 3 * devicePixelRatio), height);
    };
    ctx.save();
    for (const { start_s, end_s } of comments.missing) band("missing", start_s, end_s);
    band("chosen", ...moment);
    for (const { kind, start, end } of strips && !query ? comments.highlights : []) {
      const row = ["liked", "disliked", "moved", "busy"].indexOf(kind);
      band(kind, start, end, bbox.top + row * 5 * devicePixelRatio, 4 * devicePixelRatio);
    }
    ctx.restore();
  }

  // uPlot stacks bars by drawing running totals, the highest first.
  draw(bins, start, width) {
    const times = bins.map((_, n) => start + n * width);
    const sum = (...places) => bins.map((bin) => places.reduce((a, p) => a + bin.byReaction[p], 0));
    const share = (totals, sign = 1) => totals.map((v, n) => (sign * v) / (bins[n].voices + DOUBT));
    const volume = [
      bins.map((bin) => bin.comments),
      sum(LIKED, DISLIKED, MOVED, OTHER),
      sum(LIKED, DISLIKED, MOVED),
      sum(LIKED, DISLIKED),
      sum(LIKED),
    ];
    const shares = [share(sum(LIKED, MOVED)), share(sum(LIKED)), share(sum(DISLIKED), -1)];
    for (const [plot, data] of [[this.volume, volume], [this.shares, shares]]) {
      const { clientWidth, clientHeight } = plot.root.parentElement;
      plot.setSize({ width: clientWidth, height: clientHeight });
      plot.setData([times, ...data]);
    }
  }

  destroy() {
    for (const plot of [this.volume, this.shares]) plot.destroy();
  }
}
