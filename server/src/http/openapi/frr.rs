//! The schemas of the replies that have FRR's shapes. FRR leaves out a member that is false or absent.

use serde_json::Value;

use super::schema::*;

const FAMILY: &str = "FRR's name of the family, as in ipv4Unicast";

fn with_origin(object: Object) -> Object {
    object
        .with_state()
        .texts("bestPathSource")
        .flags("synthetic")
}

fn with_evpn_key(object: Object) -> Object {
    object
        .integers("routeType ethTag macLen ipLen")
        .texts("mac ip esi")
}

fn next_hop() -> Object {
    object()
        .texts("ip afi scope")
        .integers("metric length")
        .flags("accessible used linkLocalOnly")
}

fn path() -> Object {
    with_evpn_key(object().about("One path, with its main attributes"))
        .flags("valid bestpath multipath stale rpkiValid rpkiInvalid rpkiNotFound")
        .texts("selectionReason pathFrom prefix network peerId path origin")
        .integers("prefixLen version metric locPrf weight")
        .with("extendedCommunity", object().texts("string"))
        .with("nexthops", list_of(next_hop()))
        .required("path origin nexthops")
}

fn detailed_path() -> Object {
    let segment = object()
        .texts("type")
        .with("list", list_of(of_type("integer")));
    let structure = "locatorBlockLen locatorNodeLen functionLen argumentLen transpositionLen transpositionOffset";
    object()
        .about("One path, with every attribute")
        .with(
            "aspath",
            object()
                .texts("string")
                .with("segments", list_of(segment))
                .integers("length"),
        )
        .texts("origin rpkiValidationState aspaState aspaReason aggregatorId originatorId lastUpdateStr filteredReason")
        .flags("valid multipath stale atomicAggregate")
        .integers("version metric locPrf weight aggregatorAs otc aigpMetric")
        .integers(
            "addpathRxId addpathTxId addpathTxIdAll addpathTxIdBestPerAS addpathTxIdBestSelected",
        )
        .with(
            "bestpath",
            object()
                .integers("bestpathFromAs")
                .flags("overall")
                .texts("selectionReason"),
        )
        .with(
            "community largeCommunity extendedCommunity clusterList",
            object()
                .texts("string")
                .with("list", list_of(of_type("string"))),
        )
        .with("lastUpdate", object().integers("epoch").texts("string"))
        .with("nexthops", list_of(next_hop()))
        .with("peer", object().texts("peerId routerId type"))
        .integers("remoteLabel labelIndex")
        .with("remoteLabels", list_of(of_type("integer")))
        .texts("remoteSid remoteTransposedSid vni esi gatewayIP")
        .with("remoteSidStructure", object().integers(structure))
        .with("pmsi", object().texts("tunnelType id").integers("label"))
        .required("aspath origin nexthops peer")
}

/// A list of routes, of any family but EVPN.
fn routes(path: &str) -> Object {
    let by_prefix = map_of("prefix", list_of(named(path)));
    let by_distinguisher = object().with(
        "routeDistinguishers",
        map_of("route distinguisher", by_prefix.clone()),
    );
    with_origin(object())
        .integers("vrfId tableVersion defaultLocPrf localAS totalRoutes totalPaths numRoutes")
        .texts("vrfName routerId nextAfter")
        .with("routes", any_of([by_prefix, by_distinguisher.into()]))
        .required("routes viewState")
}

fn flags() -> Object {
    object().flags("bestPathExists fibInstalled fibWaitForInstall fibSuppress fibInstallFailed")
}

fn route() -> Object {
    with_origin(object().about("One prefix with its paths"))
        .texts("prefix")
        .integers("version pathCount multiPathCount")
        .with("paths", list_of(named("DetailedPath")))
        .with("flags", flags())
        .required("prefix paths")
}

fn evpn_routes() -> Object {
    let route = with_evpn_key(
        object()
            .texts("prefix rd")
            .integers("prefixLen pathCount multiPathCount"),
    )
    .with(
        "paths",
        list_of(any_of([named("Path"), list_of(named("DetailedPath"))])),
    )
    .with("flags", flags());
    with_origin(object().about("EVPN routes, by route distinguisher and then by route"))
        .integers("bgpTableVersion defaultLocPrf localAS numPrefix totalPrefix numPaths")
        .texts("bgpLocalRouterId nextAfter")
        .others(object().texts("rd").integers("numRoutes").others(route))
}

fn statistics() -> Value {
    let figures = object()
        .with_state()
        .texts("instance")
        .integers("totalAdvertisements totalPrefixes unaggregateablePrefixes maximumAggregateablePrefixes")
        .integers("bgpAggregateAdvertisements advertisementsWithPaths longestAsPath largestAsPath highestPublicAsn")
        .integers("totalRedistributed totalLocalAggregates")
        .fractions("averagePrefixLength addressSpaceAdvertised averageAsPathLengthHops averageAsPathSizeBytes")
        .with("prefixLength", list_of(map_of("length", of_type("integer"))))
        .others(of_type("number"));
    map_of(FAMILY, list_of(figures.required("totalPrefixes")))
}

