// The address families, by the names that the API's routes have.

/** @type {Record<string, string>} */
export const FAMILY_NAMES = {
  ipv4: "IPv4",
  ipv6: "IPv6",
  "ipv4-vpn": "VPNv4",
  "ipv6-vpn": "VPNv6",
  evpn: "EVPN",
  "ipv4-labeled": "Labelled IPv4",
  "ipv6-labeled": "Labelled IPv6",
};

export const FAMILIES = Object.keys(FAMILY_NAMES);
export const UNICAST = ["ipv4", "ipv6"];
export const VPN = ["ipv4-vpn", "ipv6-vpn"];
export const LABELLED = ["ipv4-labeled", "ipv6-labeled"];
export const WITH_DISTINGUISHERS = [...VPN, "evpn"];

/** The version of IP that an address or prefix has. The daemon judges its numbers. @param {string} word */
export function versionOf(word) {
  if (/^\d+(\.\d+){3}(\/\d+)?$/.test(word)) return "ipv4";
  if (/^[\da-f:.]+(\/\d+)?$/i.test(word) && (word.includes("::") || word.split(":").length > 6)) return "ipv6";
  return undefined;
}

/** @param {string} prefix or an address */
export const lengthOf = (prefix) => Number(prefix.split("/")[1] ?? (prefix.includes(":") ? 128 : 32));
