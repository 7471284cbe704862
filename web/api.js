// The public HTTP API, and the token that it may ask for.

import { setClock } from "./time.js";

const TOKEN_KEY = "ribstream-token";
/** A page is counted in prefixes, and a prefix can have any number of paths. */
const MOST_ROWS = 20_000;
const PATIENCE = 3000;

export class ApiError extends Error {
  /** @param {number} status 0 if there was no reply @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error @param {number[]} statuses */
export const hasStatus = (error, ...statuses) => error instanceof ApiError && statuses.includes(error.status);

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
export async function request(url, signal, method = "GET") {
  const headers = new Headers(token() ? { Authorization: `Bearer ${token()}` } : {});
  const response = await fetch(url, { method, headers, signal, cache: "no-store" }).catch((error) => {
    throw signal.aborted ? error : new ApiError(0, "ribstream does not answer.");
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new ApiError(response.status, body.error ?? `HTTP ${response.status} ${response.statusText}`);
}

/**
 * A daemon that hangs, like a network that drops packets, gives no error by itself.
 * @template T @param {AbortSignal} signal @param {(signal: AbortSignal) => Promise<T>} ask
 */
export async function inTime(signal, ask, milliseconds = PATIENCE) {
  const deadline = AbortSignal.timeout(milliseconds);
  return ask(AbortSignal.any([signal, deadline])).catch((error) => {
    throw deadline.aborted ? new ApiError(0, `ribstream did not answer within ${milliseconds / 1000} seconds.`) : error;
  });
}

/** @param {string} url @param {AbortSignal} signal */
export async function getJson(url, signal) {
  const response = await request(url, signal);
  setClock(response.headers.get("Date"));
  return response.json();
}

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

/** @param {Response} response @param {number} most */
export async function readLines(response, most) {
  const decoder = new TextDecoder();
  /** @type {string[]} */
  let lines = [];
  let rest = "";
  for await (const chunk of chunks(response)) {
    lines = lines.concat((rest + decoder.decode(chunk, { stream: true })).split("\n"));
    rest = lines.pop() ?? "";
    if (lines.length > most) return { lines: lines.slice(0, most), isCut: true };
  }
  return { lines: rest ? [...lines, rest] : lines, isCut: false };
}

/** @param {Response} response @returns {Standing} */
const standingOf = ({ headers }) => ({
  state: headers.get("Ribstream-View-State") ?? "",
  reason: headers.get("Ribstream-View-State-Reason") ?? "",
});

/** One page of a route that gives NDJSON. @param {string} route @param {Params} params @param {AbortSignal} signal @returns {Promise<Page<any>>} */
export async function getRows(route, params, signal, most = MOST_ROWS) {
  const response = await request(apiUrl(route, { ...params, format: "ndjson" }), signal);
  const { lines, isCut } = await readLines(response, most);
  const rows = lines.map((line) => JSON.parse(line));
  const link = response.headers.get("Link")?.match(/\?(.*)>/)?.[1];
  const last = rows.at(-1);
  const next = isCut ? [last.rd, last.prefix].filter(Boolean).join(":") : new URLSearchParams(link).get("after");
  return { rows, isCut, next: next ?? undefined, ...standingOf(response) };
}

/** @param {string} family @param {Params} params @param {AbortSignal} signal @returns {Promise<Page<Path>>} */
export const getPaths = (family, params, signal) => getRows(`/bgp/${family}`, params, signal);

/** @param {string} family @param {Params} params @param {AbortSignal} signal @returns {Promise<{prefixes: number, paths: number}>} */
export const getCount = (family, params, signal) =>
  getJson(apiUrl(`/bgp/${family}`, { ...params, count: "true" }), signal);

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
