//! A bulk lookup, from its parameters to its reply.

use render::{BadLookups, BodyLayout, Families, Format, Lookups, Refusal, Request, Style, Subject};
use rib::{Afi, Family, Reach, Snapshot, Wanted};

use crate::daemon::Daemon;
use crate::params::{BadParam, COLUMN, HEADER, LINE_FORMAT, Params};
use crate::replies::Prepared;
use crate::settings::Limits;

/// What is known of a bulk lookup before its body.
#[derive(Clone)]
pub struct BulkLookup {
    request: Request,
    /// It stands for its twin in the other version of IP too.
    family: Family,
    reach: Option<Reach>,
    layout: BodyLayout,
}

impl BulkLookup {
    pub fn new(
        params: &Params<'_>,
        family: Family,
        limits: &Limits,
    ) -> Result<BulkLookup, BadParam> {
        let formats = [Format::Ndjson, Format::Csv, Format::Parquet];
        let named = |name: &str| {
            formats
                .into_iter()
                .find(|&format| Format::NAMES[format as usize].eq_ignore_ascii_case(name))
        };
        // Filters are checked against the longer prefixes of the two.
        let mut request = Request::new(
            Families::Bare(family.twin_in(Afi::Ipv6)),
            Subject::Routes(None, Style::Plain),
        );
        request.format = params.parsed(LINE_FORMAT, named)?.unwrap_or(Format::Ndjson);
        let reach = params.lookup_reach()?;
        params.apply_but_format(&mut request, limits)?;
        let has_header = params
            .has(HEADER)
            .then(|| params.switch(HEADER))
            .transpose()?;
        let layout = BodyLayout {
            column: params.one(COLUMN)?.map(String::from),
            has_header,
        };
        Ok(BulkLookup {
            request,
            family,
            reach,
            layout,
        })
    }

    /// It takes as long as the body is.
    pub fn read<B: AsRef<[u8]>>(&self, body: B, most: usize) -> Result<Lookups<B>, BadLookups> {
        Lookups::new(body, &self.layout, self.reach, most)
    }

    pub fn snapshot(&self, daemon: &Daemon) -> Result<Snapshot, Refusal> {
        Ok(daemon
            .versioned_snapshots(&self.request, Wanted::TokenAndTwin(self.family))?
            .first())
    }

    /// Its state is that of the families that are asked about.
    pub fn prepared<B: AsRef<[u8]> + Send + 'static>(
        &self,
        snapshot: &Snapshot,
        lookups: Lookups<B>,
    ) -> Prepared {
        let asked = Afi::ALL.into_iter().filter(|&afi| lookups.has(afi));
        let mut families: Vec<Family> = asked.map(|afi| self.family.twin_in(afi)).collect();
        families.dedup();
        let status = render::worst(
            families
                .iter()
                .map(|&family| render::status(snapshot, family)),
        );
        let status = status.unwrap_or_else(|| render::status(snapshot, self.family));
        Prepared::walk(
            render::lookups(&self.request, snapshot, &families, lookups),
            self.request.format,
            Some(status),
        )
    }
}
