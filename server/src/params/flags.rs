//! The parameters of a list of routes or of changes, as flags.

use clap::{Arg, ArgAction, ArgMatches, Command};

use super::declared::{COMMAND, HISTORY, Kind, PREFIX, SHOW};
use super::{Param, Params};

pub struct Flags<const OF_HISTORY: bool>(pub Params<'static>);

pub type ListFlags = Flags<false>;
pub type HistoryFlags = Flags<true>;

/// A command and a prefix are words of the command line.
fn params(of_history: bool) -> impl Iterator<Item = &'static Param> {
    let (all, word) = if of_history { (HISTORY, PREFIX) } else { (SHOW, COMMAND) };
    all.iter().copied().flatten().filter(move |param| param.name != word.name)
}

fn flag(param: &Param) -> Arg {
    let flag = Arg::new(param.name).long(param.name).help_heading("Filters and formats");
    let help = match param.kind {
        Kind::Switch => return flag.help(param.about).action(ArgAction::SetTrue),
        // A bare flag must not take the next word of the command for its value.
        Kind::Truth => {
            let flag = flag.num_args(0..=1).require_equals(true).default_missing_value("true");
            return flag.help(param.about).value_name("VALUE").action(ArgAction::Append);
        }
        Kind::Choice(choices) | Kind::Choices(choices) => format!("{}: {}", param.about, choices.join(", ")),
        Kind::Time => {
            return flag.help(param.about).value_name("TIME").allow_hyphen_values(true).action(ArgAction::Append);
        }
        _ => param.about.into(),
    };
    flag.help(help).value_name("VALUE").action(ArgAction::Append)
}

impl<const OF_HISTORY: bool> clap::Args for Flags<OF_HISTORY> {
    fn augment_args(command: Command) -> Command {
        command.args(params(OF_HISTORY).map(flag))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<const OF_HISTORY: bool> clap::FromArgMatches for Flags<OF_HISTORY> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let values = |param: &Param| match param.kind {
            Kind::Switch => Vec::from_iter(matches.get_flag(param.name).then(|| "true".to_owned())),
            _ => matches.get_many::<String>(param.name).into_iter().flatten().cloned().collect(),
        };
        let pairs = params(OF_HISTORY)
            .flat_map(|param| values(param).into_iter().map(|value| (param.name.into(), value.into())));
        Ok(Flags(Params(pairs.collect())))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}
