//! Communities as people type them.

use rib::CommunityPattern;
use rib::text::parse_asn;

use crate::communities::WELL_KNOWN;

/// A text is no community of the kind that was asked for.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected {0}")]
pub struct CommunityError(&'static str);

fn parts<const N: usize>(text: &str, highest: u32) -> Option<CommunityPattern<N>> {
    let part = |(at, text): (usize, &str)| match text.trim() {
        "*" => Some(None),
        owner if at == 0 => parse_asn(owner).filter(|&part| part <= highest).map(Some),
        number => number.parse().ok().filter(|&part| part <= highest).map(Some),
    };
    text.split(':').enumerate().map(part).collect::<Option<Vec<_>>>()?.try_into().ok()
}

/// Reads `AA:NN` or a well-known name.
pub fn parse_community(text: &str) -> Result<CommunityPattern<2>, CommunityError> {
    let letters = |name: &str| name.replace(['-', '_', ' '], "").to_ascii_lowercase();
    let named = || {
        let known = WELL_KNOWN.iter().find(|known| [known.name, known.json_name].map(letters).contains(&letters(text)));
        known.map(|known| [known.value >> 16, known.value & 0xffff].map(Some))
    };
    parts(text, 0xffff)
        .or_else(named)
        .ok_or(CommunityError("AA:NN, each from 0 to 65535 or *, or a name such as no-export"))
}

/// Reads `AA:BB:CC`.
pub fn parse_large_community(text: &str) -> Result<CommunityPattern<3>, CommunityError> {
    parts(text, u32::MAX).ok_or(CommunityError("AA:BB:CC, each from 0 to 4294967295 or *"))
}
