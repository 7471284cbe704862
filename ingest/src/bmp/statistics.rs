//! Statistics Reports (RFC 7854, 4.8; RFC 8671, 5; RFC 9972, 3.2).

use rib::{Family, RouterStatistic};

use crate::reader::Reader;
use crate::{AfiSafi, DecodeError};

/// By type.
const NAMES: [&str; 24] = [
    RouterStatistic::REJECTED,
    "duplicateAnnouncements",
    "duplicateWithdrawals",
    "clusterListLoops",
    "asPathLoops",
    "originatorIdLoops",
    "confederationLoops",
    "adjRibInRoutes",
    "locRibRoutes",
    "adjRibInRoutes",
    "locRibRoutes",
    "updatesTreatedAsWithdraw",
    "prefixesTreatedAsWithdraw",
    "duplicateUpdates",
    "adjRibOutPrePolicyRoutes",
    "adjRibOutPostPolicyRoutes",
    "adjRibOutPrePolicyRoutes",
    "adjRibOutPostPolicyRoutes",
    "adjRibInPrePolicyRoutes",
    "adjRibInPrePolicyRoutes",
    "adjRibInPostPolicyRoutes",
    "adjRibInPostPolicyRoutes",
    RouterStatistic::REJECTED_NOW,
    "policyAcceptedRoutes",
];

/// The types that count routes which were received and not accepted.
const REFUSALS: [u16; 6] = [REJECTED_PREFIXES, 3, 4, 5, 6, 22];
const REJECTED_PREFIXES: u16 = 0;

/// A table whose routes a report counts.
#[derive(Clone, Copy)]
pub(super) enum Counted {
    /// Senders differ on whether that is before their policy or after it.
    AdjRibIn,
    InPrePolicy,
    InPostPolicy,
    LocRib,
    OutPrePolicy,
    OutPostPolicy,
}

impl Counted {
    /// The types of its total, and of its count for one family.
    fn types(self) -> [u16; 2] {
        match self {
            Counted::AdjRibIn => [7, 9],
            Counted::InPrePolicy => [18, 19],
            Counted::InPostPolicy => [20, 21],
            Counted::LocRib => [8, 10],
            Counted::OutPrePolicy => [14, 16],
            Counted::OutPostPolicy => [15, 17],
        }
    }
}

struct Figure {
    kind: u16,
    named: Option<AfiSafi>,
    value: u64,
}

pub(super) struct Report(Vec<Figure>);

/// `None` for a length that no known type has.
fn figure(kind: u16, value: &[u8]) -> Option<Figure> {
    let (named, digits) = match *value {
        [high, low, safi, ref digits @ ..] if digits.len() == 8 => {
            (Some(AfiSafi(u16::from_be_bytes([high, low]), safi)), digits)
        }
        _ => (
            None,
            Some(value).filter(|digits| matches!(digits.len(), 4 | 8))?,
        ),
    };
    Some(Figure {
        kind,
        named,
        value: digits
            .iter()
            .fold(0, |value, &digit| value << 8 | u64::from(digit)),
    })
}

impl Report {
    pub fn parse(mut reader: Reader<'_>) -> Result<Report, DecodeError> {
        let mut figures = Vec::new();
        for _ in 0..reader.u32()? {
            figures.extend(figure(reader.u16()?, reader.counted()?));
        }
        Ok(Report(figures))
    }

    /// The figures of known types and families.
    pub fn named(&self) -> impl Iterator<Item = RouterStatistic> {
        self.0.iter().filter_map(|&Figure { kind, named, value }| {
            let family = if let Some(named) = named {
                Some(named.stored()?)
            } else {
                None
            };
            Some(RouterStatistic {
                name: NAMES.get(usize::from(kind))?,
                family,
                value,
            })
        })
    }

    /// Whether it counts incoming routes by family. Its older totals then say nothing, since Junos's are of one family.
    pub fn is_by_family(&self) -> bool {
        self.0
            .iter()
            .any(|figure| matches!(figure.kind, 9 | 10 | 19 | 21) && figure.named.is_some())
    }

    /// The routes of one family, or of all.
    pub fn routes(&self, counted: Counted, family: Option<Family>) -> Option<u64> {
        let wanted = (
            counted.types()[usize::from(family.is_some())],
            family.map(AfiSafi::of),
        );
        self.0
            .iter()
            .find(|figure| (figure.kind, figure.named) == wanted)
            .map(|figure| figure.value)
    }

    /// Whether it says that the router has refused no route. A sender may leave that figure out.
    pub fn rules_out_refusals(&self) -> bool {
        let is_counted = self.0.iter().any(|figure| figure.kind == REJECTED_PREFIXES);
        is_counted
            && !self
                .0
                .iter()
                .any(|figure| REFUSALS.contains(&figure.kind) && figure.value > 0)
    }
}
