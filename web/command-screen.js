// The output of a show command.

import { ApiError, apiUrl, hasStatus, readLines, request } from "./api.js";
import { html } from "./dom.js";
import { exportBar } from "./export.js";
import { asOf } from "./freshness.js";
import { pager } from "./pager.js";
import { findView } from "./views.js";
import { note, number, panel, scroller } from "./widgets.js";

/** @typedef {(more?: Params) => string} UrlOf */

const PAGE_PREFIXES = 100;
const MOST_LINES = 10_000;
/** A bar in a pattern has a number after it. */
const PIPE = /\|\s*[a-z]/i;
const ABOUT_BGP = /^(do\s+)?sh\w*\s+(ip\s+)?b/i;
const NAMES_A_VIEW = /^(do\s+)?sh\w*\s+(ip\s+)?b\w*\s+(vi|vr)/i;
const NAMES_A_VRF = /^((?:do\s+)?sh\w*\s+(?:ip\s+)?b\w*\s+)vrf?\s+(?!all\b)(\S+)/i;
const ASKS_FOR_JSON = /\sj(s|so|son)?(\s+(wide|detail))?$/i;

/** To the daemon, a VRF's name is one of the default router. @param {string} command @param {ViewWatch} watch */
function inChosenRouter(command, { view, views }) {
  if (!view?.router || view.router === findView(views, "")?.router) return command;
  return command.replace(NAMES_A_VRF, (_, start, vrf) => `${start}view ${view.router}/${vrf}`);
}

/** Only the daemon knows which formats a command has. @param {string} command @param {UrlOf} url @param {AbortSignal} signal */
async function downloadsOf(command, url, signal) {
  const text = { label: "Text", url: url(), file: "show.txt" };
  // A pipe keeps some lines, which are no valid JSON or CSV.
  if (PIPE.test(command)) return [text];
  if (ASKS_FOR_JSON.test(command)) return [{ label: "JSON", url: url(), file: "show.json" }];
  const others = ["csv", "json"].map((format) =>
    request(url({ format }), signal, "HEAD").then(
      () => [{ label: format.toUpperCase(), url: url({ format }), file: `show.${format}` }],
      () => [],
    ),
  );
  return [text, ...(await Promise.all(others)).flat()];
}

/** A pipe must see the whole table. Of other commands, the daemon refuses a limit if they list no routes. @param {string} command @param {UrlOf} url @param {string} after @param {AbortSignal} signal */
async function run(command, url, after, signal) {
  try {
    if (!PIPE.test(command)) return await request(url({ limit: PAGE_PREFIXES, after }), signal);
  } catch (error) {
    if (!hasStatus(error, 400)) throw error;
  }
  return request(url({ after }), signal);
}

/** @param {Visit} visit */
export async function commandScreen({ place, signal, watch }) {
  const { at, after } = place;
  const q = inChosenRouter(place.q, watch);
  const isAboutBgp = ABOUT_BGP.test(q);
  if (at && !isAboutBgp) throw new ApiError(400, "Only show bgp has a past.");
  const view = isAboutBgp && !NAMES_A_VIEW.test(q) ? place.view : "";
  /** @type {UrlOf} */
  const url = (more = {}) => apiUrl("/show", { cmd: q, view, at, ...more });
  const { lines, isCut } = await readLines(await run(q, url, after, signal), MOST_LINES);
  const text = lines.join("\n").replace(/^\n+/, "");
  const marks = [...text.matchAll(/(?:^% More routes follow after |"nextAfter": ?")([^\s"]+)/gm)];
  // One `after` cannot page through several tables at once.
  const isOneTable = marks.length === 1 && !/^(For address family|Instance )|"ipv[46]Unicast"/m.test(text);
  const next = !isCut && isOneTable ? marks[0][1] : undefined;
  const extent = isCut
    ? `Only the first ${number(MOST_LINES)} lines are shown.`
    : (after || marks.length > 0) && `Up to ${PAGE_PREFIXES} prefixes of a table are shown.`;
  return [
    html("h1", { class: "mono" }, q),
    isAboutBgp && place.view && !view && note("This command names its own views."),
    exportBar(url(), await downloadsOf(q, url, signal), signal),
    !at && asOf(),
    extent && html("div", { class: "title" }, note(`${extent} A download has it all.`), pager(next, "top")),
    panel(
      "Output",
      text
        ? scroller(html("pre", { class: /^\s*[{[]/.test(text) && "json" }, text))
        : note("The command printed nothing."),
    ),
  ];
}
