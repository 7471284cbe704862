// The form that writes the search for a comparison.

import { apiUrl, getJson } from "./api.js";
import { fill, html } from "./dom.js";
import { go, hrefOf } from "./place.js";
import { fixedTime } from "./time.js";
import { routersOf } from "./views.js";

/** The columns that can be compared. @type {Record<string, string>} */
export const COMPARED = {
  asPath: "AS path",
  originAs: "origin AS",
  nextHop: "next hop",
  localPref: "local pref",
  med: "MED",
  communities: "communities",
  prefix: "only the prefixes",
};
const SHOWN = { "": "all differences", "only-here": "only in A", "only-there": "only in B", different: "in both" };
const PEER_FILTER = /(^|\s)peer\s+(\S+)/i;

/** What was typed and not sent. @type {{href: string, values: string[]} | undefined} */
let draft;

/** Refresh draws the form anew. @param {HTMLFormElement} form @param {string} href of its screen */
function keepDraft(form, href) {
  const controls = [...form.querySelectorAll("input"), ...form.querySelectorAll("select")];
  if (draft?.href !== href) draft = undefined;
  for (const [at, value] of draft?.values.entries() ?? []) controls[at].value = value;
  form.addEventListener("input", () => {
    draft = { href, values: controls.map((control) => control.value) };
  });
}

/** @param {string} label @param {HTMLElement} control */
const labelled = (label, control) => html("label", {}, html("span", {}, label), control);

/** @param {Record<string, string>} options @param {string} value */
function select(options, value) {
  const all = Object.entries({ [value]: value, ...options });
  return html(
    "select",
    {},
    all.map(([key, text]) => html("option", { value: key, selected: key === value }, text)),
  );
}

/** @param {string} name A or B @param {{view?: string, peer?: string, at?: string}} values @param {string | undefined} blank what an empty field means @param {Visit} visit */
function side(name, values, blank, { signal, place }) {
  const field = (
    /** @type {string | undefined} */ value,
    /** @type {string} */ usual,
    /** @type {string} */ list = "",
  ) =>
    html("input", { value, placeholder: blank ?? usual, list: list || null, spellcheck: "false", autocomplete: "off" });
  const fields = {
    view: field(values.view, "default", "view-names"),
    peer: field(values.peer, "best paths", `peers-${name}`),
    at: field(values.at, "now"),
  };
  const peers = html("datalist", { id: `peers-${name}` });
  fields.peer.addEventListener("focus", async () => {
    const url = apiUrl("/bgp/neighbors", { view: fields.view.value.trim() || place.view });
    // These are only suggestions. A view that does not exist is reported when the form is sent.
    const neighbors = Object.values(await getJson(url, signal).catch(() => ({}))).filter((one) => one?.neighborAddr);
    fill(
      peers,
      neighbors.map((one) => html("option", { value: one.neighborAddr }, `AS${one.remoteAs} ${one.nbrDesc ?? ""}`)),
    );
  });
  const labels = [labelled("View", fields.view), labelled("Peer", fields.peer), labelled("Time", fields.at)];
  return {
    element: html("fieldset", {}, html("legend", {}, name), labels, peers),
    read: () => ({ view: fields.view.value.trim(), peer: fields.peer.value.trim(), at: fields.at.value.trim() }),
  };
}

/** @param {import("./search.js").CompareSearch} search @param {Visit} visit */
export function compareForm({ subject, against }, visit) {
  const { views } = visit.watch;
  const a = side("A", { ...visit.scope, peer: subject.match(PEER_FILTER)?.[2] }, undefined, visit);
  const b = side("B", against, "as A", visit);
  const within = html("input", { value: subject.replace(PEER_FILTER, "").trim(), placeholder: "any search" });
  const [by, show] = [select(COMPARED, against.by ?? "asPath"), select(SHOWN, against.show ?? "")];
  const names = [...routersOf(views).keys(), ...views.map((view) => view.name)];
  const form = html(
    "form",
    { class: "compare", "aria-label": "Compare" },
    a.element,
    b.element,
    html(
      "fieldset",
      {},
      html("legend", {}, "Routes"),
      labelled("Only", within),
      labelled("By", by),
      labelled("Show", show),
    ),
    html(
      "datalist",
      { id: "view-names" },
      names.map((value) => html("option", { value })),
    ),
    html("button", { id: "compare-now", class: "primary" }, "Compare"),
  );
  keepDraft(form, hrefOf(visit.place));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const [here, there] = [a.read(), b.read()];
    const other = { ...there, at: fixedTime(there.at) || there.at, by: by.value, show: show.value };
    const words = Object.entries(other).flatMap(([word, value]) => (value ? [word, value] : []));
    const q = ["compare", here.peer && `peer ${here.peer}`, within.value.trim(), "with", ...words]
      .filter(Boolean)
      .join(" ");
    go(hrefOf({ q, view: here.view, at: fixedTime(here.at) }));
  });
  return form;
}
