//! What a bulk lookup's parameters say of its body.

use query::BodyLayout;
use query::lookup::Resumption;

use super::{BadParam, COLUMN, FIRST_LINE, HEADER, Params, SKIP};

impl Params<'_> {
    pub fn body_layout(&self) -> Result<BodyLayout, BadParam> {
        /// Lines can be counted on from here without an overflow.
        const MOST: u64 = 1 << 60;
        let count = |param| {
            self.parsed(param, |text| {
                text.parse().ok().filter(|count| (1..MOST).contains(count))
            })
        };
        let resumption = match (count(SKIP)?, count(FIRST_LINE)?) {
            (Some(skipped), Some(line)) => Some(Resumption {
                skipped: skipped as usize,
                line,
            }),
            (None, None) => None,
            _ => return Err(SKIP.refuse("it goes together with first-line")),
        };
        Ok(BodyLayout {
            columns: self.values(COLUMN).map(String::from).collect(),
            has_header: self.has(HEADER).then(|| self.switch(HEADER)).transpose()?,
            shown: Vec::new(),
            resumption,
        })
    }
}
