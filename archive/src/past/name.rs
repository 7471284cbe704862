//! The names of files. They say which time a file covers, so a listing is all the catalog that an archive needs.

use std::fmt;

use rib::Time;

/// What tells a run from every other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RunId {
    number: u32,
    /// Retention leaves such a run alone.
    pub is_imported: bool,
}

impl RunId {
    pub fn new(is_imported: bool) -> RunId {
        RunId {
            number: fastrand::u32(..),
            is_imported,
        }
    }

    fn parse(text: &str) -> Option<RunId> {
        let digits = text.strip_prefix("import-");
        Some(RunId {
            number: u32::from_str_radix(digits.unwrap_or(text), 16).ok()?,
            is_imported: digits.is_some(),
        })
    }
}

/// A table sorts before the changes that begin at its time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Content {
    Table,
    /// Until this time.
    Changes(Time),
    /// Changes that are not in a file yet, and whose end is not known.
    Log,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileName {
    pub start: Time,
    pub content: Content,
    pub run: RunId,
}

pub const CHANGES: &str = "changes";
pub const TABLES: &str = "tables";
pub const EVENTS: &str = "events";
pub const LOGS: &str = "log";

/// Hadoop takes no colon in a name.
fn spell(time: Time) -> String {
    format!("{time:#}").replace(['-', ':'], "")
}

fn parse_time(text: &str) -> Option<Time> {
    let [year, month, day_and_hour, minute, rest] =
        [0..4, 4..6, 6..11, 11..13, 13..23].map(|part| text.get(part));
    let spelled = format!(
        "{}-{}-{}:{}:{}",
        year?, month?, day_and_hour?, minute?, rest?
    );
    humantime::parse_rfc3339(&spelled).ok().map(Time::from)
}

impl FileName {
    /// `None` if it is not one of ours.
    pub fn parse(text: &str) -> Option<FileName> {
        let (stem, extension) = text.rsplit_once('.')?;
        let (start, content, run) = match (&stem.split('_').collect::<Vec<_>>()[..], extension) {
            (&[start, run], "log") => (start, Content::Log, run),
            (&[start, run], "parquet") => (start, Content::Table, run),
            (&[start, end, run], "parquet") => (start, Content::Changes(parse_time(end)?), run),
            _ => return None,
        };
        let name = FileName {
            start: parse_time(start)?,
            content,
            run: RunId::parse(run)?,
        };
        (name.to_string() == text && name.start <= name.end()).then_some(name)
    }

    pub fn is_table(&self) -> bool {
        self.content == Content::Table
    }

    /// The first time that it says nothing of.
    pub fn end(&self) -> Time {
        match self.content {
            Content::Changes(end) => end,
            Content::Table | Content::Log => self.start,
        }
    }

    pub fn folder(&self) -> &'static str {
        match self.content {
            Content::Table => TABLES,
            Content::Changes(_) => CHANGES,
            Content::Log => LOGS,
        }
    }

    /// Whether it has all changes of another, and so was made from that.
    pub fn supersedes(&self, other: &FileName) -> bool {
        let is_inside =
            self.start <= other.start && other.start < self.end() && other.end() <= self.end();
        self != other && self.run == other.run && !other.is_table() && is_inside
    }
}

impl fmt::Display for FileName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_", spell(self.start))?;
        if let Content::Changes(end) = self.content {
            write!(f, "{}_", spell(end))?;
        }
        let origin = if self.run.is_imported { "import-" } else { "" };
        write!(
            f,
            "{origin}{:08x}.{}",
            self.run.number,
            if self.content == Content::Log {
                "log"
            } else {
                "parquet"
            }
        )
    }
}

/// The format that is written, and the newest that is read.
pub const VERSION: u32 = 2;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_names_are_read() {
        for text in [
            "20261229T041814.000001Z_20261229T041914.000000Z_0000002a.parquet",
            "19700101T000000.000000Z_import-ffffffff.parquet",
            "20261229T041814.500000Z_0000002a.log",
        ] {
            assert_eq!(FileName::parse(text).unwrap().to_string(), text);
            assert_eq!(FileName::parse(&format!("{text}.bak")), None);
            assert_eq!(FileName::parse(&text.replace('T', "é")), None);
        }
    }
}
