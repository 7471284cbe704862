// The two plots of the overview.

import { html, svg } from "./dom.js";
import { note, number } from "./widgets.js";

export const RATE_SECONDS = 120;

/** @param {{time: number, rate: number}[]} samples times in seconds, the newest last */
export function ratePlot(samples) {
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
  return html("div", { class: "lengths" }, rows);
}