fn summary() -> Value {
    let peer = object()
        .texts("softwareVersion hostname desc peerUptime state peerState idType tableState")
        .integers("remoteAs localAs version msgRcvd? msgSent? tableVersion outq inq pfxRcd? pfxSnt? pfxFiltered?")
        .integers("peerUptimeMsec peerUptimeEstablishedEpoch connectionsEstablished connectionsDropped expectedRoutes");
    let family = object()
        .about("A count that is not known is null")
        .with_state()
        .texts("routerId vrfName pfxRcdReason pfxSntReason")
        .integers("as vrfId tableVersion ribCount ribMemory peerCount peerMemory")
        .integers("failedPeers displayedPeers totalPeers dynamicPeers")
        .with("peers", map_of("address", peer.required("remoteAs state")))
        .with("bestPath", object().texts("multiPathRelax compareRouterId"))
        .required("viewState");
    map_of(FAMILY, with_origin(family))
}

fn capabilities() -> Object {
    let by_family = || {
        map_of(
            FAMILY,
            map_of("what each side has said", of_type("boolean")),
        )
    };
    object()
        .texts("4byteAs extendedMessage routeRefresh enhancedRouteRefresh extendedNexthop")
        .texts("gracefulRestart longLivedGracefulRestart")
        .integers("gracefulRestartRemoteTimerSec")
        .with("addPath multiprotocolExtensions", by_family())
        .with(
            "addressFamiliesByPeer",
            any_of([by_family(), of_type("string")]),
        )
        .with(
            "hostName",
            object().texts("advHostName advDomainName rcvHostName rcvDomainName"),
        )
        .with(
            "softwareVersion",
            object().texts("advertisedSoftwareVersion receivedSoftwareVersion"),
        )
}

fn neighbors() -> Value {
    let reported = map_of(
        "the name of a count in the router's BMP statistics",
        of_type("integer"),
    );
    let family = object()
        .integers(
            "acceptedPrefixCounter? sentPrefixCounter? filteredPrefixCounter? stalePrefixCounter",
        )
        .with("routerStatistics", reported.clone());
    let restart = object().texts("localGrMode remoteGrMode").with(
        "timers",
        object().integers("configuredRestartTimer receivedRestartTimer"),
    );
    let neighbor = object()
        .texts("neighborAddr nbrDesc hostname domainname remoteRouterId localRouterId bgpState tableState")
        .texts("hostLocal hostForeign bgpTimerUpString lastResetDueTo")
        .integers("remoteAs localAs bgpVersion portLocal portForeign connectionsEstablished connectionsDropped")
        .integers("bgpTimerUpMsec bgpTimerUpEstablishedEpoch lastResetTimerMsecs expectedRoutes")
        .integers("bgpTimerConfiguredHoldTimeMsecs bgpTimerConfiguredKeepAliveIntervalMsecs")
        .integers("bgpTimerHoldTimeMsecs bgpTimerKeepAliveIntervalMsecs")
        .flags("nbrExternalLink nbrInternalLink")
        .with("messageStats", object().integers("updatesRecv? updatesMalformed? totalSent? totalRecv?"))
        .with("addressFamilyInfo", map_of(FAMILY, family))
        .with("neighborCapabilities", capabilities())
        .with("gracefulRestartInfo", restart)
        .with("routerStatistics", reported);
    map_of("address", neighbor.required("remoteAs bgpState"))
}

fn kernel_routes() -> Object {
    let hop = object()
        .texts("ip afi interfaceName source")
        .integers("flags interfaceIndex weight")
        .flags("fib active directlyConnected onLink blackhole unreachable reject adminProhibited");
    let route = object()
        .texts("prefix protocol vrfName uptime type source")
        .integers(
            "prefixLen distance metric table tos vrfId flags status internalStatus internalFlags",
        )
        .integers("nexthopGroupId installedNexthopGroupId receivedNexthopGroupId")
        .integers("internalNextHopNum internalNextHopActiveNum internalNextHopFibInstalledNum")
        .flags("selected destSelected installed offloaded trapped mayBeGone")
        .with("nexthops", list_of(hop));
    object()
        .about("By prefix")
        .with_state()
        .others(list_of(route.required("prefix protocol")))
}

pub fn schemas() -> Schemas {
    let protocol = object()
        .texts("type")
        .integers("fib rib fibOffLoaded fibTrapped");
    let kernel_summary = object()
        .with_state()
        .with("routes", list_of(protocol))
        .integers("routesTotal routesTotalFib");
    vec![
        ("Path", path().into()),
        ("DetailedPath", detailed_path().into()),
        ("Routes", routes("Path").into()),
        ("DetailedRoutes", routes("DetailedPath").into()),
        ("Route", route().into()),
        ("VpnRoute", map_of("route distinguisher", named("Route"))),
        ("EvpnRoutes", evpn_routes().into()),
        ("Statistics", statistics()),
        ("Summary", summary()),
        ("Neighbors", neighbors()),
        ("KernelRoutes", kernel_routes().into()),
        ("KernelSummary", kernel_summary.required("routes").into()),
    ]
}
