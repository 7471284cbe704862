// The live tail: the changes that match a search, newest first.

import { ApiError, apiUrl, FAMILY_NAMES, lineBatches, pause, request } from "./api.js";
import { html, patch } from "./dom.js";
import { COLUMNS } from "./paths.js";
import { here, hrefWith } from "./place.js";
import { badge, counted, note, panel, table } from "./widgets.js";

/** @typedef {import("./api.js").Path & {op: string, seen: string}} Change */

const MOST_KEPT = 100;
const DRAW_INTERVAL = 400;
const RETRY_INTERVAL = 2000;

/** @type {import("./widgets.js").Column<Change>[]} */
const CHANGE_COLUMNS = [
  ["Seen (UTC)", (change) => change.seen, "mono"],
  ["Change", (change) => badge(change.op)],
  COLUMNS.prefix,
  COLUMNS.marks,
  COLUMNS.rpki,
  COLUMNS.asPath,
  COLUMNS.peer,
  COLUMNS.nextHop,
];

export function tailSwitch() {
  const { live } = here();
  return html(
    "a",
    { id: "live", class: live ? "button primary" : "button", href: hrefWith({ live: live ? "" : "1" }) },
    live ? "Stop following" : "Follow live",
  );
}

/**
 * @param {import("./api.js").Afi} afi
 * @param {import("./api.js").Params} params
 * @param {string | undefined} since the version on the screen, so that no change is missed
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} [refresh] brings the rest of the screen up to date
 */
export function liveTail(afi, params, since, signal, refresh) {
  const [status, rows] = [html("div", {}, note("Connecting…")), html("div", { class: "tail path-rows" })];
  /** @type {Change[]} */
  let changes = [];
  let [total, isDirty, hasGap, trouble] = [0, false, false, ""];

  /** @param {string[]} lines */
  function take(lines) {
    const seen = new Date().toISOString().slice(11, 19);
    for (const line of lines.filter(Boolean)) {
      const entry = JSON.parse(line);
      if (entry.op === "reset") throw new ApiError(410, entry.error);
      if (entry.op === "sync") since = entry.token;
      else {
        changes.push({ ...entry, seen });
        total++;
        isDirty = true;
      }
    }
    changes = changes.slice(-MOST_KEPT);
  }

  async function follow() {
    while (!signal.aborted) {
      try {
        const response = await request(apiUrl(`/bgp/${afi}/changes`, { ...params, since, follow: "true" }), signal);
        trouble = "";
        for await (const lines of lineBatches(response)) take(lines);
        trouble = "The feed ended.";
      } catch (error) {
        trouble = error instanceof ApiError ? error.message : "The feed broke off.";
        if (error instanceof ApiError && error.status === 410) [since, hasGap, isDirty] = [undefined, true, true];
      }
      await pause(RETRY_INTERVAL, signal);
    }
  }

  // Drawing has its own pace, so that a flood of changes costs the tab no more than a trickle.
  async function draw() {
    for (await pause(DRAW_INTERVAL, signal); !signal.aborted; await pause(DRAW_INTERVAL, signal)) {
      const tally = total
        ? `${counted(total, "change")}${total > MOST_KEPT ? `, of which the last ${MOST_KEPT} are shown` : ""}.`
        : "No change yet.";
      patch(
        status,
        note(
          trouble
            ? [badge("interrupted"), ` ${trouble} Trying again. `]
            : [badge("synced", `following ${FAMILY_NAMES[afi]}`), " "],
          tally,
          hasGap && " Some changes were missed.",
        ),
      );
      if (!isDirty) continue;
      isDirty = false;
      patch(rows, total > 0 && table(CHANGE_COLUMNS, changes.toReversed()));
      await refresh?.().catch(() => {
        isDirty = true;
      });
    }
  }

  follow();
  draw();
  return panel("Live changes", status, rows);
}
