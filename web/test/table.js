// A small table that most tests begin with.

import { setTimeout as sleep } from "node:timers/promises";
import { announce } from "./bmp.js";
import { BMP, FAR, NEAR, roaFile } from "./daemon.js";

/** More than a page of a list, and of a command. */
export const MANY = Array.from({ length: 120 }, (_, at) => `10.1.${at}.0/24`);

export const ROUTES = [
  announce(NEAR, "198.51.0.0/16", [64501]),
  announce(NEAR, "198.51.100.0/24", [64501, 64510], { communities: ["65535:65281", "64501:7"] }),
  announce(FAR, "198.51.100.0/24", [64502, 64505, 64505, 64510]),
  announce(FAR, "198.51.100.128/25", [64502, 64510]),
  announce(NEAR, "172.16.0.0/12", [64501, 64503, 64504, 64530]),
  announce(FAR, "172.16.0.0/12", [64502, 64504, 64503, 64530]),
  announce(FAR, "2001:db8:5::/48", [64502, 64505, 64510]),
  ...MANY.map((prefix) => announce(NEAR, prefix, [64501, 64520])),
];

export const withRoas = () => [...BMP, "--rpki", roaFile([["198.51.100.0/24", 24, 64510]])];

export const PREFIX = "198.51.100.0/24";

/** The table, then a new MED, and a hijack that ends. Gives a time at which it lasted. */
export async function hijack(daemon) {
  const router = await daemon.router("edge", ROUTES);
  router.send(announce(NEAR, PREFIX, [64501, 64510], { med: 5 }), announce(FAR, PREFIX, [64502, 666]));
  await daemon.holds("ipv4?origin-as=666", 1);
  await sleep(500);
  const during = new Date().toISOString();
  await sleep(500);
  router.send(announce(FAR, PREFIX, [64502, 64505, 64510]));
  await daemon.holds("ipv4?origin-as=666", 0);
  return { router, during };
}
