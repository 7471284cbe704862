// Starts a daemon and a browser.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

const BINARY = process.env.RIBSTREAM ?? fileURLToPath(new URL("../../target/debug/ribstream", import.meta.url));

/** Resolves once the daemon is ready, with the addresses that its log names. */
export async function startDaemon(args) {
  const env = { ...process.env, RIBSTREAM_TOKEN: undefined };
  const child = spawn(BINARY, ["serve", "--http", "127.0.0.1:0", ...args], { env });
  const closed = new Promise((resolve) => child.on("close", resolve));
  const stop = () => {
    child.kill("SIGKILL");
    return closed;
  };
  const timer = setTimeout(stop, 30_000);
  let log = "";
  await new Promise((resolve, reject) => {
    const read = (data) => {
      log += data;
      if (log.includes("HTTP listens on") && log.includes("is ready at")) resolve();
    };
    child.stdout.on("data", read);
    child.stderr.on("data", read);
    once(child, "exit").then(() => reject(new Error(`the daemon ended:\n${log}`)), reject);
  }).finally(() => clearTimeout(timer));
  const port = (name) => Number(log.match(new RegExp(`${name} listens on [\\d.]+:(\\d+)`))?.[1]);
  return { origin: `http://127.0.0.1:${port("HTTP")}`, bmpPort: port("BMP"), stop };
}

export function startBrowser() {
  const candidates = process.env.PATH.split(delimiter).flatMap((folder) =>
    ["chromium", "chromium-browser"].map((name) => join(folder, name)),
  );
  const executablePath = process.env.CHROMIUM ?? candidates.find(existsSync);
  if (!executablePath) throw new Error("Chromium is not on PATH; name it in $CHROMIUM");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}
