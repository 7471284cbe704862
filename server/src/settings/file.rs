//! The configuration file, read with serde.
//!
//! The parsed TOML is first normalised: keys are put in lower case with `_`, and each number or boolean becomes the
//! string that was typed, since asdot's 1.10 is not 1.1. Both keep their place in the file, so an error has its line.
//!
//! No message repeats a value of the file, which may be a password, but for a part of a filter.

use std::collections::HashSet;
use std::fmt::Display;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use super::de::keys;
use super::watch::WatchBlock;
use super::{ArchivePlace, ArchiveRules, Limits, Peer, Settings, TableOptions, Watch};

const BOM: &str = "\u{feff}";

struct File<'a> {
    path: &'a Path,
    text: &'a str,
}

/// The keys that may stand above the first block.
fn top_keys() -> Vec<&'static str> {
    [
        keys::<TableOptions>(),
        keys::<Settings>(),
        keys::<ArchivePlace>(),
        keys::<ArchiveRules>(),
        keys::<Limits>(),
    ]
    .concat()
}

impl<'a> File<'a> {
    fn lines_before(&self, offset: usize) -> usize {
        self.text
            .bytes()
            .take(offset)
            .filter(|&byte| byte == b'\n')
            .count()
    }

    fn mistake(&self, span: Range<usize>, cause: impl Display) -> anyhow::Error {
        let line = 1 + self.lines_before(span.start);
        anyhow!("{}, line {line}: {cause}", self.path.display())
    }

    fn syntax_mistake(&self, error: toml::de::Error) -> anyhow::Error {
        let span = error.span().unwrap_or_default();
        let line = self
            .text
            .lines()
            .nth(self.lines_before(span.start))
            .unwrap_or_default();
        let message = error.message();
        let advice = if line.contains(['\u{a0}', '“', '”', '‘', '’']) {
            "; the line has a no-break space or a curly quote, as text from a web page does"
        } else if message.contains("float") || message.contains("number") {
            "; an address goes in quotes"
        } else {
            ""
        };
        self.mistake(span, format_args!("{message}{advice}"))
    }

    fn unknown_key(
        &self,
        key: &Spanned<impl AsRef<str>>,
        name: &str,
        known: &[&str],
    ) -> anyhow::Error {
        let advice = if top_keys().contains(&name) {
            "it belongs above the first [[peer]] or [[watch]]".into()
        } else {
            format!("the keys here are {}", known.join(", "))
        };
        self.mistake(
            key.span(),
            format_args!("unknown key {:?}; {advice}", key.get_ref().as_ref()),
        )
    }

    fn normalise_value(&self, value: &mut Spanned<DeValue<'a>>) {
        let typed = self.text.get(value.span()).unwrap_or_default();
        match value.get_mut() {
            DeValue::String(_) | DeValue::Table(_) => {}
            DeValue::Array(items) => items.iter_mut().for_each(|item| self.normalise_value(item)),
            scalar => *scalar = DeValue::String(typed.into()),
        }
    }

