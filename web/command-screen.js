// The output of a show command.

import { apiUrl, readLines, request } from "./api.js";
import { html } from "./dom.js";
import { exportBar } from "./export.js";
import { hrefWith } from "./place.js";
import { note, number, panel, scroller } from "./widgets.js";

const PAGE_PREFIXES = 100;
const MOST_LINES = 10_000;

/** @param {import("./place.js").Place} place @param {AbortSignal} signal */
export async function commandScreen({ q, view, after }, signal) {
  const url = (/** @type {import("./api.js").Params} */ more) => apiUrl("/show", { cmd: q, view, ...more });
  // Only the daemon knows whether a command lists routes: it refuses a limit for all others.
  let isList = true;
  const response = await request(url({ limit: PAGE_PREFIXES, after }), signal).catch((error) => {
    if (error.status !== 400) throw error;
    isList = false;
    return request(url({ after }), signal);
  });
  const { lines, isCut } = await readLines(response, MOST_LINES);
  const text = lines.join("\n").replace(/^\n+/, "");
  const marks = [...text.matchAll(/(?:^% More routes follow after |"nextAfter": ?")([^\s"]+)/gm)];
  // One `after` cannot page through several tables at once.
  const isOneTable = marks.length === 1 && !/^(For address family|Instance )|"ipv[46]Unicast"/m.test(text);
  const next = !isCut && isOneTable && marks[0]?.[1];
  const isPartial = isCut || after || marks.length > 0;
  const formats = [["Text", "text", "txt"], ...(isList ? [["CSV", "csv", "csv"]] : []), ["JSON", "json", "json"]];
  const downloads = formats.map(([label, format, ending]) => ({ label, url: url({ format }), file: `show.${ending}` }));
  return [
    html("h1", { class: "mono" }, q),
    exportBar(url({}), downloads, signal),
    isPartial &&
      html(
        "nav",
        { class: "bar", "aria-label": "Pages" },
        after && html("a", { class: "button", href: hrefWith({ after: "" }) }, "First"),
        next && html("a", { id: "next", class: "button", href: hrefWith({ after: next }) }, "Next"),
        note(
          isCut
            ? `Only the first ${number(MOST_LINES)} lines are shown.`
            : `Up to ${PAGE_PREFIXES} prefixes of a table are shown.`,
          " A download has it all.",
        ),
      ),
    panel("Output", text ? scroller(html("pre", {}, text)) : note("The command printed nothing.")),
  ];
}
