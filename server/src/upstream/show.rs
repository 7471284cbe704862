//! The only kind of command that may be passed on.

/// A line that begins with the whole word `show`, and that no daemon can take for two commands.
#[derive(Debug, PartialEq, Eq)]
pub struct Show(String);

impl Show {
    /// `None` unless the line is a `show` command, in any abbreviation and with or without `do`.
    pub fn of(line: &str) -> Option<Show> {
        let line = line.trim_ascii();
        if line.chars().any(|letter| letter.is_control() && letter != '\t') {
            return None;
        }
        // So vtysh asks each daemon when the user types `show running-config`.
        if line == "do write terminal" {
            return Some(Show("show running-config".into()));
        }
        let (verb, rest) = match first_word(line) {
            ("do", rest) => first_word(rest),
            words => words,
        };
        // The word is written out, since the router may know another that begins the same way.
        (!verb.is_empty() && "show".starts_with(verb)).then(|| Show(format!("show {rest}")))
    }

    /// What the replica checks itself against.
    pub fn summary() -> Show {
        Show(ingest::summary::COMMAND.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once([' ', '\t']).map_or((text, ""), |(word, rest)| (word, rest.trim_ascii_start()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn show_is_written_out() {
        for line in ["show ip route", " sh  ip route\n", "do\ts ip route", "do sho ip route"] {
            assert_eq!(Show::of(line).unwrap().as_str(), "show ip route");
        }
    }

    #[test]
    fn nothing_else_passes() {
        let others =
            ["", "do", "shutdown", "showx", "do do show x", "no show", "clear bgp *", "write", "do write memory"];
        let framed =
            ["show x\nclear bgp *", "show x\rconf t", "show x\0conf t", "show\u{85}x", "! show", "show\u{a0}x"];
        for line in others.into_iter().chain(framed) {
            assert_eq!(Show::of(line), None, "{line:?}");
        }
    }
}