    /// Also refuses a key that is not `known`, or that is given in two spellings.
    fn normalise(&self, table: DeTable<'a>, known: &[&str]) -> Result<DeTable<'a>> {
        let mut entries: Vec<_> = table.into_iter().collect();
        entries.sort_by_key(|(key, _)| key.span().start);
        let mut normal = DeTable::new();
        for (key, mut value) in entries {
            let name = key.get_ref().replace('-', "_").to_ascii_lowercase();
            if !known.contains(&name.as_str()) {
                return Err(self.unknown_key(&key, &name, known));
            }
            if normal.contains_key(name.as_str()) {
                return Err(self.mistake(key.span(), format_args!("{name} is given twice")));
            }
            self.normalise_value(&mut value);
            normal.insert(Spanned::new(key.span(), name.into()), value);
        }
        Ok(normal)
    }

    /// Reads the keys of a normalised table that `T` takes.
    fn read<T: DeserializeOwned>(&self, table: &Spanned<DeTable<'a>>) -> Result<T> {
        T::deserialize(Deserializer::from(table.clone())).map_err(|error| {
            let span = error.span().unwrap_or(table.span());
            let culprit = table
                .get_ref()
                .iter()
                .find(|(_, value)| value.span().contains(&span.start));
            match culprit {
                Some((key, _)) => {
                    self.mistake(span, format_args!("{}: {}", key.get_ref(), error.message()))
                }
                None => self.mistake(span, error.message().replace("field", "key")),
            }
        })
    }

    /// The blocks that begin with `[[name]]`, normalised for `T`.
    fn blocks<T: DeserializeOwned>(
        &self,
        name: &str,
        list: Option<Spanned<DeValue<'a>>>,
    ) -> Result<Vec<Spanned<DeTable<'a>>>> {
        let no_block = |span| {
            self.mistake(
                span,
                format_args!("each {name} is a block that begins with [[{name}]]"),
            )
        };
        let Some((span, list)) = list.map(|list| (list.span(), list.into_inner())) else {
            return Ok(Vec::new());
        };
        let DeValue::Array(blocks) = list else {
            return Err(no_block(span));
        };
        let normalise = |block: Spanned<DeValue<'a>>| match (block.span(), block.into_inner()) {
            (span, DeValue::Table(table)) => {
                Ok(Spanned::new(span, self.normalise(table, keys::<T>())?))
            }
            (span, _) => Err(no_block(span)),
        };
        blocks.into_iter().map(normalise).collect()
    }

    fn peers(&self, list: Option<Spanned<DeValue<'a>>>) -> Result<Vec<Peer>> {
        let mut peers = Vec::new();
        let mut addresses = HashSet::new();
        for block in self.blocks::<Peer>("peer", list)? {
            let peer: Peer = self.read(&block)?;
            peer.check()
                .map_err(|cause| self.mistake(block.span(), cause))?;
            if !addresses.insert(peer.address) {
                return Err(self.mistake(
                    block.span(),
                    format_args!("peer {} is given twice", peer.address),
                ));
            }
            peers.push(peer);
        }
        Ok(peers)
    }

    fn watches(&self, list: Option<Spanned<DeValue<'a>>>, limits: &Limits) -> Result<Vec<Watch>> {
        let mut watches = Vec::new();
        let mut names = HashSet::new();
        for block in self.blocks::<WatchBlock>("watch", list)? {
            let span_of = |key| block.get_ref().get(key).map_or(block.span(), Spanned::span);
            let watch = Watch::new(
                self.read(&block)?,
                self.path.parent().unwrap_or(Path::new("")),
                limits,
            );
            let watch = watch.map_err(|cause| {
                self.mistake(span_of("filter"), format_args!("filter: {cause}"))
            })?;
            if !names.insert(watch.name.clone()) {
                return Err(self.mistake(
                    span_of("name"),
                    format_args!("watch {:?} is given twice", watch.name),
                ));
            }
            watches.push(watch);
        }
        Ok(watches)
    }

    fn settings(&self) -> Result<Settings> {
        let document = DeTable::parse(self.text).map_err(|error| self.syntax_mistake(error))?;
        let span = document.span();
        let mut top = document.into_inner();
        let [peers, watches] = ["peer", "watch"].map(|name| top.remove(name));
        let top = Spanned::new(span, self.normalise(top, &top_keys())?);
        // Each part is read by itself, since serde's `flatten` would lose the line of an error.
        let mut settings: Settings = self.read(&top)?;
        settings.table = self.read(&top)?;
        settings.archive = self.read(&top)?;
        settings.archive_rules = self.read(&top)?;
        settings.limits = self.read(&top)?;
        settings.peers = self.peers(peers)?;
        settings.watches = self.watches(watches, &settings.limits)?;
        if let Some(demo) = top
            .get_ref()
            .get("demo")
            .filter(|_| settings.table.has_two_sources())
        {
            return Err(self.mistake(demo.span(), "demo and mrt cannot be used together"));
        }
        if let Some(folder) = self.path.parent() {
            settings.resolve_paths(folder);
        }
        Ok(settings)
    }
}

