//! The configuration file. Each key becomes the flag of its name, so the two cannot differ.
//!
//! No message repeats the file's text, which may hold a password.

use std::error::Error;
use std::ffi::OsString;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, Command, CommandFactory, Parser};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Peer, Settings};

struct File<'a> {
    path: &'a Path,
    text: &'a str,
}

fn find_flag<'a>(command: &'a Command, key: &str) -> Option<&'a Arg> {
    let name = key.replace('_', "-").to_ascii_lowercase();
    let is_named = |flag: &&Arg| {
        flag.get_long().into_iter().chain(flag.get_all_aliases().unwrap_or_default()).any(|one| one == name)
    };
    command.get_arguments().find(is_named).filter(|flag| flag.get_id() != "config")
}

fn key_of(flag: &Arg) -> String {
    flag.get_long().unwrap_or_default().replace('-', "_")
}

/// Why a flag does not take a value, without the value.
fn complaint(flag: &Arg, argument: &OsString) -> Option<String> {
    let alone = Arg::new("value").long(flag.get_long()?.to_owned()).value_parser(flag.get_value_parser().clone());
    let error = Command::new("").no_binary_name(true).arg(alone).try_get_matches_from([argument]).err()?;
    let choices: Vec<String> = flag.get_possible_values().iter().map(|choice| choice.get_name().into()).collect();
    Some(match error.source() {
        Some(cause) => cause.to_string(),
        None if choices.is_empty() => "it cannot be empty".into(),
        None => format!("expected {}", choices.join(" or ")),
    })
}

impl File<'_> {
    fn lines_before(&self, offset: usize) -> usize {
        self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
    }

    fn mistake(&self, span: Range<usize>, cause: impl std::fmt::Display) -> anyhow::Error {
        let line = 1 + self.lines_before(span.start);
        anyhow!("{}, line {line}: {cause}", self.path.display())
    }

    /// The argument that one value stands for. A switch that is off has none.
    fn argument(&self, flag: &Arg, value: &Spanned<DeValue<'_>>) -> Result<Option<OsString>> {
        let mistake = |cause: &str| self.mistake(value.span(), format_args!("{}: {cause}", key_of(flag)));
        let text = match value.get_ref() {
            DeValue::String(text) => text,
            DeValue::Array(_) | DeValue::Table(_) => return Err(mistake("expected one value, not a list or table")),
            // As it was typed, since asdot's 1.10 is not 1.1.
            _ => self.text.get(value.span()).unwrap_or_default(),
        };
        let mut argument = OsString::from(format!("--{}", flag.get_long().unwrap_or_default()));
        if matches!(flag.get_action(), ArgAction::SetTrue) {
            let is_on: bool =
                text.trim().to_ascii_lowercase().parse().map_err(|_| mistake("expected true or false"))?;
            return Ok(is_on.then_some(argument));
        }
        if flag.get_id() == "ttl_security" && text == "false" {
            return Ok(None);
        }
        let names_path = flag
            .get_value_names()
            .is_some_and(|names| names.iter().any(|name| ["FILE", "DIR", "SOURCE"].contains(&name.as_str())));
        argument.push("=");
        match self.path.parent() {
            Some(folder) if names_path && !matches!(text, "" | "-") && !text.contains("://") => {
                argument.push(folder.join(text))
            }
            _ => argument.push(text),
        }
        complaint(flag, &argument).map_or(Ok(Some(argument)), |cause| Err(mistake(&cause)))
    }

    /// The arguments that a table's keys stand for, except those of the flags that are `overridden`.
    fn arguments(
        &self,
        command: &Command,
        table: &DeTable<'_>,
        overridden: impl Fn(&Arg) -> bool,
    ) -> Result<Vec<OsString>> {
        let (mut arguments, mut seen) = (Vec::new(), Vec::new());
        let mut entries: Vec<_> = table.iter().collect();
        entries.sort_by_key(|(key, _)| key.span().start);
        for (key, value) in entries {
            let Some(flag) = find_flag(command, key.get_ref()) else {
                let known: Vec<String> = command.get_arguments().map(key_of).filter(|key| key != "config").collect();
                let is_misplaced = find_flag(&Settings::command(), key.get_ref()).is_some();
                let advice = if is_misplaced {
                    "it belongs above the first [[peer]]".into()
                } else {
                    format!("the keys here are {}", known.join(", "))
                };
                return Err(self.mistake(key.span(), format_args!("unknown key {:?}; {advice}", key.get_ref())));
            };
            if seen.contains(&flag.get_id()) {
                return Err(self.mistake(key.span(), format_args!("{} is given twice", key_of(flag))));
            }
            seen.push(flag.get_id());
            let values = match (value.get_ref(), flag.get_action()) {
                (DeValue::Array(values), ArgAction::Append) => &values[..],
                _ => std::slice::from_ref(value),
            };
            for value in values {
                arguments.extend(self.argument(flag, value)?.filter(|_| !overridden(flag)));
            }
        }
        Ok(arguments)
    }

    fn peers(&self, blocks: &Spanned<DeValue<'_>>) -> Result<Vec<Peer>> {
        let not_blocks = || self.mistake(blocks.span(), "each peer is a block that begins with [[peer]]");
        let (command, mut peers, mut addresses) = (Peer::command(), Vec::new(), std::collections::HashSet::new());
        for block in blocks.get_ref().as_array().ok_or_else(not_blocks)?.iter() {
            let mistake = |cause: &str| self.mistake(block.span(), cause);
            let arguments = self.arguments(&command, block.get_ref().as_table().ok_or_else(not_blocks)?, |_| false)?;
            let peer = Peer::try_parse_from(arguments).map_err(|_| mistake("a peer needs the keys address and as"))?;
            if !addresses.insert(peer.address) {
                return Err(mistake(&format!("peer {} is given twice", peer.address)));
            }
            if peer.local_address.is_some_and(|local| local.is_ipv4() != peer.address.is_ipv4()) {
                return Err(mistake("local_address and address are of different families"));
            }
            if peer.expected_routes.zip(peer.max_prefixes).is_some_and(|(expected, most)| expected > most) {
                return Err(mistake("expected_routes is above max_prefixes, so the table could never be whole"));
            }
            peers.push(peer);
        }
        Ok(peers)
    }
}

