//! A bulk lookup, from its parameters to its reply.

use query::lookup::Answers;
use query::{BadLookups, BodyLayout, Column, Families, Lookups, Refusal, Selection, Sink};
use rib::{Afi, Family, Reach, Snapshots, Wanted};

use crate::daemon::Daemon;
use crate::params::{BadParam, FIELDS, MATCH, Params};
use crate::replies::Prepared;
use crate::settings::Limits;

/// What is known of a bulk lookup before its body.
#[derive(Clone)]
pub struct BulkLookup {
    selection: Selection,
    columns: Option<Vec<Column>>,
    sink: Sink,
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
        // Filters are checked against the longer prefixes of the two.
        let mut selection = Selection::new(Families::Bare(family.twin_in(Afi::Ipv6)));
        let sink = params.sink()?;
        let reach = params.lookup_reach()?;
        params.without(MATCH).select(&mut selection, limits)?;
        let columns = params.columns(FIELDS, Column::ALL)?;
        let shown = query::paths::Columns::of(&selection, columns.as_deref(), family).list;
        let layout = BodyLayout {
            shown,
            ..params.body_layout()?
        };
        Ok(BulkLookup {
            selection,
            columns,
            sink,
            family,
            reach,
            layout,
        })
    }

    /// It takes as long as the body is.
    pub fn read<B: AsRef<[u8]>>(&self, body: B, most: usize) -> Result<Lookups<B>, BadLookups> {
        Lookups::new(body, &self.layout, self.reach, self.sink, most)
    }

    pub fn snapshots(&self, daemon: &Daemon) -> Result<Snapshots, Refusal> {
        daemon.versioned_snapshots(
            &self.selection.clone().into(),
            Wanted::TokenAndTwin(self.family),
        )
    }

    /// Its state is that of the families that are asked about.
    pub fn prepared<B: AsRef<[u8]> + Send + Sync + 'static>(
        &self,
        snapshots: &Snapshots,
        lookups: Lookups<B>,
    ) -> Result<Prepared, Refusal> {
        let asked = Afi::ALL.into_iter().filter(|&afi| lookups.has(afi));
        let mut families: Vec<Family> = asked.map(|afi| self.family.twin_in(afi)).collect();
        families.dedup();
        let judged = if families.is_empty() {
            &[self.family][..]
        } else {
            &families
        };
        let status = query::trust::of_tables(snapshots, judged);
        let answers = Answers::new(
            &self.selection,
            self.columns.as_deref(),
            snapshots,
            &families,
            lookups,
        )?;
        Ok(Prepared::walk(
            render::sinks::write(self.sink, answers),
            self.sink.into(),
            status,
        ))
    }
}
