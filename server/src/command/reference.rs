//! Keeps docs/commands.md equal to the grammar. `UPDATE_DOCS=1 cargo test reference` writes it again.

use super::grammar::{KEYWORDS, PARTS, PLACEHOLDERS, RULES};

fn table<'a>(heading: &str, rows: impl Iterator<Item = (&'a str, String)>) -> String {
    let rows: String = rows
        .map(|(syntax, meaning)| {
            format!(
                "| `{}` | {} |\n",
                syntax.replace('|', "\\|"),
                meaning.replace('|', "\\|")
            )
        })
        .collect();
    format!("| {heading} | Meaning |\n|---|---|\n{rows}")
}

fn reference() -> String {
    let commands = table(
        "Command",
        RULES.iter().map(|rule| (rule.syntax, rule.about.into())),
    );
    let parts = PARTS
        .iter()
        .map(|(name, syntax)| (*name, format!("`{syntax}`")));
    let parts = table(
        "Part",
        parts.chain(
            PLACEHOLDERS
                .iter()
                .map(|placeholder| (placeholder.name, placeholder.help.into())),
        ),
    );
    let keywords = table(
        "Keyword",
        KEYWORDS.iter().map(|(name, help)| (*name, (*help).into())),
    );
    format!(
        "# Commands

<!-- Made from server/src/command/grammar.rs by `UPDATE_DOCS=1 cargo test reference`. -->

These work on the vty socket, in `ribstream show`, in `ribstream shell` and at `/show?cmd=`.
`[a|b]` is optional, `<a|b>` is a choice, and `x...` repeats. A keyword can be cut to any start that
the line leaves unambiguous, so `detail` is `detail-routes`. A line that ends in `?` lists what can
come next, and `COMMAND | include PATTERN` keeps the lines that match.

{commands}
{parts}
{keywords}"
    )
}

#[test]
fn the_reference_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/commands.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, reference()).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == reference(),
        "run `UPDATE_DOCS=1 cargo test reference`"
    );
}
