//! The configuration file.
//!
//! No message repeats a value of the file, which may be a password, but for a prefix or a part of a filter.

mod alerting;

use std::collections::HashSet;
use std::fmt::Display;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use clap::{Command, CommandFactory, FromArgMatches};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::flags::{self, Mistake};
use super::watch::WatchBlock;
use super::{Alerting, Limits, Peer, Settings, Watch};

const BOM: &str = "\u{feff}";

struct File<'a> {
    path: &'a Path,
    text: &'a str,
}

type Block<'a> = Spanned<&'a DeTable<'a>>;

const BLOCKS: &str = "[[peer]], [[watch]], [network], [[neighbor]], [[allow]] and [alerts]";

fn keys(command: &Command) -> Vec<String> {
    flags::of(command).map(flags::key).collect()
}

/// Where the value of a key is, or else the block.
fn span_of(block: &Block<'_>, key: &str) -> Range<usize> {
    block.get_ref().get(key).map_or(block.span(), Spanned::span)
}

impl File<'_> {
    /// That which the paths in it are relative to.
    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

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

    fn read<T: FromArgMatches>(&self, block: &Block<'_>, command: &Command) -> Result<T> {
        flags::read(self.text, block.clone(), command).map_err(|mistake| match mistake {
            Mistake::UnknownKey(span, name) => {
                let advice = if keys(&Settings::command()).contains(&name) {
                    "it belongs above the first block, such as [[peer]] or [network]".into()
                } else if keys(command) == keys(&Settings::command()) {
                    format!(
                        "the keys here are {}, and the blocks are {BLOCKS}",
                        keys(command).join(", ")
                    )
                } else {
                    format!("the keys here are {}", keys(command).join(", "))
                };
                let typed = self.text[span.clone()].trim_matches(['"', '\'']);
                self.mistake(span, format_args!("unknown key {typed:?}; {advice}"))
            }
            Mistake::Other(span, cause) => self.mistake(span, cause),
        })
    }

    /// The blocks that begin with `[[name]]`.
    fn blocks<'b>(
        &self,
        name: &str,
        list: Option<&'b Spanned<DeValue<'b>>>,
    ) -> Result<Vec<Block<'b>>> {
        let no_block = |span| {
            self.mistake(
                span,
                format_args!("each {name} is a block that begins with [[{name}]]"),
            )
        };
        let Some(list) = list else {
            return Ok(Vec::new());
        };
        let block = |item: &'b Spanned<DeValue<'b>>| match item.get_ref() {
            DeValue::Table(table) => Ok(Spanned::new(item.span(), table)),
            _ => Err(no_block(item.span())),
        };
        list.get_ref()
            .as_array()
            .ok_or_else(|| no_block(list.span()))?
            .iter()
            .map(block)
            .collect()
    }

    fn peers(&self, blocks: &[Block<'_>]) -> Result<Vec<Peer>> {
        let command = Peer::command();
        let mut peers = Vec::new();
        let mut addresses = HashSet::new();
        for block in blocks {
            let peer: Peer = self.read(block, &command)?;
            let families = block
                .get_ref()
                .iter()
                .find(|(key, _)| key.get_ref().eq_ignore_ascii_case("families"));
            if let Some((key, _)) = families.filter(|_| peer.session().families.is_none()) {
                return Err(
                    self.mistake(key.span(), "families: a session needs at least one family")
                );
            }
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

    fn watches(&self, blocks: &[Block<'_>], limits: &Limits) -> Result<Vec<Watch>> {
        let command = WatchBlock::command();
        let mut watches = Vec::new();
        let mut names = HashSet::new();
        for block in blocks {
            let watch = Watch::new(self.read(block, &command)?, self.folder(), limits);
            let watch = watch.map_err(|cause| {
                self.mistake(span_of(block, "filter"), format_args!("filter: {cause}"))
            })?;
            if !names.insert(watch.name.clone()) {
                return Err(self.mistake(
                    span_of(block, "name"),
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
        let peers = top.remove("peer");
        let watches = top.remove("watch");
        let alerting = self.alerting(&mut top)?;
        let mut settings: Settings = self.read(&Spanned::new(span, &top), &Settings::command())?;
        settings.peers = self.peers(&self.blocks("peer", peers.as_ref())?)?;
        settings.watches =
            self.watches(&self.blocks("watch", watches.as_ref())?, &settings.limits)?;
        settings.alerting = alerting;
        settings.alerting.is_on |= settings.watches.iter().any(|watch| watch.alerts);
        settings.resolve_paths(self.folder());
        Ok(settings)
    }
}

/// What the demo's network would say of itself.
pub fn of_demo() -> Result<Alerting> {
    let file = File {
        path: Path::new("demo.toml"),
        text: include_str!("../demo.toml"),
    };
    Ok(file.settings()?.alerting)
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
    use clap::{Arg, Parser, ValueHint};

    use super::*;

    fn flags() -> Vec<Arg> {
        flags::of(&Settings::command()).cloned().collect()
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
    fn a_switch_is_its_flag_when_true_and_the_default_when_false() {
        for flag in flags()
            .iter()
            .filter(|flag| !flag.get_action().takes_values())
        {
            let key = flags::key(flag);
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
            let key = flags::key(flag);
            for (value, meant) in [("x", "/etc/x"), ("/x", "/x"), ("-", "-")] {
                assert!(
                    from_file("/etc/r.toml", &key, value) == from_flag(flag, meant),
                    "{key} = {value:?}"
                );
            }
        }
    }
}
