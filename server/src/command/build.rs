//! Turns the words that a rule matched into a command.

use std::net::IpAddr;

use query::CommunityError;
use query::{
    Dialect, Direction, Document, Families, Format, PeerChoice, PeerMatch, PeerStates, Query,
    Request, Selection, Style, Subject, Views,
};
use rib::{
    Afi, Clause, CommunityMatch, CommunityPattern, Distinguisher, ExtendedPattern, Family, Filter,
    OfAttrs, OfPath, OfPeer, OfPrefix, Pattern, Prefix, Rank, Reach, RouteTarget, Safi, Validity,
};

use super::words::Words;
use super::{Command, Failure};
use crate::rpki::Question;

type Built = Result<Command, Failure>;

pub fn format(words: &Words<'_>) -> Format {
    if words.has("json") {
        Format::Json
    } else {
        Format::Text
    }
}

fn ask(words: &Words<'_>, families: Families, subject: Subject) -> Built {
    ask_for(words, families, subject, Query::default())
}

pub fn ask_for(words: &Words<'_>, families: Families, subject: Subject, mut query: Query) -> Built {
    if words.has("RD") && !subject.walks() {
        return Err(Failure::warning(
            "% A route distinguisher selects routes, and this command lists none",
        ));
    }
    query.keys.distinguishers = words
        .get("RD")
        .map(Distinguisher::readings)
        .unwrap_or_default();
    let views = match words.get("NAME") {
        None => Views::Default,
        Some("all") => Views::Vrfs,
        Some(name) => Views::parse(name),
    };
    let dialect = if words.has("json") {
        Dialect::Json
    } else {
        Dialect::Text
    };
    Ok(Command::Ask(Box::new(Request {
        selection: Selection {
            views,
            families,
            at: None,
            routes: subject.into(),
            query,
        },
        question: query::Question::Document(Document {
            subject,
            dialect,
            is_command: true,
        }),
    })))
}

fn named_version(words: &Words<'_>) -> Option<Afi> {
    Afi::ALL.into_iter().find(|afi| words.has(afi.keyword()))
}

/// The family that is named, if that is not unicast.
fn other_family(words: &Words<'_>) -> Option<Family> {
    let safi = first_named(
        words,
        [
            ("labeled-unicast", Safi::Labeled),
            ("vpn", Safi::Vpn),
            ("evpn", Safi::Evpn),
        ],
    )?;
    Family::ALL
        .into_iter()
        .find(|family| (family.afi(), family.safi()) == (named_version(words), safi))
}

/// As in FRR, `show bgp` alone means IPv6 and `show ip bgp` IPv4.
fn families(words: &Words<'_>) -> Families {
    if let Some(family) = other_family(words) {
        return Families::Bare(family);
    }
    match (named_version(words), words.has("all")) {
        (Some(afi), true) if words.has("unicast") => Families::Named(Family::unicast(afi)),
        (Some(afi), true) => Families::Of(afi),
        (None, true) => Families::Every,
        (Some(afi), false) => Families::Bare(Family::unicast(afi)),
        (None, false) => Families::Bare(if words.has("ip") {
            Family::Ipv4
        } else {
            Family::Ipv6
        }),
    }
}

/// A prefix says its own version, so none need be named.
fn family_of(words: &Words<'_>, prefix: Prefix) -> Result<Families, Failure> {
    match named_version(words) {
        Some(afi) if afi != prefix.afi() => Err(Failure::warning(format!(
            "% Cannot specify {} address or prefix with {afi} AFI",
            prefix.afi()
        ))),
        _ => Ok(Families::Bare(
            other_family(words).unwrap_or(Family::unicast(prefix.afi())),
        )),
    }
}

pub fn value<T: std::str::FromStr>(words: &Words<'_>, placeholder: &str) -> Option<T> {
    words.get(placeholder)?.parse().ok()
}

/// A value that the rule's syntax requires.
fn required<T>(value: Option<T>) -> Result<T, Failure> {
    value.ok_or_else(|| Failure::new(super::Status::Incomplete, "% Command incomplete."))
}

fn peer(words: &Words<'_>) -> Result<IpAddr, Failure> {
    required(value(words, "ADDRESS"))
}

