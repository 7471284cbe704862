// Places the ASes of some paths in columns, so that each link leads to the right and is one that a path has.

/** One box of an AS. @typedef {{name: string, onward: Set<Vertex>, column: number}} Vertex */
/** A place in a column: a box, or a bend that leads a long link between the boxes. @typedef {{vertex: Vertex, column: number, y: number, onward: Set<Spot>}} Spot */
/** @typedef {{spots: Spot[], chains: number[]}} Link from a box, through bends, to a box */

const ROW_HEIGHT = 26;

/** @param {Vertex} from @param {Vertex} to */
function leadsTo(from, to) {
  const reached = new Set([from]);
  for (const vertex of reached) for (const next of vertex.onward) reached.add(next);
  return reached.has(to);
}

/**
 * An AS gets a second box where its first would close a circle: in a path with a loop, or where two paths disagree on an order.
 * @param {string[][]} chains
 */
function verticesOf(chains) {
  /** @type {Map<string, Vertex[]>} */
  const boxes = new Map();
  const boxBefore = (/** @type {string} */ name, /** @type {Vertex | undefined} */ next) => {
    const known = boxes.get(name) ?? [];
    const vertex = known.find((one) => !next || !leadsTo(next, one)) ?? { name, onward: new Set(), column: -1 };
    boxes.set(name, [...new Set([...known, vertex])]);
    if (next) vertex.onward.add(next);
    return vertex;
  };
  return chains.map((chain) => {
    /** @type {Vertex[]} */
    const walk = [];
    for (const name of chain.toReversed()) walk.unshift(boxBefore(name, walk[0]));
    return walk;
  });
}

/** Its longest distance from an origin. @param {Vertex} vertex @returns {number} */
function columnOf(vertex) {
  if (vertex.column < 0) vertex.column = 1 + Math.max(-1, ...[...vertex.onward].map(columnOf));
  return vertex.column;
}

/** @param {Spot} spot */
const isBox = (spot) => spot.column === spot.vertex.column;

/** Gives each spot its height. @param {Spot[][]} stacks the origins' column first @param {number} least */
function spread(stacks, least) {
  const roomFor = (/** @type {Spot} */ spot) => (isBox(spot) ? ROW_HEIGHT : ROW_HEIGHT / 3);
  const roomOf = (/** @type {Spot[]} */ stack) => stack.reduce((sum, spot) => sum + roomFor(spot), 0);
  const height = Math.max(...stacks.map(roomOf), least);
  // Sorting a column by where its links lead keeps crossings few.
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
  return height;
}

/** @param {string[][]} chains each begins with the same name */
export function layOut(chains) {
  const walks = verticesOf(chains);
  /** @type {Spot[][]} */
  const stacks = Array.from({ length: columnOf(walks[0][0]) + 1 }, () => []);
  const spotAt = (/** @type {Vertex} */ vertex, column = vertex.column) => {
    const spot = stacks[column].find((one) => one.vertex === vertex) ?? { vertex, column, y: 0, onward: new Set() };
    if (!stacks[column].includes(spot)) stacks[column].push(spot);
    return spot;
  };
  /** @type {Link[]} */
  const links = [];
  const linkOf = (/** @type {Vertex} */ from, /** @type {Vertex} */ to) => {
    const known = links.find(({ spots }) => spots[0].vertex === from && spots.at(-1)?.vertex === to);
    if (known) return known;
    const spots = [spotAt(from)];
    for (let column = from.column - 1; column >= to.column; column--) {
      spots.at(-1)?.onward.add(spotAt(to, column));
      spots.push(spotAt(to, column));
    }
    links.push({ spots, chains: [] });
    return links[links.length - 1];
  };
  spotAt(walks[0][0]);
  for (const [index, walk] of walks.entries()) {
    for (let at = 1; at < walk.length; at++) linkOf(walk[at - 1], walk[at]).chains.push(index);
  }
  const height = spread(stacks, Math.min(240, 40 * chains.length));
  return { walks, links, boxes: stacks.flat().filter(isBox), height, columnCount: stacks.length };
}
