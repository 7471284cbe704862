//! Follows the words of a line through the grammar, to parse it or to say what can come next.

use std::sync::LazyLock;

use super::notation::{State, Token, compile};
use super::words::Words;
use super::{Command, Failure, Status, split_pipe};

static STATES: LazyLock<Vec<State>> = LazyLock::new(compile);

/// How well a word fits a token, the best last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    AnyWord,
    Abbreviation,
    Exact,
}

fn abbreviates(word: &str, keyword: &str) -> bool {
    keyword
        .as_bytes()
        .get(..word.len())
        .is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()))
}

fn fit(token: &Token, word: &str) -> Option<Fit> {
    match token.placeholder.map(|placeholder| placeholder.accepts) {
        None => abbreviates(word, token.name).then_some(if word.len() == token.name.len() {
            Fit::Exact
        } else {
            Fit::Abbreviation
        }),
        Some(None) => Some(Fit::AnyWord),
        Some(Some(accepts)) => accepts(word).then_some(Fit::Exact),
    }
}

/// Every way to read the words, with the state that it ends in.
///
/// Only the tokens that fit a word best are followed. Where that is several, later words decide.
fn readings(line: &str) -> Vec<(Words<'_>, &'static State)> {
    /// Real lines have a handful. This keeps one made of ambiguous words from multiplying them.
    const MOST_READINGS: usize = 16;
    let mut readings = vec![(Words(Vec::with_capacity(12)), &STATES[0])];
    let (mut previous, mut fitting) = (Vec::new(), Vec::new());
    for word in line.split_whitespace() {
        // Programs write each keyword in full, and no placeholder fits one as well.
        if let [(words, state)] = &mut readings[..]
            && let Some((token, next)) = state
                .edges
                .iter()
                .find(|(token, _)| token.name == word && token.placeholder.is_none())
        {
            words.0.push((token.name, word));
            *state = &STATES[*next];
            continue;
        }
        std::mem::swap(&mut readings, &mut previous);
        for (mut words, state) in previous.drain(..) {
            fitting.clear();
            fitting.extend(
                state.edges.iter().filter_map(|(token, next)| {
                    Some((fit(token, word)?, token.name, &STATES[*next]))
                }),
            );
            let best = fitting.iter().map(|&(fit, ..)| fit).max();
            fitting.retain(|&(fit, ..)| Some(fit) == best);
            while let Some((_, name, next)) =
                fitting.pop().filter(|_| readings.len() < MOST_READINGS)
            {
                let mut words = if fitting.is_empty() {
                    std::mem::take(&mut words)
                } else {
                    words.clone()
                };
                words.0.push((name, word));
                readings.push((words, next));
            }
        }
    }
    readings
}

/// `daemon` is the one that FRR would name.
pub fn unknown(daemon: &str, line: &str) -> Failure {
    let shown: String = line
        .chars()
        .map(|letter| if letter.is_control() { ' ' } else { letter })
        .collect();
    Failure::new(
        Status::Unknown,
        format!("% [{daemon}] Unknown command: {shown}"),
    )
}

pub fn parse(line: &str) -> Result<Command, Failure> {
    let readings = readings(line);
    let mut complete = readings
        .iter()
        .filter_map(|(words, state)| Some((words, state.rule?)));
    match (complete.next(), complete.next()) {
        (Some((words, rule)), None) => (rule.build)(words),
        (Some(_), Some(_)) => Err(Failure::new(Status::Ambiguous, "% Ambiguous command.")),
        _ if readings.is_empty() => Err(unknown("BGP", line)),
        _ => Err(Failure::new(Status::Incomplete, "% Command incomplete.")),
    }
}

/// A line's whole words, and the one that is being typed.
fn split_last(line: &str) -> (&str, &str) {
    line.split_at(
        line.trim_end_matches(|letter: char| !letter.is_whitespace())
            .len(),
    )
}

