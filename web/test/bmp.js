// Enough of BMP (RFC 7854) to play a router. A peer is `{ address, as }`.

const bytes = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));
const u16 = (value) => [value >>> 8, value & 255];
const u32 = (value) => [...u16(value >>> 16), ...u16(value & 0xffff)];
const ipv4 = (address) => address.split(".").map(Number);
const sized = (content) => bytes(u16(content.length), content);
const bmp = (type, body) => bytes([3], u32(6 + body.length), [type], body);
const bgp = (type, body) => bytes(Buffer.alloc(16, 255), u16(19 + body.length), [type], body);
const attribute = (flags, code, value) => bytes([flags, code, value.length], value);
const isIpv6 = (prefix) => prefix.includes(":");
const BOTH_FAMILIES = [1, 2].flatMap((afi) => [1, 4, 0, afi, 0, 1]);
const [AS_SET, AS_SEQUENCE] = [1, 2];
const POST_POLICY = 0x40;
const [OF_A_VRF, LOC_RIB] = [1, 3];

function ipv6(address) {
  const [head, tail] = address.split("::").map((half) => half.split(":").filter(Boolean));
  const groups = [...head, ...Array(8 - head.length - tail.length).fill("0"), ...tail];
  return groups.flatMap((group) => u16(Number.parseInt(group, 16)));
}

function nlri(prefix) {
  const [address, length] = prefix.split("/");
  return [Number(length), ...(isIpv6(prefix) ? ipv6(address) : ipv4(address)).slice(0, Math.ceil(length / 8))];
}

/** BGP messages, for a peer of the speaker. */
export const speaker = {
  open({ address, as }, capabilities = BOTH_FAMILIES) {
    const all = [...capabilities, 65, 4, ...u32(as)];
    return bgp(1, bytes([4], u16(as), u16(180), ipv4(address), [all.length + 2, 2, all.length], all));
  },
  keepalive: () => bgp(4, Buffer.alloc(0)),
  update: (withdrawn, attributes, announced) => bgp(2, bytes(sized(withdrawn), sized(attributes), announced)),

  /** An array at the end of `asPath` is a set. */
  announce(peer, prefix, asPath, { communities = [], med } = {}) {
    const segment = (type, asns) => (asns?.length ? [type, asns.length, ...asns.flatMap(u32)] : []);
    const tags = communities.flatMap((text) => text.split(":").map(Number).flatMap(u16));
    const attributes = bytes(
      attribute(0x40, 1, [0]),
      attribute(0x40, 2, [
        ...segment(AS_SEQUENCE, asPath.filter(Number.isInteger)),
        ...segment(AS_SET, asPath.find(Array.isArray)),
      ]),
      attribute(0x40, 3, ipv4(peer.address)),
      med === undefined ? [] : attribute(0x80, 4, u32(med)),
      tags.length ? attribute(0xc0, 8, tags) : [],
      isIpv6(prefix) ? attribute(0x80, 14, [0, 2, 1, 16, ...ipv6("2001:db8::1"), 0, ...nlri(prefix)]) : [],
    );
    return speaker.update([], attributes, isIpv6(prefix) ? [] : nlri(prefix));
  },
};

function peerHeader({ address, as, isLocRib, vrf = 0 }) {
  const typeAndFlags = isLocRib ? [LOC_RIB, 0] : [vrf ? OF_A_VRF : 0, POST_POLICY];
  const distinguisher = bytes(u32(vrf && 65000), u32(vrf));
  return bytes(typeAndFlags, distinguisher, Buffer.alloc(12), ipv4(address), u32(as), ipv4(address), Buffer.alloc(8));
}

const monitored = (peer, update) => bmp(0, bytes(peerHeader(peer), update));
const unreachable = (routes) => speaker.update([], attribute(0x80, 15, [0, 2, 1, ...routes]), []);

export const initiation = (name) => bmp(4, bytes(u16(1), sized("test"), u16(2), sized(name)));

export function peerUp(peer, router = { address: "192.0.2.1", as: 65000 }) {
  const opens = bytes(speaker.open(router), speaker.open(peer));
  return bmp(3, bytes(peerHeader(peer), Buffer.alloc(12), ipv4(router.address), u16(179), u16(40000), opens));
}

/** The peer sent the notification "hold timer expired". */
export const peerDown = (peer) => bmp(2, bytes(peerHeader(peer), [3], bgp(3, bytes([4, 0]))));

export const announce = (peer, ...route) => monitored(peer, speaker.announce(peer, ...route));

export const withdraw = (peer, prefix) =>
  monitored(peer, isIpv6(prefix) ? unreachable(nlri(prefix)) : speaker.update(nlri(prefix), [], []));

export const endOfIpv4 = (peer) => monitored(peer, speaker.update([], [], []));

export const endOfRib = (peer) => bytes(endOfIpv4(peer), monitored(peer, unreachable([])));
