//! Reads a table of TOML as the flags of a command, so that a setting has one declaration and one parser.
//!
//! No message repeats a value, which may be a password.

use std::error::Error as _;
use std::ops::Range;

use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, ArgAction, Command, FromArgMatches};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// What is wrong with a table.
pub enum Mistake {
    /// With its place, and its name in the usual spelling.
    UnknownKey(Range<usize>, String),
    Other(Range<usize>, String),
}

/// One value of a key.
struct Given<'a> {
    flag: &'a Arg,
    value: Spanned<&'a str>,
}

/// The key of a flag.
pub fn key(flag: &Arg) -> String {
    flag.get_long().unwrap_or_default().replace('-', "_")
}

/// The flags that a file may give.
pub fn of(command: &Command) -> impl Iterator<Item = &Arg> {
    command
        .get_arguments()
        .filter(|flag| !matches!(flag.get_id().as_str(), "config" | "help"))
}

fn find<'a>(command: &'a Command, name: &str) -> Option<&'a Arg> {
    let long = name.replace('_', "-");
    of(command).find(|flag| {
        flag.get_long_and_visible_aliases()
            .is_some_and(|names| names.contains(&long.as_str()))
    })
}

fn mistake(flag: &Arg, span: Range<usize>, cause: impl std::fmt::Display) -> Mistake {
    Mistake::Other(span, format!("{}: {cause}", key(flag)))
}

/// A number is taken as it was typed, since asdot's 1.10 is not 1.1.
fn typed<'a>(text: &'a str, value: &'a Spanned<DeValue<'_>>) -> Option<Spanned<&'a str>> {
    match value.get_ref() {
        DeValue::String(string) => Some(Spanned::new(value.span(), string)),
        DeValue::Array(_) | DeValue::Table(_) => None,
        _ => Some(Spanned::new(value.span(), &text[value.span()])),
    }
}

fn given<'a>(
    text: &'a str,
    table: &'a DeTable<'_>,
    command: &'a Command,
) -> Result<Vec<Given<'a>>, Mistake> {
    let mut entries = Vec::from_iter(table);
    entries.sort_by_key(|(name, _)| name.span().start);
    let mut seen = Vec::new();
    let mut all = Vec::new();
    for (typed_name, value) in entries {
        let name = typed_name.get_ref().replace('-', "_").to_ascii_lowercase();
        let flag = find(command, &name).ok_or(Mistake::UnknownKey(typed_name.span(), name))?;
        if seen.contains(&flag.get_id()) {
            return Err(Mistake::Other(
                typed_name.span(),
                format!("{} is given twice", key(flag)),
            ));
        }
        seen.push(flag.get_id());
        let items = match (value.get_ref(), flag.get_action()) {
            (DeValue::Array(items), ArgAction::Append) => items,
            _ => std::slice::from_ref(value),
        };
        for item in items {
            let not_one = || mistake(flag, item.span(), "expected one value, not a list or table");
            all.push(Given {
                flag,
                value: typed(text, item).ok_or_else(not_one)?,
            });
        }
    }
    Ok(all)
}

impl Given<'_> {
    /// `None` for a switch that is off.
    fn argument(&self) -> Result<Option<String>, Mistake> {
        let long = self.flag.get_long().unwrap_or_default();
        if self.flag.get_action().takes_values() {
            return Ok(Some(format!("--{long}={}", self.value.get_ref())));
        }
        match self
            .value
            .get_ref()
            .trim()
            .to_ascii_lowercase()
            .parse::<bool>()
        {
            Ok(is_on) => Ok(is_on.then(|| format!("--{long}"))),
            Err(_) => Err(mistake(
                self.flag,
                self.value.span(),
                "expected true or false",
            )),
        }
    }
}

/// Puts clap's complaint in the words of a file. `whole` is the place of the table.
fn explain(
    error: &clap::Error,
    given: &[Given<'_>],
    command: &Command,
    whole: Range<usize>,
) -> Mistake {
    let context = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
    let flag_of = |kind| {
        find(
            command,
            context(kind)
                .split([' ', ','])
                .next()?
                .trim_start_matches('-'),
        )
    };
    let Some(flag) = flag_of(ContextKind::InvalidArg) else {
        return Mistake::Other(whole, error.kind().to_string());
    };
    let value = context(ContextKind::InvalidValue);
    let of_flag = || given.iter().filter(|given| given.flag == flag);
    let culprit = of_flag()
        .find(|given| *given.value.get_ref() == value)
        .or(of_flag().next());
    let span = culprit.map_or(whole, |given| given.value.span());
    let choices = Vec::from_iter(
        flag.get_possible_values()
            .iter()
            .map(|choice| choice.get_name().to_owned()),
    );
    match (error.kind(), error.source(), flag_of(ContextKind::PriorArg)) {
        (ErrorKind::MissingRequiredArgument, ..) => {
            Mistake::Other(span, format!("missing key `{}`", key(flag)))
        }
        (_, Some(cause), _) => mistake(flag, span, cause),
        (_, _, Some(other)) => Mistake::Other(
            span,
            format!("{} and {} cannot be used together", key(flag), key(other)),
        ),
        _ if choices.is_empty() => mistake(flag, span, "it cannot be empty"),
        _ => mistake(
            flag,
            span,
            format_args!("expected {}", choices.join(" or ")),
        ),
    }
}

/// Reads a table of the file `text`, given the command of `T`.
pub fn read<T: FromArgMatches>(
    text: &str,
    table: Spanned<&DeTable<'_>>,
    command: &Command,
) -> Result<T, Mistake> {
    let given = given(text, table.get_ref(), command)?;
    let arguments: Vec<Option<String>> = given
        .iter()
        .map(Given::argument)
        .collect::<Result<_, _>>()?;
    let matches = command
        .clone()
        .try_get_matches_from(arguments.into_iter().flatten());
    matches
        .and_then(|matches| T::from_arg_matches(&matches))
        .map_err(|error| explain(&error, &given, command, table.span()))
}
