// Says in words how a path differs from the one that it replaced.

/** @typedef {Partial<Path>} Attributes */

const VALUES = /** @type {const} */ ([
  ["asPath", "AS path"],
  ["nextHop", "next hop"],
  ["localPref", "local pref"],
  ["med", "MED"],
  ["origin", "origin"],
  ["rpki", "RPKI"],
  ["labels", "labels"],
]);
const LISTS = /** @type {const} */ (["communities", "largeCommunities", "extendedCommunities"]);
const FLAGS = /** @type {const} */ (["best", "stale"]);
const MOST_NAMED = 6;

/** @param {string[]} values */
const some = (values) =>
  values.slice(0, MOST_NAMED).join(" ") + (values.length > MOST_NAMED ? ` and ${values.length - MOST_NAMED} more` : "");

/** @param {Attributes} path */
const communitiesOf = (path) => LISTS.flatMap((key) => path[key] ?? []);

/** What one of the two does not tell is not compared. @param {Attributes} old @param {Attributes} path */
export function differences(old, path) {
  const differs = (/** @type {keyof Attributes} */ key) =>
    key in old && key in path && `${old[key]}` !== `${path[key]}`;
  const [before, after] = [communitiesOf(old), communitiesOf(path)];
  const communities = [
    ...after.filter((value) => !before.includes(value)).map((value) => `+${value}`),
    ...before.filter((value) => !after.includes(value)).map((value) => `−${value}`),
  ];
  return [
    ...VALUES.filter(([key]) => differs(key)).map(
      ([key, name]) => `${name} ${old[key] ?? "none"} → ${path[key] ?? "none"}`,
    ),
    ...(communities.length ? [`communities ${some(communities)}`] : []),
    ...FLAGS.filter(differs).map((flag) => `${path[flag] ? "now" : "no longer"} ${flag}`),
  ].join("; ");
}

/** For a path whose forerunner is not known: what a row has no column for. @param {Attributes} path */
export function particulars(path) {
  const communities = communitiesOf(path);
  return [
    `next hop ${path.nextHop}`,
    path.localPref != null && `local pref ${path.localPref}`,
    path.med != null && `MED ${path.med}`,
    communities.length > 0 && `communities ${some(communities)}`,
  ]
    .filter(Boolean)
    .join("; ");
}
