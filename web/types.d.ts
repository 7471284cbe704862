// The types that many files share. Only the type checker reads this file.

/** One line of NDJSON. A column that the path lacks is null or absent. */
interface Path {
  prefix: string;
  peer: string;
  peerAs: number;
  pathId: number;
  best: boolean;
  nextHop: string;
  asPath: string;
  originAs: number | null;
  origin: string;
  med: number | null;
  localPref: number | null;
  communities: string[];
  largeCommunities: string[];
  extendedCommunities: string[];
  rpki: string | null;
  lastUpdate: number;
  linkLocalNextHop?: string;
  atomicAggregate?: boolean;
  aggregatorAs?: number;
  aggregatorId?: string;
  originatorId?: string;
  clusterList?: string[];
  onlyToCustomer?: number;
  aigp?: number;
  unknownAttributes?: string[];
  selectionReason?: string;
  stale?: boolean;
  peerDescription?: string;
  peerRouterId?: string;
  rd?: string | null;
  labels?: number[] | null;
  routeType?: number | null;
  mac?: string | null;
  ip?: string | null;
  vni?: number | null;
  esi?: string | null;
  macSequence?: number | null;
  stickyMac?: boolean | null;
}

interface View {
  name: string;
  default: boolean;
  /** By family. */
  paths: Record<string, number>;
  prefixes: Record<string, number>;
  /** Why routes of a family may be missing. */
  gaps: Record<string, string>;
  peers: number;
  localAs: number;
  /** Since the start; not known in the past. */
  updates: number | null;
  state: string;
  stateSince: number;
  stateReason: string;
  synthetic: boolean;
  router?: string;
  routerAddress?: string;
  routerConnected?: boolean;
  vrf?: string;
  kind?: string;
  sent?: boolean;
}

interface Neighbor {
  neighborAddr?: string;
  remoteAs: number;
  nbrDesc?: string;
  bgpState: string;
  bgpTimerUpEstablishedEpoch?: number;
  lastResetDueTo?: string;
  lastResetTimerMsecs?: number;
  addressFamilyInfo?: Record<string, { acceptedPrefixCounter: number | null }>;
  tableState: string;
  expectedRoutes?: number;
}

interface Place {
  /** The search. */
  q: string;
  view: string;
  /** The time of a past table. */
  at: string;
  /** The family whose tab is open. */
  afi: string;
  /** Where this page begins. */
  after: string;
  /** Where the pages before it begin. */
  back: string;
  live: string;
  /** Of the timeline. */
  span: string;
  /** Of the timeline. */
  end: string;
}

type Params = Record<string, string | string[] | number | undefined>;
type Filters = Record<string, string[]>;

/** What a reply says of itself. */
interface Standing {
  state: string;
  reason: string;
}

interface Page<Row> extends Standing {
  rows: Row[];
  isCut: boolean;
  /** Where the next page begins. */
  next: string | undefined;
}

/** Some routes of one family. */
interface Source {
  family: string;
  params: Params;
}

interface Span {
  from: number;
  until: number;
}

/** What an element can hold: a node or text, nothing, or lists of these to any depth. */
type Child = Node | string | number | false | null | undefined | Child[];

type Column<Row> = [heading: string, cell: (row: Row) => Child, className?: string];

type Visit = import("./visit.js").Visit;
type ViewWatch = import("./watch.js").ViewWatch;
