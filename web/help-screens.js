// The screens for when there is no result: what a search may be, and the request for a token.

import { setToken, token } from "./api.js";
import { html } from "./dom.js";
import { FORMS } from "./search.js";
import { note, panel, searchLink, table } from "./widgets.js";

export const acceptedForms = () =>
  panel(
    "The search accepts",
    table(
      [
        ["Example", ([example]) => searchLink(example), "mono"],
        ["Finds", ([, meaning]) => meaning, "prose"],
      ],
      FORMS,
    ),
  );

/** @param {string} query */
export const notUnderstood = (query) => [
  html("p", { class: "notice bad", role: "alert" }, "This search was not understood: ", html("code", {}, query)),
  acceptedForms(),
];

/** @param {() => void} retry */
export function tokenScreen(retry) {
  // A header cannot hold other characters.
  const input = html("input", {
    id: "token",
    type: "password",
    required: true,
    pattern: "\\s*[ -~]+\\s*",
    autocomplete: "off",
    "aria-label": "Token",
  });
  const form = html("form", { class: "bar" }, input, html("button", { class: "primary" }, "Use token"));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    setToken(input.value.trim());
    retry();
  });
  return [
    html("h1", {}, "A token is needed"),
    token() && html("p", { class: "notice bad", role: "alert" }, "That token was refused."),
    note(
      "This ribstream asks for a bearer token. It is kept in this tab until you close it, and is never part of a link.",
    ),
    form,
  ];
}
