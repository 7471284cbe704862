// Finds and starts the browsers.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium, firefox } from "playwright-core";

function program(variable, names) {
  const candidates = process.env.PATH.split(delimiter).flatMap((folder) => names.map((name) => join(folder, name)));
  const path = process.env[variable] ?? candidates.find(existsSync);
  if (!path) throw new Error(`${names[0]} is not on PATH; name it in $${variable}`);
  return path;
}

export const LAUNCHERS = {
  Chromium: () =>
    chromium.launch({
      executablePath: program("CHROMIUM", ["chromium", "chromium-browser"]),
      args: ["--disable-gpu", "--disable-quic"],
    }),
  // This channel drives an ordinary Firefox, by WebDriver BiDi.
  Firefox: () =>
    firefox.launch({ channel: "moz-firefox", executablePath: program("FIREFOX", ["firefox", "firefox-esr"]) }),
};