/// The tokens that the last word of a line can become, by name, and whether the line can end before it.
fn expected(line: &str) -> (Vec<Token>, bool) {
    let (whole, partial) = split_last(line);
    let readings = readings(whole);
    let could_be = |token: &Token| match token.placeholder {
        None => abbreviates(partial, token.name),
        Some(placeholder) => {
            placeholder.accepts.is_none()
                || partial
                    .chars()
                    .all(|letter| letter.is_ascii_hexdigit() || ".:/".contains(letter))
        }
    };
    let mut tokens: Vec<Token> = readings
        .iter()
        .flat_map(|(_, state)| &state.edges)
        .map(|&(token, _)| token)
        .filter(could_be)
        .collect();
    tokens.sort_by_key(|token| token.name);
    tokens.dedup_by_key(|token| token.name);
    (
        tokens,
        partial.is_empty() && readings.iter().any(|(_, state)| state.rule.is_some()),
    )
}

/// The answer to a `?` after `line`.
pub fn help(line: &str) -> Result<String, Failure> {
    let (tokens, can_end) = expected(line);
    let ends = can_end.then_some(("<cr>", "Run the command"));
    let rows: Vec<_> = ends
        .into_iter()
        .chain(tokens.iter().map(|token| (token.name, token.help)))
        .collect();
    let width = rows
        .iter()
        .map(|(name, _)| name.len())
        .max()
        .ok_or_else(|| unknown("BGP", line.trim_end()))?;
    Ok(rows
        .iter()
        .map(|(name, help)| format!("  {name:width$}  {help}\n"))
        .collect())
}

/// Where the last word of a line begins, and the keywords that it can become.
pub fn complete(line: &str) -> (usize, Vec<&'static str>) {
    let keywords = expected(line)
        .0
        .into_iter()
        .filter(|token| token.placeholder.is_none())
        .map(|token| token.name);
    (split_last(line).0.len(), keywords.collect())
}

/// Whether a `?` after `line` is part of a pattern, and asks for no help.
pub fn is_literal_question_mark(line: &str) -> bool {
    split_pipe(line).1.is_some()
        || !split_last(line).1.is_empty()
            && expected(line).0.iter().any(|token| token.name == "PATTERN")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn later_words_settle_an_abbreviation() {
        let status = |line| parse(line).map_or_else(|failure| failure.status, |_| Status::Success);
        assert_eq!(status("show bgp ipv4 c"), Status::Ambiguous);
        assert_eq!(status("show bgp ipv4 c 1:1"), Status::Success);
        assert_eq!(status("show bgp ipv4 det j"), Status::Success);
        assert_eq!(status("show"), Status::Incomplete);
        assert_eq!(status("show bgp json json"), Status::Unknown);
        assert_eq!(
            status(&format!("show bgp community {}", "no ".repeat(2000))),
            Status::Ambiguous
        );
    }

    #[test]
    fn completion_and_help_follow_the_grammar() {
        assert_eq!(
            complete("sh bgp ipv4 s"),
            (12, vec!["self-originate", "statistics", "summary"])
        );
        assert_eq!(
            help("show bgp ipv4 8.8.8.8 ").unwrap(),
            "  <cr>       Run the command\n  bestpath   Only the best path\n  json       As JSON\n  multipath  The best path, and the others in the router's Loc-RIB\n"
        );
        assert!(
            is_literal_question_mark("show bgp regexp _1")
                && !is_literal_question_mark("show bgp regexp ")
        );
    }

    #[test]
    fn no_line_causes_a_panic() {
        let mut rng = fastrand::Rng::with_seed(3);
        let odd = [
            "|",
            "?",
            "é",
            "\u{3000}",
            "1.2.3.4",
            "::/0",
            "10.0.0.0/8",
            "1:1",
            "(",
            "\\1",
            "show",
            "bgp",
            "0",
            "",
        ];
        let mut understood = 0;
        for _ in 0..20_000 {
            let mut line = String::new();
            for _ in 0..rng.usize(..9) {
                let keyword = rng.choice(complete(&line).1).filter(|_| rng.u8(..4) > 0);
                line += match keyword {
                    Some(word) => &word[..rng.usize(1..20).min(word.len())],
                    None => odd[rng.usize(..odd.len())],
                };
                line += if rng.u8(..10) > 0 { " " } else { "" };
            }
            understood += usize::from(crate::command::parse(&line).is_ok());
        }
        assert!((1000..19_000).contains(&understood), "{understood}");
    }
}