/// The settings of a file, with the default of each that it leaves out.
pub fn load(path: &Path) -> Result<Settings> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    if matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
        bail!(
            "{}, line 1: the file is UTF-16; save it as UTF-8",
            path.display()
        );
    }
    let bytes = bytes.strip_prefix(BOM.as_bytes()).unwrap_or(&bytes);
    let file = File {
        path,
        text: &String::from_utf8_lossy(bytes),
    };
    if let Err(error) = str::from_utf8(bytes) {
        return Err(file.mistake(error.valid_up_to()..bytes.len(), "the file is not UTF-8"));
    }
    file.settings()
}

#[cfg(test)]
mod tests {
    use clap::{Arg, CommandFactory, Parser, ValueHint};

    use super::*;

    fn flags() -> Vec<Arg> {
        Settings::command()
            .get_arguments()
            .filter(|flag| flag.get_id() != "config")
            .cloned()
            .collect()
    }

    fn key_of(flag: &Arg) -> String {
        flag.get_long().unwrap().replace('-', "_")
    }

    fn from_file(path: &str, key: &str, value: &str) -> Option<Settings> {
        File {
            path: Path::new(path),
            text: &format!("{key} = '{value}'"),
        }
        .settings()
        .ok()
    }

    fn from_flag(flag: &Arg, value: &str) -> Option<Settings> {
        Settings::try_parse_from([format!("--{}={value}", flag.get_long().unwrap())]).ok()
    }

    #[test]
    fn flags_and_keys_have_the_same_names() {
        let flags: HashSet<String> = flags().iter().map(key_of).collect();
        let keys: HashSet<String> = top_keys().into_iter().map(String::from).collect();
        assert_eq!(flags, keys);
    }

    #[test]
    fn a_key_takes_and_refuses_what_its_flag_does() {
        // Each parser differs from every other on one of these.
        let values = [
            "",
            "0",
            "7",
            "70000",
            "1.10",
            "2k",
            "2MiB",
            "90s",
            "json",
            "*",
            "10.0.0.1",
            "10.0.0.0/8",
            "rtr://a:1",
        ];
        for flag in flags()
            .iter()
            .filter(|flag| flag.get_action().takes_values())
        {
            let key = key_of(flag);
            assert!(
                values.iter().any(|value| from_flag(flag, value).is_some()),
                "{key} takes none of the values"
            );
            for value in values {
                assert!(
                    from_file("", &key, value) == from_flag(flag, value),
                    "{key} = {value:?}"
                );
            }
        }
    }

    #[test]
    fn a_switch_is_its_flag_when_true_and_the_default_when_false() {
        for flag in flags()
            .iter()
            .filter(|flag| !flag.get_action().takes_values())
        {
            let key = key_of(flag);
            let switched_on = Settings::parse_from([format!("--{}", flag.get_long().unwrap())]);
            assert!(from_file("", &key, "true") == Some(switched_on), "{key}");
            assert!(
                from_file("", &key, "false") == Some(Settings::default()),
                "{key}"
            );
        }
    }

    #[test]
    fn every_path_is_relative_to_the_file() {
        let takes_path =
            |flag: &&Arg| flag.get_value_hint() == ValueHint::AnyPath || flag.get_id() == "rpki";
        for flag in flags().iter().filter(takes_path) {
            let key = key_of(flag);
            for (value, meant) in [("x", "/etc/x"), ("/x", "/x"), ("-", "-")] {
                assert!(
                    from_file("/etc/r.toml", &key, value) == from_flag(flag, meant),
                    "{key} = {value:?}"
                );
            }
        }
    }
}
