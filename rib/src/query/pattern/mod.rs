//! AS-path patterns in the dialect of routers.

mod backtrack;
mod program;

use std::sync::Arc;
use std::time::Duration;

use program::Program;

use crate::AsPath;

/// What `_` stands for. It is a group, as in FRR, and so counts in back-references.
const BOUNDARY: &str = "(^|[,{}() ]|$)";
const MOST_COMPILED_BYTES: usize = 256 << 10;

/// Why a pattern cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PatternError {
    /// It does not compile.
    #[error("not a regular expression: {0}")]
    Syntax(String),
    /// It would hold up the daemon.
    #[error("the pattern is too costly to match")]
    TooCostly,
}

#[derive(Clone, Debug)]
enum Engine {
    /// Matches in linear time.
    Automaton(regex::bytes::Regex),
    /// For back-references, under a limit on steps.
    Backtracking(Arc<Program>),
}

/// A compiled pattern.
#[derive(Clone, Debug)]
pub struct Pattern {
    engine: Engine,
    length: usize,
    /// An AS that every matching path has, which is much quicker to look for.
    required: Option<u32>,
    /// An AS that every matching path ends in.
    last: Option<u32>,
}

/// A whole number that a pattern without choices or optional parts spells out.
fn required_asn(text: &str) -> Option<u32> {
    let is_plain = text
        .replace(".*", ".")
        .chars()
        .all(|letter| letter.is_ascii_digit() || "_^$ .+".contains(letter));
    let pieces: Vec<&str> = text.split(['_', '^', '$', ' ']).collect();
    let between_edges = pieces.get(1..pieces.len() - 1).filter(|_| is_plain)?;
    between_edges
        .iter()
        .rev()
        .find_map(|piece| piece.parse().ok().filter(|_| !piece.starts_with('+')))
}

/// The same, if it comes right before the end.
fn last_asn(text: &str) -> Option<u32> {
    let (_, digits) = text.strip_suffix('$')?.rsplit_once(['_', '^', ' '])?;
    required_asn(text).filter(|asn| asn.to_string() == digits)
}

impl Pattern {
    /// Compiles an extended regular expression in which `_` is the edge of an AS number.
    pub fn new(text: &str) -> Result<Pattern, PatternError> {
        let expanded = text.replace('_', BOUNDARY);
        let has_back_reference = text
            .as_bytes()
            .windows(2)
            .any(|pair| matches!(pair, [b'\\', b'1'..=b'9']));
        if !has_back_reference {
            return Self::plain(&expanded).map(|regex| Pattern {
                engine: Engine::Automaton(regex),
                length: text.len(),
                required: required_asn(text),
                last: last_asn(text),
            });
        }
        let pattern = Pattern {
            engine: Engine::Backtracking(Arc::new(Program::new(&expanded)?)),
            length: text.len(),
            required: required_asn(text),
            last: last_asn(text),
        };
        // A pattern that explodes on ordinary paths is refused before the reply begins.
        for sample in [
            "64496 3356 1299 174 6939 13335 396982 4200000001",
            "64496 111 111 111 111 111 111 111 111 64511",
        ] {
            pattern.is_match(sample.as_bytes())?;
        }
        Ok(pattern)
    }

    /// Compiles a regular expression over bytes, with no meaning for `_` and no back-references. `^` and `$` match at each line.
    pub fn plain(text: &str) -> Result<regex::bytes::Regex, PatternError> {
        let mut builder = regex::bytes::RegexBuilder::new(text);
        builder
            .unicode(false)
            .multi_line(true)
            .size_limit(MOST_COMPILED_BYTES)
            .dfa_size_limit(MOST_COMPILED_BYTES)
            .build()
            .map_err(|error| {
                match error {
                    regex::Error::CompiledTooBig(_) => PatternError::TooCostly,
                    // The lines before the last draw the expanded pattern, which the user did not type.
                    other => {
                        let message = other.to_string();
                        PatternError::Syntax(
                            message
                                .lines()
                                .last()
                                .unwrap_or_default()
                                .trim_start_matches("error: ")
                                .into(),
                        )
                    }
                }
            })
    }

    /// An AS that every matching path has, if it knows one.
    pub(crate) fn required_asn(&self) -> Option<u32> {
        self.required
    }

    /// An AS that every matching path ends in, if it knows one.
    pub(crate) fn last_asn(&self) -> Option<u32> {
        self.last
    }

    /// Whether it matches in linear time, and so never runs out of steps.
    pub fn is_linear(&self) -> bool {
        matches!(self.engine, Engine::Automaton(_))
    }

    /// The bytes of its text.
    pub fn length(&self) -> usize {
        self.length
    }

