// Enough of BMP (RFC 7854) to play a router. A peer is `{ address, as }`.

const bytes = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));
const u16 = (value) => [value >>> 8, value & 255];
const u32 = (value) => [...u16(value >>> 16), ...u16(value & 0xffff)];
const ipv4 = (address) => address.split(".").map(Number);
const sized = (content) => bytes(u16(content.length), content);
const bmp = (type, body) => bytes([3], u32(6 + body.length), [type], body);
const bgp = (type, body) => bytes(Buffer.alloc(16, 255), u16(19 + body.length), [type], body);
const attribute = (flags, code, value) => bytes([flags, code, value.length], value);
const open = ({ address, as }) => bgp(1, bytes([4], u16(as), u16(180), ipv4(address), [8, 2, 6, 65, 4], u32(as)));
const POST_POLICY = 0x40;
const peerHeader = ({ address, as }) =>
  bytes([0, POST_POLICY], Buffer.alloc(20), ipv4(address), u32(as), ipv4(address), Buffer.alloc(8));
const update = (peer, withdrawn, attributes, announced) =>
  bmp(0, bytes(peerHeader(peer), bgp(2, bytes(sized(withdrawn), sized(attributes), announced))));

function nlri(prefix) {
  const [address, length] = prefix.split("/");
  return [Number(length), ...ipv4(address).slice(0, Math.ceil(length / 8))];
}

export const initiation = (name) => bmp(4, bytes(u16(1), sized("test"), u16(2), sized(name)));

export const peerUp = (peer, router) =>
  bmp(
    3,
    bytes(peerHeader(peer), Buffer.alloc(12), ipv4(router.address), u16(179), u16(40000), open(router), open(peer)),
  );

export function announce(peer, prefix, asPath, communities = []) {
  const attributes = bytes(
    attribute(0x40, 1, [0]),
    attribute(0x40, 2, [2, asPath.length, ...asPath.flatMap(u32)]),
    attribute(0x40, 3, ipv4(peer.address)),
    communities.length
      ? attribute(
          0xc0,
          8,
          communities.flatMap((text) => text.split(":").map(Number).flatMap(u16)),
        )
      : [],
  );
  return update(peer, [], attributes, nlri(prefix));
}

export const withdraw = (peer, prefix) => update(peer, nlri(prefix), [], []);

export const endOfRib = (peer) => update(peer, [], [], []);
