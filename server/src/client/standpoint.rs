//! What the shell remembers between commands. These are no commands of the grammar, since the vty socket could not honour them.

use query::Views;
use rib::{DEFAULT_VIEW, Time};

use crate::clock::exactly_now;
use crate::command::Command;
use crate::params::{A_TIME, AT, Params, UNTIL, VIEW, parse_time};

/// The views and the time that commands are about.
#[derive(Default)]
pub struct Standpoint {
    /// `None` is the default one.
    view: Option<String>,
    /// `None` is the present.
    time: Option<Time>,
}

impl Standpoint {
    /// A distance is from when it is typed.
    pub fn set_time(&mut self, text: &str) -> Result<(), String> {
        self.time = match text.trim() {
            "now" => None,
            text => Some(
                parse_time(text, exactly_now()).ok_or_else(|| format!("% at takes {A_TIME}"))?,
            ),
        };
        Ok(())
    }

    pub fn set_view(&mut self, text: &str) -> Result<(), String> {
        self.view = match text.trim() {
            "" => {
                return Err(
                    "% view takes a name, a list, a pattern, routers, all or default".into(),
                );
            }
            DEFAULT_VIEW => None,
            name => Some(name.into()),
        };
        Ok(())
    }

    pub fn prompt(&self) -> String {
        let view = self
            .view
            .as_ref()
            .map_or(String::new(), |view| format!(" view {view}"));
        let time = self
            .time
            .map_or(String::new(), |time| format!(" at {time}"));
        format!("ribstream{view}{time}# ")
    }

    /// Those of a command. One that names a view keeps that.
    pub fn of_command(&self, command: Option<&Command>) -> Params<'static> {
        let mut params = Params::default();
        let is_timeless = matches!(
            command,
            Some(Command::Version | Command::Memory(_) | Command::Print(_))
        );
        if let Some(time) = self.time.filter(|_| !is_timeless) {
            params = params.with(AT, time);
        }
        let takes_view = matches!(command, Some(Command::Ask(request)) if request.selection.views == Views::Default);
        if let Some(view) = self.view.as_ref().filter(|_| takes_view) {
            params = params.with(VIEW, view);
        }
        params
    }

    /// Those of a history, which ends at its time.
    pub fn of_history(&self) -> Params<'static> {
        let params = self
            .time
            .iter()
            .fold(Params::default(), |params, time| params.with(UNTIL, time));
        self.view
            .iter()
            .fold(params, |params, view| params.with(VIEW, view))
    }
}