    /// Whether any of `patterns` matches. `text` is room for the path.
    pub(super) fn any_matches(
        patterns: &[Pattern],
        path: AsPath<'_>,
        text: &mut Vec<u8>,
    ) -> Result<bool, PatternError> {
        text.clear();
        let has = |asn| {
            path.segments()
                .any(|segment| segment.asns().any(|other| other == asn))
        };
        for pattern in patterns
            .iter()
            .filter(|pattern| pattern.required.is_none_or(has))
        {
            if text.is_empty() {
                path.push_text(text);
            }
            if pattern.is_match(text)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_match(&self, text: &[u8]) -> Result<bool, PatternError> {
        match &self.engine {
            Engine::Automaton(regex) => Ok(regex.is_match(text)),
            Engine::Backtracking(program) => program.is_match(text),
        }
    }
}

/// Keeps the steps of a search short, and gives up on a pattern that is slow on most paths.
///
/// It counts slow steps and not their time, so a thread that was kept waiting proves nothing.
#[derive(Default)]
pub(super) struct Pace {
    /// Paths per step, as a power of two.
    scale: u32,
    /// Slow steps, less the fast ones since.
    strikes: u32,
}

impl Pace {
    pub fn paths_per_step(&self) -> usize {
        1 << self.scale
    }

    pub fn record(&mut self, paths: usize, took: Duration) -> Result<(), PatternError> {
        const LONG_STEP: Duration = Duration::from_micros(500);
        /// A hundred times what a search for prepending takes.
        const SLOW_PATH: Duration = Duration::from_micros(40);
        const LARGEST_SCALE: u32 = 11;
        const MOST_STRIKES: u32 = 200;
        self.scale = if took > LONG_STEP {
            self.scale / 2
        } else {
            (self.scale + 1).min(LARGEST_SCALE)
        };
        self.strikes = if took > SLOW_PATH * paths.max(1) as u32 {
            self.strikes + 1
        } else {
            self.strikes.saturating_sub(1)
        };
        if self.strikes > MOST_STRIKES {
            Err(PatternError::TooCostly)
        } else {
            Ok(())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn underscore_is_the_edge_of_a_number_and_a_group() {
        let matches = |pattern: &str, path: &str| {
            Pattern::new(pattern)
                .unwrap()
                .is_match(path.as_bytes())
                .unwrap()
        };
        assert!(matches("_200_", "100 {200,300}"));
        assert!(!matches("_200_", "1200 2000"));
        assert!(matches(r"_([0-9]+)_\2_\2$", "1 200 200 200"));
        assert!(!matches(r"_([0-9]+)_\2_\2$", "1 200 200 300"));
        let longest: String = (0..400).map(|asn| format!("{} ", 100_000 + asn)).collect();
        assert!(!matches(r"_([0-9]+)_\2_", &longest));
    }

    #[test]
    fn only_a_whole_number_that_cannot_be_left_out_is_required() {
        assert_eq!(
            ["_7_", "^7$", "^1 7_", "_7_.*_8", "_7_+"].map(required_asn),
            [Some(7); 5]
        );
        assert_eq!(
            [
                "7", "_7", "_7+_", "_7_|_8_", "_7_?", "(_7_)*", "_7._", "_+7_", "_7_*", "[_7_]"
            ]
            .map(required_asn),
            [None; 10]
        );
    }

    #[test]
    fn only_a_whole_number_at_the_very_end_is_the_last() {
        assert_eq!(["_7$", "^7$", "^1_.*_7$"].map(last_asn), [Some(7); 3]);
        assert_eq!(
            ["7$", "_7_", "_7_$", "_7_8+$", "_7$|_8$"].map(last_asn),
            [None; 5]
        );
    }

    #[test]
    fn only_lasting_slowness_ends_a_search() {
        let mut pace = Pace::default();
        for step in 0..10_000 {
            pace.record(
                100,
                Duration::from_micros(if step % 3 == 0 { 1_000_000 } else { 100 }),
            )
            .unwrap();
        }
        assert_eq!(
            (0..300).try_for_each(|_| pace.record(1, Duration::from_millis(1))),
            Err(PatternError::TooCostly)
        );
        assert_eq!(pace.paths_per_step(), 1);
    }

    #[test]
    fn ruinous_patterns_are_refused() {
        assert_eq!(
            Pattern::new("((1{100}){100}){100}").unwrap_err(),
            PatternError::TooCostly
        );
        assert_eq!(
            Pattern::new(r"^(.*)(.*)(.*)(.*)(.*)(.*)\1\2\3\4\5\6x").unwrap_err(),
            PatternError::TooCostly
        );
        assert_eq!(
            Pattern::new("(").unwrap_err(),
            PatternError::Syntax("unclosed group".into())
        );
    }
}
