//! From parameters to a request for incidents.

use alerts::Kind;
use query::Format;

use super::declared::*;
use super::{BadParam, Params, truth};
use crate::alerting::IncidentsRequest;

impl Params<'_> {
    pub fn incidents(&self) -> Result<IncidentsRequest, BadParam> {
        let from = self.time(INCIDENTS_FROM)?;
        let until = self.time(INCIDENTS_UNTIL)?;
        if from.zip(until).is_some_and(|(from, until)| from > until) {
            return Err(INCIDENTS_FROM.refuse("it is after until"));
        }
        let formats = [
            ("json", Format::Json),
            ("ndjson", Format::Ndjson),
            ("text", Format::Text),
        ];
        let format = |text: &str| {
            formats
                .into_iter()
                .find(|(name, _)| name.eq_ignore_ascii_case(text))
        };
        let format = self.parsed(INCIDENT_FORMAT, format)?;
        let limit = self.parsed(MOST_INCIDENTS, |text| {
            text.parse().ok().filter(|&limit| limit > 0)
        })?;
        Ok(IncidentsRequest {
            times: from.or(until).map(|_| (from, until)),
            kinds: self.columns(KIND, &Kind::ALL)?.unwrap_or_default(),
            is_open: self.parsed(OPEN, truth)?,
            limit: limit.unwrap_or(usize::MAX),
            format: format.map_or(Format::Json, |(_, format)| format),
        })
    }
}
