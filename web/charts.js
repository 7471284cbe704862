// The two plots of the overview.

import { html, svg } from "./dom.js";
import { counted, note, number } from "./widgets.js";

const RATE_SECONDS = 120;

/** Turns the counts of updates in each poll into rates. */
export class RateMeter {
  /** @type {{time: number, rate: number}[]} */
  #samples = [];
  /** @type {{time: number, updates: number} | undefined} */
  #last;

  /** @param {View[]} views */
  constructor(views) {
    this.sample(views);
  }

  /** @param {View[] | undefined} views absent if the daemon did not answer */
  sample(views) {
    const before = this.#last;
    const time = performance.now() / 1000;
    this.#last = views && { time, updates: views.reduce((sum, view) => sum + (view.updates ?? 0), 0) };
    // The sum falls when a view goes away. A line across that, or across a silence, would be made up.
    if (!before || !this.#last || this.#last.updates < before.updates) this.#samples = [];
    else this.#samples.push({ time, rate: (this.#last.updates - before.updates) / (time - before.time) });
    this.#samples = this.#samples.filter((sample) => time - sample.time <= RATE_SECONDS);
  }

  plot() {
    return ratePlot(this.#samples);
  }
}

/** @param {{time: number, rate: number}[]} samples times in seconds, the newest last */
function ratePlot(samples) {
  const last = samples.at(-1);
  const peak = Math.max(0, ...samples.map(({ rate }) => rate));
  const step = 10 ** Math.floor(Math.log10(Math.max(1, peak)));
  const top = Math.floor(peak / step + 1) * step;
  const x = (/** @type {number} */ time) => RATE_SECONDS - ((last?.time ?? 0) - time);
  const points = samples.map(({ time, rate }) => `${x(time)},${100 - (100 * rate) / top}`).join(" ");
  const figure = (/** @type {number} */ rate) => number(Number(rate.toFixed(rate < 10 ? 1 : 0)));
  return [
    note(last ? [html("strong", {}, figure(last.rate)), ` now, ${figure(peak)} at most`] : "Measuring…"),
    html("div", { class: "axis" }, number(top)),
    svg(
      "svg",
      {
        class: "plot",
        viewBox: `0 0 ${RATE_SECONDS} 100`,
        preserveAspectRatio: "none",
        role: "img",
        "aria-label": "Updates a second",
      },
      last && [
        svg("polygon", { points: `${x(samples[0].time)},100 ${points} ${RATE_SECONDS},100` }),
        svg("polyline", { points }),
      ],
    ),
    html("div", { class: "axis" }, html("span", {}, `${RATE_SECONDS / 60} min ago`), html("span", {}, "now")),
  ];
}

/** @param {[length: number, prefixes: number][]} counts */
export function lengthChart(counts) {
  if (!counts.length) return note("No prefixes.");
  const most = Math.max(...counts.map(([, count]) => count));
  const rows = counts.map(([length, count]) =>
    html(
      "div",
      {},
      html("span", {}, `/${length}`),
      svg(
        "svg",
        { "aria-hidden": "true" },
        svg("rect", { width: `${Math.max(0.7, (100 * count) / most)}%`, height: "100%" }),
      ),
      html("span", {}, number(count)),
    ),
  );
  const total = counts.reduce((sum, [, count]) => sum + count, 0);
  return [note(counted(total, "prefix", "prefixes")), html("div", { class: "lengths" }, rows)];
}
