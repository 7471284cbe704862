//! The parameters of a request, as flags.

use std::marker::PhantomData;

use clap::{Arg, ArgAction, ArgMatches, Command};

use super::declared::{
    AGAINST_FILTERS, AGAINST_SCOPE, COMMAND, FILE_DIFF, HISTORY, INCIDENTS, Kind, LOOKUP, PREFIX,
    SHOW,
};
use super::{Param, Params};

/// Which parameters a command takes as flags.
pub trait Taken {
    const ALL: &[&[Param]];
    /// One of them that is a word of the command line instead.
    const WORD: Option<Param> = None;

    fn params() -> impl Iterator<Item = &'static Param> {
        Self::ALL
            .iter()
            .copied()
            .flatten()
            .filter(|param| Self::WORD.is_none_or(|word| word.name != param.name))
    }
}

pub struct OfList;
pub struct OfHistory;
pub struct OfIncidents;
pub struct OfDiff;
pub struct OfLookup;

impl Taken for OfList {
    const ALL: &[&[Param]] = SHOW;
    const WORD: Option<Param> = Some(COMMAND);
}

impl Taken for OfHistory {
    const ALL: &[&[Param]] = HISTORY;
    const WORD: Option<Param> = Some(PREFIX);
}

impl Taken for OfIncidents {
    const ALL: &[&[Param]] = INCIDENTS;
}

impl Taken for OfDiff {
    const ALL: &[&[Param]] = FILE_DIFF;
}

impl Taken for OfLookup {
    const ALL: &[&[Param]] = LOOKUP;
}

pub struct Flags<T>(pub Params<'static>, PhantomData<T>);

pub type ListFlags = Flags<OfList>;
pub type HistoryFlags = Flags<OfHistory>;
pub type IncidentFlags = Flags<OfIncidents>;
pub type DiffFlags = Flags<OfDiff>;
pub type LookupFlags = Flags<OfLookup>;

fn flag(param: &Param) -> Arg {
    let flag = Arg::new(param.name)
        .long(param.name)
        .help_heading("Filters and formats");
    // There is one for each filter, and the long help has room for them.
    let flag = flag.hide_short_help(
        AGAINST_SCOPE
            .iter()
            .chain(AGAINST_FILTERS)
            .any(|twin| twin.name == param.name),
    );
    let help = match param.kind {
        Kind::Switch => return flag.help(param.about).action(ArgAction::SetTrue),
        // A bare flag must not take the next word of the command for its value.
        Kind::Truth => {
            let flag = flag
                .num_args(0..=1)
                .require_equals(true)
                .default_missing_value("true");
            return flag
                .help(param.about)
                .value_name("VALUE")
                .action(ArgAction::Append);
        }
        Kind::Choice(choices) | Kind::Choices(choices) => {
            format!("{}: {}", param.about, choices.join(", "))
        }
        Kind::Time => {
            return flag
                .help(param.about)
                .value_name("TIME")
                .allow_hyphen_values(true)
                .action(ArgAction::Append);
        }
        _ => param.about.into(),
    };
    flag.help(help)
        .value_name("VALUE")
        .action(ArgAction::Append)
}

impl<T: Taken> clap::Args for Flags<T> {
    fn augment_args(command: Command) -> Command {
        command.args(T::params().map(flag))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<T: Taken> clap::FromArgMatches for Flags<T> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let values = |param: &Param| match param.kind {
            Kind::Switch => Vec::from_iter(matches.get_flag(param.name).then(|| "true".to_owned())),
            _ => matches
                .get_many::<String>(param.name)
                .into_iter()
                .flatten()
                .cloned()
                .collect(),
        };
        let pairs = T::params().flat_map(|param| {
            values(param)
                .into_iter()
                .map(|value| (param.name.into(), value.into()))
        });
        Ok(Flags(Params(pairs.collect()), PhantomData))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}
