// Draws the AS paths of a prefix, from this table on the left to the origins on the right.

import { delegate, svg } from "./dom.js";
import { layOut } from "./graph-layout.js";
import { hopsOf } from "./paths.js";
import { searchHref } from "./place.js";
import { counted } from "./widgets.js";

/** @typedef {import("./graph-layout.js").Spot} Spot */

const [BOX_WIDTH, BOX_HEIGHT, COLUMN_WIDTH] = [80, 20, 120];
const START = "this view";
const MOST_HOPS = 32;

/** The ASes of a path, without its prepending. @param {Path} path */
function chainOf(path) {
  const hops = hopsOf(path).filter((hop, at, all) => hop !== all[at - 1]);
  return hops.length > MOST_HOPS + 1 ? [START, hops[0], "…", ...hops.slice(-MOST_HOPS)] : [START, ...hops];
}

/** @param {Spot} spot */
const nameOf = ({ vertex }) => (/^\d+$/.test(vertex.name) ? `AS${vertex.name}` : vertex.name);

/** @param {Path[]} paths the best first */
export function pathGraph(paths) {
  const { walks, links, boxes, height, columnCount } = layOut(paths.map(chainOf));
  const left = (/** @type {Spot} */ spot) => 2 + (columnCount - 1 - spot.column) * COLUMN_WIDTH;
  const isOnBest = (/** @type {number[]} */ indexes) => paths[0].best && indexes.includes(0);
  // The best path is drawn last, to lie on top.
  const lines = links.toReversed().map(({ spots, chains }) => {
    const steps = spots.slice(1).map((to, at) => {
      const [from, middle] = [spots[at], (left(spots[at]) + BOX_WIDTH + left(to)) / 2];
      return `M${left(from) + BOX_WIDTH} ${from.y}C${middle} ${from.y} ${middle} ${to.y} ${left(to)} ${to.y}h${BOX_WIDTH}`;
    });
    return svg(
      "path",
      { d: steps.join(""), class: isOnBest(chains) && "best", "data-paths": chains.join() },
      svg("title", {}, `${nameOf(spots[0])} → ${nameOf(spots[spots.length - 1])}: ${counted(chains.length, "path")}`),
    );
  });
  const drawn = boxes.map((spot) => {
    const name = nameOf(spot);
    const isAs = name.startsWith("AS");
    const through = [...walks.keys()].filter((index) => walks[index].includes(spot.vertex));
    const ending = paths.filter((_, index) => walks[index].at(-1) === spot.vertex);
    const kinds = [
      "box",
      isOnBest(through) && "best",
      ending.length && "origin",
      ending.some((path) => path.rpki === "invalid") && "invalid",
    ];
    return svg(
      isAs ? "a" : "g",
      { href: isAs && searchHref(name), class: kinds.filter(Boolean).join(" "), "data-paths": through.join() },
      svg("title", {}, `${name}: on ${through.length} of ${paths.length} paths`),
      svg("rect", { x: left(spot), y: spot.y - BOX_HEIGHT / 2, width: BOX_WIDTH, height: BOX_HEIGHT, rx: 4 }),
      svg("text", { x: left(spot) + BOX_WIDTH / 2, y: spot.y + 4 }, name.replace(/^[{[].{9,}/, "{AS set}")),
    );
  });
  const width = (columnCount - 1) * COLUMN_WIDTH + BOX_WIDTH + 4;
  const viewBox = `0 0 ${width} ${height}`;
  const attributes = { class: "graph", width, height, viewBox, role: "group", "aria-label": "Graph of the AS paths" };
  const graph = svg("svg", attributes, lines, drawn);
  // It shrinks to fit for as long as it can be read, and then scrolls.
  graph.style.minWidth = `${0.75 * width}px`;
  return graph;
}

/** Lights the links of the paths through a box. @param {Element} box @param {boolean} isLit */
function light(box, isLit) {
  const indexesOf = (/** @type {Element} */ element) => element.getAttribute("data-paths")?.split(",") ?? [];
  const through = indexesOf(box);
  for (const line of box.parentElement?.querySelectorAll("path") ?? [])
    line.classList.toggle("lit", isLit && indexesOf(line).some((index) => through.includes(index)));
}

for (const [event, isLit] of Object.entries({ pointerover: true, focusin: true, pointerout: false, focusout: false }))
  delegate(event, ".graph .box", (box) => light(box, isLit));
