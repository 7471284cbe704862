// The public HTTP API, and the token that it may ask for.

/** @typedef {"ipv4" | "ipv6"} Afi */
/** @typedef {Record<string, string | string[] | number | undefined>} Params */
/**
 * One line of NDJSON. A column that the path lacks is null or absent.
 * @typedef {object} Path
 * @property {string} prefix
 * @property {string} peer
 * @property {number} peerAs
 * @property {number} pathId
 * @property {boolean} best
 * @property {string} nextHop
 * @property {string} asPath
 * @property {number | null} originAs
 * @property {string} origin
 * @property {number | null} med
 * @property {number | null} localPref
 * @property {string[]} communities
 * @property {string[]} largeCommunities
 * @property {string[]} extendedCommunities
 * @property {string | null} rpki
 * @property {number} lastUpdate
 * @property {string} [linkLocalNextHop]
 * @property {boolean} [atomicAggregate]
 * @property {number} [aggregatorAs]
 * @property {string} [aggregatorId]
 * @property {string} [originatorId]
 * @property {string[]} [clusterList]
 * @property {number} [onlyToCustomer]
 * @property {number} [aigp]
 * @property {string[]} [unknownAttributes]
 * @property {string} [selectionReason]
 * @property {boolean} [stale]
 * @property {string} [peerDescription]
 */

/** @type {Afi[]} */
export const FAMILIES = ["ipv4", "ipv6"];
export const FAMILY_NAMES = { ipv4: "IPv4", ipv6: "IPv6" };
const TOKEN_KEY = "ribstream-token";
/** A page is counted in prefixes, and a prefix can have any number of paths. */
const MOST_PATHS = 20_000;

export class ApiError extends Error {
  /** @param {number} status 0 if there was no reply @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const token = () => sessionStorage.getItem(TOKEN_KEY);

/** @param {string} value */
export const setToken = (value) => sessionStorage.setItem(TOKEN_KEY, value);

/** Leaves out what is empty, and keeps addresses readable. @param {Params} params */
export function queryString(params) {
  const query = new URLSearchParams();
  for (const [name, values] of Object.entries(params)) {
    for (const value of [values].flat()) if (value) query.append(name, String(value));
  }
  return String(query).replace(/%(2F|3A|2C)/g, decodeURIComponent);
}

/** @param {string} route @param {Params} params */
export const apiUrl = (route, params) => [route, queryString(params)].filter(Boolean).join("?");

/** @param {string} url @param {AbortSignal} signal */
export async function request(url, signal) {
  const headers = new Headers(token() ? { Authorization: `Bearer ${token()}` } : {});
  const response = await fetch(url, { headers, signal, cache: "no-store" }).catch((error) => {
    throw signal.aborted ? error : new ApiError(0, "ribstream does not answer.");
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new ApiError(response.status, body.error ?? `HTTP ${response.status} ${response.statusText}`);
}

/** @param {string} url @param {AbortSignal} signal */
export const getJson = async (url, signal) => (await request(url, signal)).json();

/** The body as it arrives. Leaving the loop ends the transfer. @param {Response} response */
export async function* chunks(response) {
  const reader = response.body?.getReader();
  if (!reader) return;
  try {
    for (let part = await reader.read(); !part.done; part = await reader.read()) yield part.value;
  } finally {
    reader.cancel().catch(() => {});
  }
}

/** The lines of the body, a batch at a time. @param {Response} response */
export async function* lineBatches(response) {
  const decoder = new TextDecoder();
  let rest = "";
  for await (const chunk of chunks(response)) {
    const lines = (rest + decoder.decode(chunk, { stream: true })).split("\n");
    rest = lines.pop() ?? "";
    yield lines;
  }
  if (rest) yield [rest];
}

/** @param {Response} response @param {number} most */
export async function readLines(response, most) {
  /** @type {string[]} */
  let lines = [];
  for await (const batch of lineBatches(response)) {
    lines = lines.concat(batch);
    if (lines.length > most) return { lines: lines.slice(0, most), isCut: true };
  }
  return { lines, isCut: false };
}

/** One page of a table, with the version that it shows. @param {Afi} afi @param {Params} params @param {AbortSignal} signal */
export async function getPaths(afi, params, signal) {
  const response = await request(apiUrl(`/bgp/${afi}`, { ...params, format: "ndjson" }), signal);
  const { lines, isCut } = await readLines(response, MOST_PATHS);
  /** @type {Path[]} */
  const paths = lines.map((line) => JSON.parse(line));
  const hasMore = isCut || response.headers.has("Link");
  return {
    paths,
    isCut,
    next: hasMore ? paths.at(-1)?.prefix : undefined,
    version: response.headers.get("ETag")?.split('"')[1],
  };
}

/** @param {Afi} afi @param {Params} params @param {AbortSignal} signal @returns {Promise<{prefixes: number, paths: number}>} */
export const getCount = (afi, params, signal) => getJson(apiUrl(`/bgp/${afi}`, { ...params, count: "true" }), signal);

/** Ends early if the signal is aborted. @param {number} milliseconds @param {AbortSignal} signal @returns {Promise<void>} */
export const pause = (milliseconds, signal) =>
  new Promise((resolve) => {
    const end = () => {
      signal.removeEventListener("abort", end);
      resolve();
    };
    signal.addEventListener("abort", end);
    setTimeout(end, milliseconds);
  });