/// The settings of a file, under those of the command line.
pub fn load(path: &Path, command_line: &[OsString]) -> Result<Settings> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    if matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
        bail!("{}, line 1: the file is UTF-16; save it as UTF-8", path.display());
    }
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let text = String::from_utf8_lossy(bytes);
    let file = File { path, text: &text };
    if let Err(error) = str::from_utf8(bytes) {
        return Err(file.mistake(error.valid_up_to()..bytes.len(), "the file is not UTF-8"));
    }
    let syntax = |error: toml::de::Error| {
        let span = error.span().unwrap_or_default();
        let line = text.lines().nth(file.lines_before(span.start)).unwrap_or_default();
        let advice = match error.message() {
            _ if line.contains(['\u{a0}', '“', '”', '‘', '’']) => {
                "; the line has a no-break space or a curly quote, as text from a web page does"
            }
            message if message.contains("float") || message.contains("number") => "; an address goes in quotes",
            _ => "",
        };
        file.mistake(span, format_args!("{}{advice}", error.message()))
    };
    let mut table = DeTable::parse(&text).map_err(syntax)?.into_inner();
    let blocks = table.remove("peer");
    let given = Settings::command().try_get_matches_from(command_line)?;
    let is_given = |flag: &Arg| given.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine);
    let arguments = file.arguments(&Settings::command(), &table, is_given)?;
    let settings =
        Settings::try_parse_from(arguments.iter().chain(command_line)).map_err(|error| match error.kind() {
            ErrorKind::ArgumentConflict => anyhow!("{}: demo and mrt cannot be used together", path.display()),
            _ => error.into(),
        })?;
    Ok(Settings { peers: blocks.map_or(Ok(Vec::new()), |blocks| file.peers(&blocks))?, ..settings })
}
