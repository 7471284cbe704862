//! The parameters of a list of routes, as flags.

use clap::{Arg, ArgAction, ArgMatches, Command};

use super::declared::{COMMAND, Kind, SHOW};
use super::{Param, Params};

pub struct ListFlags(pub Params<'static>);

fn params() -> impl Iterator<Item = &'static Param> {
    SHOW.iter().copied().flatten().filter(|param| param.name != COMMAND.name)
}

fn flag(param: &Param) -> Arg {
    let flag = Arg::new(param.name).long(param.name).help_heading("Filters and formats");
    let help = match param.kind {
        Kind::Switch => return flag.help(param.about).action(ArgAction::SetTrue),
        Kind::Choice(choices) | Kind::Choices(choices) => format!("{}: {}", param.about, choices.join(", ")),
        _ => param.about.into(),
    };
    flag.help(help).value_name("VALUE").action(ArgAction::Append)
}

impl clap::Args for ListFlags {
    fn augment_args(command: Command) -> Command {
        command.args(params().map(flag))
    }

    fn augment_args_for_update(command: Command) -> Command {
        ListFlags::augment_args(command)
    }
}

impl clap::FromArgMatches for ListFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<ListFlags, clap::Error> {
        let values = |param: &Param| match param.kind {
            Kind::Switch => Vec::from_iter(matches.get_flag(param.name).then(|| "true".to_owned())),
            _ => matches.get_many::<String>(param.name).into_iter().flatten().cloned().collect(),
        };
        let pairs = params().flat_map(|param| values(param).into_iter().map(|value| (param.name.into(), value.into())));
        Ok(ListFlags(Params(pairs.collect())))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        ListFlags::from_arg_matches(matches).map(|flags| *self = flags)
    }
}
