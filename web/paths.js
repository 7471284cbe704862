// What a path is, and how paths are put in order.

export const ROW_FIELDS = [
  "prefix,peer,peerAs,pathId,best,nextHop,asPath,originAs,origin,med,localPref,rpki,lastUpdate,stale,peerDescription",
  "communities,largeCommunities,extendedCommunities,rd,labels,routeType,mac,vni",
].join();
export const ALL_FIELDS = [
  ROW_FIELDS,
  "linkLocalNextHop,atomicAggregate,aggregatorAs,aggregatorId,originatorId,clusterList,onlyToCustomer,aigp",
  "unknownAttributes,selectionReason,peerRouterId,esi,macSequence,stickyMac",
].join();

/** What paths compete for. @param {Path} path */
export const destinationOf = ({ rd, prefix }) => (rd ? `${rd} ${prefix}` : prefix);

/** What stays when a path is replaced. @param {Path} path */
export const identityOf = (path) => `${destinationOf(path)} ${path.peer} ${path.peerAs} ${path.pathId}`;

/** A set is one hop. @param {Path} path @returns {string[]} */
export const hopsOf = (path) => path.asPath.match(/\{[^}]*\}|\[[^\]]*\]|\d+/g) ?? [];

/**
 * The best path and its nearest rival, then one of each other origin, then the rest by merit.
 * So a hijack that few peers see is not among the paths that a screen leaves out.
 * @param {Path[]} paths
 */
export function ranked(paths) {
  const byMerit = paths.toSorted(
    (a, b) =>
      Number(b.best) - Number(a.best) ||
      (b.localPref ?? 100) - (a.localPref ?? 100) ||
      hopsOf(a).length - hopsOf(b).length,
  );
  const origins = new Set();
  const firstOfOrigin = byMerit.filter((path) => !origins.has(path.originAs) && origins.add(path.originAs));
  return [...new Set([...byMerit.slice(0, 2), ...firstOfOrigin, ...byMerit])];
}

/** @param {Path[]} paths in the table's order */
export function byPrefix(paths) {
  /** @type {Path[][]} */
  const groups = [];
  for (const path of paths) {
    const last = groups.at(-1);
    if (last && destinationOf(last[0]) === destinationOf(path)) last.push(path);
    else groups.push([path]);
  }
  return groups.map(ranked);
}
