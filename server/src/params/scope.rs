//! From parameters to the prefixes that a query looks at.

use query::Query;
use rib::{Clause, Destination, Family, OfPrefix, Prefix, PrefixSet, Reach};

use super::apply::chosen;
use super::declared::*;
use super::{BadParam, Params};

/// What covers so many prefixes, or any number more in a VPN, is found sooner by a scan than by seeking each.
const MOST_SOUGHT: usize = 1024;

const REACHES: [Reach; 4] = [Reach::Exact, Reach::Longest, Reach::Longer, Reach::Shorter];

fn selected(reach: Reach, prefixes: Vec<Prefix>) -> OfPrefix {
    OfPrefix::Selected(PrefixSet::new(reach, prefixes))
}

fn check_version(param: Param, prefix: Prefix, families: &[Family]) -> Result<(), BadParam> {
    if families.iter().any(|family| family.holds(prefix.afi())) {
        return Ok(());
    }
    Err(param.refuse(format_args!(
        "{prefix} is {}, and this table is {}",
        prefix.afi(),
        families[0]
    )))
}

impl Params<'_> {
    fn is_more_specific(&self) -> bool {
        self.values(MATCH)
            .any(|value| super::apply::is_spelling_of("more-specific", value))
    }

    pub fn reach(&self) -> Result<Option<Reach>, BadParam> {
        self.parsed(MATCH, |value| {
            chosen(MATCH, &REACHES, value).or(self.is_more_specific().then_some(Reach::Longer))
        })
    }

    /// That of each line of a bulk lookup.
    pub fn lookup_reach(&self) -> Result<Option<Reach>, BadParam> {
        self.parsed(LOOKUP_MATCH, |value| chosen(LOOKUP_MATCH, &REACHES, value))
    }

    pub fn check_match(&self) -> Result<(), BadParam> {
        if self.has(MATCH) && !self.has(PREFIX) {
            Err(MATCH.refuse("it needs a prefix"))
        } else {
            Ok(())
        }
    }

    fn exclude_prefixes(
        &self,
        query: &mut Query,
        excluded: Vec<Prefix>,
        reach: Reach,
    ) -> Result<(), BadParam> {
        if excluded.is_empty() {
            return Ok(());
        }
        if reach == Reach::Longest {
            return Err(PREFIX.refuse("a longest match cannot be left out; use another match"));
        }
        // With more-specific, a block is left out whole.
        query
            .filter
            .of_prefix
            .push(Clause::not(selected(reach, excluded)));
        Ok(())
    }

    fn choose_prefixes(
        &self,
        query: &mut Query,
        wanted: Vec<Prefix>,
        reach: Reach,
        families: &[Family],
    ) -> Result<(), BadParam> {
        let has_distinguishers = families.iter().any(|family| family.has_distinguishers());
        match &query.prefixes {
            _ if wanted.is_empty() && self.is_more_specific() => {
                return Err(MATCH.refuse("more-specific needs a prefix without !"));
            }
            _ if wanted.is_empty() => return Ok(()),
            Some(_) => return Err(PREFIX.refuse("the command has one already")),
            // Each would be sought in each distinguisher, and no scan can tell them.
            None if wanted.len() > MOST_SOUGHT && reach == Reach::Longest && has_distinguishers => {
                return Err(MATCH.refuse(format_args!(
                    "here longest takes {MOST_SOUGHT} prefixes; a bulk lookup takes more"
                )));
            }
            None => {}
        }
        if self.is_more_specific() {
            query
                .filter
                .of_prefix
                .push(Clause::not(selected(Reach::Exact, wanted.clone())));
        }
        let is_costly = reach == Reach::Shorter || has_distinguishers;
        if wanted.len() > MOST_SOUGHT && is_costly && reach != Reach::Longest {
            query.filter.of_prefix.push(selected(reach, wanted).into());
        } else {
            query.prefixes = Some((reach, wanted));
        }
        Ok(())
    }

    /// Applies `prefix`, `match`, `after` and `limit`.
    pub(super) fn narrow(&self, query: &mut Query, families: &[Family]) -> Result<(), BadParam> {
        let prefixes = self.signed(PREFIX, str::parse::<Prefix>)?;
        for &prefix in prefixes.wanted.iter().chain(&prefixes.excluded) {
            check_version(PREFIX, prefix, families)?;
        }
        let reach = self.reach()?.unwrap_or(Reach::Exact);
        if self.has(PREFIX) {
            self.exclude_prefixes(query, prefixes.excluded, reach)?;
            self.choose_prefixes(query, prefixes.wanted, reach, families)?;
        }
        let plain_after = self
            .one(AFTER)?
            .and_then(|value| value.parse::<Prefix>().ok());
        if let Some(after) = plain_after.filter(|_| !families[0].has_distinguishers()) {
            check_version(AFTER, after, families)?;
        }
        query.after = self.parsed(AFTER, |value| {
            families
                .iter()
                .find_map(|&family| Destination::parse(family, value))
        })?;
        let limit = self.parsed(LIMIT, |value| value.parse().ok().filter(|&limit| limit > 0))?;
        query.limit = query.limit.or(limit);
        Ok(())
    }
}