fn asn(words: &Words<'_>) -> Option<u32> {
    words.get("AS").and_then(rib::text::parse_asn)
}

/// What the first of these keywords that the command has stands for.
fn first_named<T, const N: usize>(words: &Words<'_>, choices: [(&str, T); N]) -> Option<T> {
    choices
        .into_iter()
        .find(|(keyword, _)| words.has(keyword))
        .map(|(_, meaning)| meaning)
}

fn style(words: &Words<'_>) -> Style {
    let styles = [
        ("brief", Style::Brief),
        ("detail", Style::Grouped),
        ("detail-routes", Style::Detail),
        ("wide", Style::Wide),
    ];
    first_named(words, styles).unwrap_or_default()
}

fn communities<const N: usize>(
    words: &Words<'_>,
    (keyword, name): (&'static str, &str),
    parse: fn(&str) -> Result<CommunityPattern<N>, CommunityError>,
) -> Result<Option<CommunityMatch<N>>, Failure> {
    let listed = words
        .after(keyword)
        .take_while(|(token, _)| !["exact-match", "detail-routes", "wide", "json"].contains(token));
    let parsed = listed.map(|(_, text)| {
        parse(text).map_err(|_| Failure::warning(format!("% {name} malformed: {text}")))
    });
    let wanted = parsed.collect::<Result<Vec<_>, _>>()?;
    Ok(words
        .has(keyword)
        .then(|| match (wanted.is_empty(), words.has("exact-match")) {
            (true, _) => CommunityMatch::Some,
            (_, true) => CommunityMatch::Exactly(wanted),
            (_, false) => CommunityMatch::All(wanted),
        }))
}

fn pattern(words: &Words<'_>) -> Result<Option<Pattern>, Failure> {
    let text = words
        .after("regexp")
        .filter(|(token, _)| *token == "PATTERN")
        .map(|(_, word)| word)
        .collect::<Vec<_>>()
        .join(" ");
    let compiled = words.has("regexp").then(|| Pattern::new(&text)).transpose();
    compiled.map_err(|error| Failure::warning(format!("Can't compile regexp {text}\n% {error}")))
}

fn filter(words: &Words<'_>) -> Result<Filter, Failure> {
    let states = [
        ("valid", Validity::Valid),
        ("invalid", Validity::Invalid),
        ("notfound", Validity::NotFound),
    ];
    let targets = |text| {
        RouteTarget::readings(text)
            .into_iter()
            .map(ExtendedPattern::from)
            .collect()
    };
    let of_attrs = [
        communities(words, ("community", "Community"), query::parse_community)?
            .map(OfAttrs::Communities),
        communities(
            words,
            ("large-community", "Large-community"),
            query::parse_large_community,
        )?
        .map(OfAttrs::LargeCommunities),
        pattern(words)?.map(|pattern| OfAttrs::AsPath(vec![pattern])),
        words
            .get("RT")
            .map(targets)
            .map(OfAttrs::ExtendedCommunities),
    ];
    Ok(Filter {
        of_peer: Vec::from_iter(words.has("self-originate").then(|| OfPeer::Router.into())),
        of_prefix: Vec::from_iter(
            words
                .has("cidr-only")
                .then(|| Clause::not(OfPrefix::Classful)),
        ),
        of_attrs: of_attrs.into_iter().flatten().map(Clause::from).collect(),
        of_path: Vec::from_iter(
            first_named(words, states).map(|state| OfPath::Validity(vec![state]).into()),
        ),
        ..Filter::default()
    })
}

pub fn routes(words: &Words<'_>) -> Built {
    let (within, filter): (Option<Prefix>, _) = (value(words, "PREFIX"), filter(words)?);
    let families = within.map_or(Ok(families(words)), |prefix| family_of(words, prefix))?;
    let query = Query {
        prefixes: within.map(|prefix| (Reach::Longer, vec![prefix])),
        filter,
        ..Query::default()
    };
    ask_for(
        words,
        families,
        Subject::Routes(value(words, "ADDRESS"), style(words)),
        query,
    )
}

pub fn route(words: &Words<'_>) -> Built {
    let placeholder = if words.has("PREFIX") {
        "PREFIX"
    } else {
        "ADDRESS"
    };
    // After `rd`, FRR takes a prefix for the longest that holds it.
    let reach = if words.has("PREFIX") && !words.has("rd") {
        Reach::Exact
    } else {
        Reach::Longest
    };
    let (prefix, multipath) = (required(value(words, placeholder))?, words.has("multipath"));
    let rank = if words.has("bestpath") || multipath {
        Rank::Best
    } else {
        Rank::Any
    };
    let filter = Filter {
        rank,
        multipath,
        ..Filter::default()
    };
    ask_for(
        words,
        family_of(words, prefix)?,
        Subject::Route,
        Query {
            prefixes: Some((reach, vec![prefix])),
            filter,
            ..Query::default()
        },
    )
}

pub fn summary(words: &Words<'_>) -> Built {
    let families = match named_version(words) {
        _ if let Some(family) = other_family(words) => Families::Bare(family),
        Some(afi) if words.has("unicast") && words.has("json") => {
            Families::Bare(Family::unicast(afi))
        }
        Some(afi) if words.has("unicast") => Families::Named(Family::unicast(afi)),
        Some(afi) => Families::Of(afi),
        None if words.has("ip") && !words.has("all") => Families::Of(Afi::Ipv4),
        None => Families::Every,
    };
    let states = first_named(
        words,
        [
            ("established", PeerStates::Established),
            ("failed", PeerStates::Failed),
        ],
    );
    let only = first_named(
        words,
        [
            ("internal", PeerMatch::Internal),
            ("external", PeerMatch::External),
        ],
    )
    .or(value(words, "ADDRESS").map(PeerMatch::Address))
    .or(asn(words).map(PeerMatch::Asn));
    ask(
        words,
        families,
        Subject::Summary(PeerChoice {
            states: states.unwrap_or_default(),
            only,
            is_terse: words.has("terse"),
        }),
    )
}

pub fn statistics(words: &Words<'_>) -> Built {
    let families = match families(words) {
        Families::Bare(family) => Families::Named(family),
        named => named,
    };
    ask(words, families, Subject::Statistics)
}

pub fn neighbors(words: &Words<'_>) -> Built {
    ask(
        words,
        Families::Bare(Family::Ipv4),
        Subject::Neighbors(value(words, "ADDRESS")),
    )
}

pub fn exchanged(words: &Words<'_>) -> Built {
    let directions = [
        ("advertised-routes", Direction::Advertised),
        ("bestpath-routes", Direction::Best),
        ("filtered-routes", Direction::Filtered),
    ];
    let direction = first_named(words, directions).unwrap_or(Direction::Received);
    let Some(prefix) = value(words, "PREFIX") else {
        return ask(
            words,
            families(words),
            Subject::Exchanged(peer(words)?, direction, style(words)),
        );
    };
    let query = Query {
        prefixes: Some((Reach::Exact, vec![prefix])),
        ..Query::default()
    };
    ask_for(
        words,
        family_of(words, prefix)?,
        Subject::Exchanged(peer(words)?, direction, Style::Grouped),
        query,
    )
}

pub fn prefix_counts(words: &Words<'_>) -> Built {
    ask(words, families(words), Subject::PrefixCounts(peer(words)?))
}

pub fn instances(words: &Words<'_>) -> Built {
    ask(
        words,
        Families::Every,
        if words.has("vrfs") {
            Subject::Vrfs
        } else {
            Subject::Views
        },
    )
}

pub fn rpki(words: &Words<'_>) -> Built {
    let question = match value(words, "PREFIX") {
        Some(prefix) => Question::Covering(prefix, asn(words)),
        None if words.has("prefix-table") => Question::Table,
        None => Question::Connection,
    };
    Ok(Command::Rpki(question, format(words)))
}

pub fn memory(words: &Words<'_>) -> Built {
    Ok(Command::Memory(format(words)))
}

pub fn version(_: &Words<'_>) -> Built {
    Ok(Command::Version)
}

pub fn page_length(words: &Words<'_>) -> Built {
    required(value(words, "NUMBER")).map(Command::PageLength)
}

pub fn nothing(_: &Words<'_>) -> Built {
    Ok(Command::Print(String::new()))
}

pub fn read_only(_: &Words<'_>) -> Built {
    Err(Failure::new(
        super::Status::Failed,
        "% ribstream is read-only: it answers show commands, and changes nothing",
    ))
}
