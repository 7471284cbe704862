// Reads the past of some paths from the archive, as a lane for each.

import { apiUrl, getJson, getPaths, hasStatus } from "./api.js";
import { lengthOf } from "./families.js";
import { identityOf } from "./paths.js";
import { exactTime } from "./time.js";

/** @typedef {Path & {time: number, op: string, replaced: Partial<Path> | null, oldOrigin?: number | null}} Change `oldOrigin` is set if the origin changed */
/** @typedef {Span & {reason: string}} Gap */
/** A time in which a path stayed the same. @typedef {Span & {path: Path}} Stretch */
/** @typedef {{path: Path, stretches: Stretch[], changes: Change[]}} Lane */
/** @typedef {Span & {lanes: Lane[], changes: Change[], gaps: Gap[], isNarrowed: boolean, isCut: boolean}} History */

const MOST_CHANGES = 2000;
/** The table is read again after each gap. */
const MOST_GAPS = 8;
const NARROWING = 4;
const SHORTEST_SPAN = 1;

/** The times that the archive has, or why it has none. @param {AbortSignal} signal @returns {Promise<Span | string>} */
export async function archiveSpan(signal) {
  try {
    const { from, until } = await getJson("/archive", signal);
    return from === null ? "the archive is still empty" : { from, until };
  } catch (error) {
    if (error instanceof Error && hasStatus(error, 400)) return error.message;
    throw error;
  }
}

/**
 * If a span has too much, it is narrowed around `focus`, or else around its changes.
 * @param {Source} source @param {Span} span @param {number} focus @param {AbortSignal} signal
 * @returns {Promise<Span & {changes: Change[], gaps: Gap[], isCut: boolean}>}
 */
async function changesIn(source, { from, until }, focus, signal) {
  const params = {
    ...source.params,
    from: exactTime(from),
    until: exactTime(until),
    limit: MOST_CHANGES,
    format: "json",
  };
  const { changes, gaps, nextAfter } = await getJson(apiUrl(`/bgp/${source.family}/history`, params), signal);
  const isTooMuch = nextAfter || gaps.length > MOST_GAPS;
  if (!isTooMuch || until - from < SHORTEST_SPAN) return { from, until, changes, gaps, isCut: Boolean(nextAfter) };
  const around = (/** @type {number} */ middle) => {
    const nearer = (/** @type {number} */ time) => middle + (time - middle) / NARROWING;
    return changesIn(source, { from: nearer(from), until: nearer(until) }, middle, signal);
  };
  const narrowed = await around(focus);
  // A quiet part would pass for a quiet prefix.
  return narrowed.changes.length || !changes.length ? narrowed : around(changes.at(-1).time);
}

/** Plays tables and changes in order of time. */
class Lanes {
  /** @type {Map<string, Lane>} */
  all = new Map();
  /** The stretch that each path is in. @type {Map<string, Stretch>} */
  #open = new Map();

  /** @param {number} until where a stretch ends if nothing ends it sooner */
  constructor(until) {
    this.until = until;
  }

  /** @param {Path} path */
  #laneOf(path) {
    const lane = this.all.get(identityOf(path)) ?? { path, stretches: [], changes: [] };
    this.all.set(identityOf(path), lane);
    return lane;
  }

  /** @param {Stretch | undefined} stretch @param {number} time */
  #end(stretch, time) {
    if (!stretch) return;
    stretch.until = time;
    this.#open.delete(identityOf(stretch.path));
  }

  /** @param {Path} path @param {number} from */
  #begin(path, from) {
    const stretch = { path, from, until: this.until };
    this.#laneOf(path).stretches.push(stretch);
    this.#open.set(identityOf(path), stretch);
  }

  /** @param {Path[]} paths all that there were @param {number} time */
  table(paths, time) {
    for (const stretch of [...this.#open.values()]) this.#end(stretch, time);
    for (const path of paths) this.#begin(path, time);
  }

  /** The origin that an announcement departs from: that of its own peer, or of the routes that it rivals or overrides. @param {Change} change */
  #formerOrigin(change) {
    const own = change.replaced ?? this.#laneOf(change).stretches.at(-1)?.path;
    if (own) return own.originAs;
    const covering = [...this.all.values()]
      .flatMap((lane) => lane.stretches.slice(-1).map(({ path }) => path))
      .filter((path) => path.rd === change.rd && lengthOf(path.prefix) <= lengthOf(change.prefix));
    const longest = Math.max(...covering.map((path) => lengthOf(path.prefix)));
    const rivals = covering.filter((path) => lengthOf(path.prefix) === longest).map((path) => path.originAs);
    return rivals.length && !rivals.includes(change.originAs) ? rivals[0] : change.originAs;
  }

  /** @param {Change} change */
  change(change) {
    const isAnnounced = change.op === "announce";
    const former = isAnnounced ? this.#formerOrigin(change) : change.originAs;
    if (former !== change.originAs) change.oldOrigin = former;
    this.#laneOf(change).changes.push(change);
    this.#end(this.#open.get(identityOf(change)), change.time);
    if (isAnnounced) this.#begin(change, change.time);
  }
}

/** @param {Source} source @param {Span} wanted @param {number} focus @param {AbortSignal} signal @returns {Promise<History>} */
export async function readHistory(source, wanted, focus, signal) {
  const { from, until, changes, gaps, isCut } = await changesIn(source, wanted, focus, signal);
  changes.sort((a, b) => a.time - b.time);
  // What changed during a gap is in no list of changes.
  const starts = [from, ...gaps.slice(0, MOST_GAPS).flatMap((gap) => (gap.until < until ? [gap.until] : []))];
  /** @type {{time: number, play: () => void}[]} */
  const steps = [];
  const lanes = new Lanes(until);
  for (const change of changes) steps.push({ time: change.time, play: () => lanes.change(change) });
  for (const time of starts) {
    try {
      const { rows } = await getPaths(source.family, { ...source.params, at: exactTime(time) }, signal);
      steps.push({ time, play: () => lanes.table(rows, time) });
    } catch (error) {
      if (!hasStatus(error, 404, 409)) throw error;
      steps.push({ time, play: () => lanes.table([], time) });
      const firstKnown = changes.find((change) => change.time >= time)?.time ?? until;
      gaps.push({ from: time, until: firstKnown, reason: "this view had no table" });
    }
  }
  gaps.sort((a, b) => a.from - b.from);
  for (const { play } of steps.sort((a, b) => a.time - b.time)) play();
  return {
    from,
    until,
    lanes: [...lanes.all.values()],
    changes,
    gaps,
    isCut,
    isNarrowed: until - from < wanted.until - wanted.from,
  };
}
