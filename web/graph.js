// Draws the AS paths of a prefix, from this table on the left to the origins on the right.

import { svg } from "./dom.js";
import { hopsOf } from "./paths.js";
import { searchHref } from "./place.js";

/** @typedef {import("./api.js").Path} Path */
/** A place in a column. One with no name is a bend, which leads a long edge between the boxes. @typedef {{name: string, column: number, y: number, onward: Set<Spot>}} Spot */

const [BOX_WIDTH, BOX_HEIGHT, COLUMN_WIDTH, ROW_HEIGHT] = [80, 20, 120, 26];
const START = "this view";
const MOST_HOPS = 32;

/** The ASes of a path, each once: prepending and loops add nothing to the picture. @param {Path} path */
function chainOf(path) {
  const hops = [...new Set(hopsOf(path).reverse())].reverse();
  return hops.length > MOST_HOPS ? [START, hops[0], "…", ...hops.slice(-MOST_HOPS)] : [START, ...hops];
}

/** Each AS's longest distance from an origin. Where two paths disagree on an order, the first has its way. @param {string[][]} chains */
function columnsOf(chains) {
  /** @type {Map<string, Set<string>>} */
  const onward = new Map();
  for (const chain of chains) {
    for (let at = 1; at < chain.length; at++)
      onward.set(chain[at - 1], (onward.get(chain[at - 1]) ?? new Set()).add(chain[at]));
  }
  /** @type {Map<string, number>} */
  const columns = new Map();
  /** @param {string} name @returns {number} */
  const visit = (name) => {
    if (!columns.has(name)) {
      columns.set(name, -1);
      columns.set(name, 1 + Math.max(-1, ...[...(onward.get(name) ?? [])].map(visit)));
    }
    return columns.get(name) ?? 0;
  };
  visit(START);
  return columns;
}

/** Gives each chain its spots, and each spot its height. @param {string[][]} chains */
function layOut(chains) {
  const columns = columnsOf(chains);
  /** @type {Map<string, Spot>} */
  const spots = new Map();
  const spotAt = (/** @type {string} */ name, /** @type {number} */ column) => {
    const key = `${name} ${column}`;
    const spot = spots.get(key) ?? { name: column === columns.get(name) ? name : "", column, y: 0, onward: new Set() };
    spots.set(key, spot);
    return spot;
  };
  const routes = chains.map((chain) => {
    /** @type {Spot[]} */
    const route = [];
    for (const name of chain) {
      const column = columns.get(name) ?? 0;
      for (let bend = (route.at(-1)?.column ?? 0) - 1; bend > column; bend--) route.push(spotAt(name, bend));
      route.push(spotAt(name, column));
    }
    for (let at = 1; at < route.length; at++) route[at - 1].onward.add(route[at]);
    return route;
  });
  const all = [...spots.values()];
  const stacks = Array.from({ length: (columns.get(START) ?? 0) + 1 }, (_, column) =>
    all.filter((spot) => spot.column === column),
  );
  const roomFor = (/** @type {Spot} */ spot) => (spot.name ? ROW_HEIGHT : ROW_HEIGHT / 3);
  const roomOf = (/** @type {Spot[]} */ stack) => stack.reduce((sum, spot) => sum + roomFor(spot), 0);
  const height = Math.max(...stacks.map(roomOf), Math.min(240, 40 * chains.length));
  // Sorting a column by where its edges lead keeps crossings few.
  const pull = (/** @type {Spot} */ spot) =>
    [...spot.onward].reduce((sum, next) => sum + next.y, 0) / (spot.onward.size || 1);
  for (const stack of stacks) {
    const stretch = height / roomOf(stack);
    let top = 0;
    for (const spot of stack.sort((a, b) => pull(a) - pull(b))) {
      spot.y = top + (roomFor(spot) * stretch) / 2;
      top += roomFor(spot) * stretch;
    }
  }
  return { routes, boxes: all.filter((spot) => spot.name), height, columnCount: stacks.length };
}

/** @param {Path[]} paths the best first */
export function pathGraph(paths) {
  const chains = paths.map(chainOf);
  const { routes, boxes, height, columnCount } = layOut(chains);
  const left = (/** @type {Spot} */ spot) => 2 + (columnCount - 1 - spot.column) * COLUMN_WIDTH;
  const lines = routes.map((route, index) => {
    const steps = route.slice(1).map((to, at) => {
      const [from, middle] = [route[at], (left(route[at]) + BOX_WIDTH + left(to)) / 2];
      return `M${left(from) + BOX_WIDTH} ${from.y}C${middle} ${from.y} ${middle} ${to.y} ${left(to)} ${to.y}h${BOX_WIDTH}`;
    });
    const { best, peer, asPath } = paths[index];
    return svg("path", { d: steps.join(""), class: best && "best" }, svg("title", {}, `${peer}: ${asPath}`));
  });
  const drawn = boxes.map((spot) => {
    const isAs = /^\d+$/.test(spot.name);
    const label = isAs ? `AS${spot.name}` : spot.name.replace(/^\{.{9,}/, "{AS set}");
    const ending = paths.filter((_, index) => chains[index].at(-1) === spot.name);
    const kinds = [
      paths[0].best && chains[0].includes(spot.name) && "best",
      ending.length && "origin",
      ending.some((path) => path.rpki === "invalid") && "invalid",
    ];
    const through = chains.filter((chain) => chain.includes(spot.name)).length;
    const box = svg(
      isAs ? "a" : "g",
      { href: isAs && searchHref(label), class: ["box", ...kinds].filter(Boolean).join(" ") },
      svg("title", {}, `${isAs ? label : spot.name}: on ${through} of ${paths.length} paths`),
      svg("rect", { x: left(spot), y: spot.y - BOX_HEIGHT / 2, width: BOX_WIDTH, height: BOX_HEIGHT, rx: 4 }),
      svg("text", { x: left(spot) + BOX_WIDTH / 2, y: spot.y + 4 }, label),
    );
    for (const [event, isLit] of Object.entries({
      pointerenter: true,
      focus: true,
      pointerleave: false,
      blur: false,
    })) {
      box.addEventListener(event, () => {
        for (const [index, line] of lines.entries())
          line.classList.toggle("lit", isLit && chains[index].includes(spot.name));
      });
    }
    return box;
  });
  const width = (columnCount - 1) * COLUMN_WIDTH + BOX_WIDTH + 4;
  // The best path is drawn last, to lie on top.
  const graph = svg(
    "svg",
    {
      class: "graph",
      width,
      height,
      viewBox: `0 0 ${width} ${height}`,
      role: "group",
      "aria-label": "Graph of the AS paths",
    },
    lines.toReversed(),
    drawn,
  );
  // It shrinks to fit for as long as it can be read, and then scrolls.
  graph.style.minWidth = `${0.75 * width}px`;
  return graph;
}
