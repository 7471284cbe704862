// A daemon, the routers that feed it, and a network that can fail.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { endOfRib, initiation, peerUp } from "./bmp.js";

const BINARY = process.env.RIBSTREAM ?? fileURLToPath(new URL("../../target/debug/ribstream", import.meta.url));
const PATIENCE = 30_000;

export const NEAR = { address: "192.0.2.11", as: 64501 };
export const FAR = { address: "192.0.2.12", as: 64502 };
export const PEER_ADDRESS = "127.0.0.2";
export const BMP = ["--bmp-listen", "127.0.0.1:0"];

export const fixture = (name) => fileURLToPath(new URL(`../../tests/fixtures/${name}`, import.meta.url));

const folder = mkdtempSync(join(tmpdir(), "ribstream-page-"));
process.on("exit", () => rmSync(folder, { recursive: true }));

export const archived = () => [...BMP, "--archive", mkdtempSync(join(folder, "archive-"))];

export function file(name, content) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

/** A speaker whose one peer connects from `PEER_ADDRESS`. `more` are further lines about that peer. */
export function withPeer(...more) {
  const speaker = ["local_as = 65000", 'bgp_listen = "127.0.0.1:0"'];
  const peer = ["[[peer]]", `address = "${PEER_ADDRESS}"`, `as = ${NEAR.as}`, "passive = true"];
  return ["--config", file("speaker.toml", [...speaker, ...peer, ...more].join("\n"))];
}

export const roaFile = (roas) =>
  file("roas.json", JSON.stringify({ roas: roas.map(([prefix, maxLength, asn]) => ({ prefix, maxLength, asn })) }));

/** Waits for the test's own set-up to take effect. */
export async function until(what, holds) {
  for (const start = Date.now(); !(await holds()); await sleep(50)) assert.ok(Date.now() - start < PATIENCE, what);
}

export class Daemon {
  ports = { HTTP: 0 };
  #sockets = [];

  constructor(args) {
    this.args = args;
  }

  get origin() {
    return `http://127.0.0.1:${this.ports.HTTP}`;
  }

  /** A second start has the same HTTP port. */
  async start() {
    const env = { ...process.env, RIBSTREAM_TOKEN: undefined };
    this.child = spawn(BINARY, ["serve", "--http", `127.0.0.1:${this.ports.HTTP}`, ...this.args], { env });
    this.closed = once(this.child, "close");
    let log = "";
    for (const stream of [this.child.stdout, this.child.stderr]) stream.on("data", (data) => (log += data));
    await until("the daemon did not get ready", () => {
      assert.equal(this.child.exitCode, null, log);
      return log.includes("HTTP listens on") && log.includes("is ready at");
    });
    for (const [, name, port] of log.matchAll(/(\w+) listens on [\d.]+:(\d+)/g)) this.ports[name] = Number(port);
    return this;
  }

  async stop(signal = "SIGKILL") {
    this.child.kill(signal);
    await this.closed;
    for (const socket of this.#sockets.splice(0)) socket.destroy();
  }

  get = async (path) => (await fetch(this.origin + path)).text();

  json = async (path) => JSON.parse(await this.get(path));

  /** `protocol` is BMP or BGP. */
  connect(protocol, localAddress) {
    const socket = connect({ port: this.ports[protocol], host: "127.0.0.1", localAddress });
    // Tests kill daemons.
    socket.on("error", () => {}).resume();
    this.#sockets.push(socket);
    return { send: (...messages) => socket.write(Buffer.concat(messages.flat())), leave: () => socket.destroy() };
  }

  /** A BMP router that has sent its whole table. */
  async router(name, routes, peers = [NEAR, FAR]) {
    const router = this.connect("BMP");
    router.send(
      initiation(name),
      peers.map((peer) => peerUp(peer)),
      routes,
      peers.map(endOfRib),
    );
    await until(`${name} was not synced`, async () => {
      const { views } = await this.json("/bgp/views");
      return views.some(
        (view) =>
          view.routerConnected &&
          view.sent &&
          view.state === "synced" &&
          view.peers === peers.length &&
          view.router === name,
      );
    });
    return router;
  }

  holds = (query, paths) =>
    until(
      `${query} did not get ${paths} paths`,
      async () => (await this.json(`/bgp/${query}&count=true`)).paths === paths,
    );
}

/** Passes connections on to a daemon. While it is cut nothing gets through, and nobody is told. */
export async function network(t, daemon) {
  const sockets = new Set();
  let isCut = false;
  const server = createServer((client) => {
    const upstream = connect(daemon.ports.HTTP, "127.0.0.1");
    for (const [from, to] of [
      [client, upstream],
      [upstream, client],
    ]) {
      sockets.add(from);
      from.on("data", (data) => to.write(data));
      from.on("error", () => {}).on("close", () => to.destroy());
      if (isCut) from.pause();
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return {
    origin: `http://127.0.0.1:${server.address().port}`,
    async cutFor(milliseconds) {
      isCut = true;
      for (const socket of sockets) socket.pause();
      await sleep(milliseconds);
      isCut = false;
      for (const socket of sockets) socket.resume();
    },
  };
}
