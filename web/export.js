// Takes a result elsewhere: as a file, or as a curl line.

import { ApiError, apiUrl, chunks, request, token } from "./api.js";
import { fill, html } from "./dom.js";
import { failure, note } from "./widgets.js";

/** @typedef {{label: string, url: string, file: string}} Download */

const MOST_MEGABYTES = 200;

/** @param {string} url */
function curlLine(url) {
  const quoted = `'${(location.origin + url).replaceAll("'", "%27")}'`;
  return ["curl -gsS", token() && '-H "Authorization: Bearer $RIBSTREAM_TOKEN"', quoted].filter(Boolean).join(" ");
}

/** A link cannot carry the token, so the file has to pass through memory. @param {Download} download @param {AbortSignal} signal */
async function saveWithToken({ url, file }, signal) {
  const parts = [];
  let size = 0;
  for await (const chunk of chunks(await request(url, signal))) {
    size += chunk.length;
    if (size > MOST_MEGABYTES * 1e6)
      throw new ApiError(0, `Nothing was saved: this is over ${MOST_MEGABYTES} MB. Use ${curlLine(url)}`);
    parts.push(chunk);
  }
  const href = URL.createObjectURL(new Blob(parts));
  html("a", { href, download: file }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}

/** @param {string} url what the curl line fetches @param {Download[]} downloads @param {AbortSignal} signal */
export function exportBar(url, downloads, signal) {
  const status = html("div", { role: "status" });
  const line = html("code", { id: "curl" }, curlLine(url));
  const copy = html("button", {}, "Copy curl");
  copy.addEventListener("click", async () => {
    getSelection()?.selectAllChildren(line);
    try {
      await navigator.clipboard.writeText(curlLine(url));
      fill(status, note("Copied."));
    } catch {
      // Plain HTTP has no clipboard API.
      fill(status, note(document.execCommand("copy") ? "Copied." : "The line is selected: copy it with Ctrl+C."));
    }
  });
  const controls = downloads.map((download) => {
    if (!token())
      return html(
        "a",
        { class: "button", href: download.url, download: download.file, title: "Download all matches" },
        `↓ ${download.label}`,
      );
    const button = html("button", { title: `Download all matches, up to ${MOST_MEGABYTES} MB` }, `↓ ${download.label}`);
    button.addEventListener("click", async () => {
      button.disabled = true;
      fill(status, note(`Downloading… With a token the file is held in memory, up to ${MOST_MEGABYTES} MB.`));
      fill(status, await saveWithToken(download, signal).then(() => null, failure));
      button.disabled = false;
    });
    return button;
  });
  return html("div", { class: "export" }, html("div", { class: "bar" }, controls, copy, line), status);
}

/** For all pages of a search. @param {string} afi @param {Params} params @param {AbortSignal} signal */
export function routesExportBar(afi, params, signal) {
  const downloads = [
    { label: "CSV", url: apiUrl(`/bgp/${afi}`, { ...params, format: "csv" }), file: `routes-${afi}.csv` },
    { label: "JSON", url: apiUrl(`/bgp/${afi}/detail`, params), file: `routes-${afi}.json` },
  ];
  return exportBar(apiUrl(`/bgp/${afi}`, { ...params, format: "ndjson" }), downloads, signal);
}
