//! The parameters of a request, whether they come in a query string or as flags of `ribstream show`.

mod apply;
mod declared;
mod diff;
mod families;
mod filters;
mod flags;
mod grouping;
mod history;
mod incidents;
mod kernel;
mod lists;
mod lookup;
mod negation;
mod scope;
mod time;
mod watch;

use std::borrow::Cow;

pub use declared::*;
pub use flags::{DiffFlags, HistoryFlags, IncidentFlags, ListFlags, LookupFlags};
pub use history::HistoryRequest;
pub use lists::{Posted, prefix_list};
pub use time::parse_time;

/// What is wrong with a parameter. It names the parameter and what that accepts.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadParam(pub String);

impl Param {
    pub fn refuse(&self, cause: impl std::fmt::Display) -> BadParam {
        BadParam(format!("{}: {cause}", self.name))
    }

    fn not_accepted(&self, value: &str) -> BadParam {
        let expected = match self.kind {
            Kind::Choice(choices) | Kind::Choices(choices) => {
                format!("one of {}", choices.join(", "))
            }
            Kind::Switch | Kind::Truth => "true or false".into(),
            Kind::Time => A_TIME.into(),
            Kind::Count => "a whole number from 1".into(),
            Kind::Text(expected) | Kind::List(expected) | Kind::Patterns(expected) => {
                expected.into()
            }
        };
        // One from a body may be very long.
        let value = &value[..value.floor_char_boundary(200)];
        self.refuse(format_args!(
            "{value:?} is not accepted; expected {expected}"
        ))
    }
}

/// Names and values, all of which the route knows.
#[derive(Clone, Default)]
pub struct Params<'a>(Vec<(Cow<'a, str>, Cow<'a, str>)>);

impl<'a> Params<'a> {
    /// Refuses a name that is not `known`, since a mistyped filter must not return the whole table.
    pub fn parse(query: &'a str, known: &[&[Param]]) -> Result<Params<'a>, BadParam> {
        let pairs: Vec<_> = form_urlencoded::parse(query.as_bytes()).collect();
        let names = || known.iter().copied().flatten().map(|param| param.name);
        let Some((unknown, _)) = pairs
            .iter()
            .find(|(name, _)| names().all(|known| known != name))
        else {
            return Ok(Params(pairs));
        };
        let taken = if known.is_empty() {
            "none".into()
        } else {
            names().collect::<Vec<_>>().join(", ")
        };
        Err(BadParam(format!(
            "unknown parameter {unknown:?}; this route takes {taken}"
        )))
    }

    /// Refuses what some command takes, and this one does not.
    fn check_only(&self, taken: &[&[Param]]) -> Result<(), BadParam> {
        let is_taken = |name: &str| {
            name == COMMAND.name
                || taken
                    .iter()
                    .copied()
                    .flatten()
                    .any(|param| param.name == name)
        };
        match self.pairs().find(|(name, _)| !is_taken(name)) {
            Some((name, _)) => Err(BadParam(format!(
                "{name}: it does not apply to this command"
            ))),
            None => Ok(()),
        }
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0
            .iter()
            .map(|(name, value)| (name.as_ref(), value.as_ref()))
    }

    /// The same, with this value of a parameter in place of any.
    pub fn with(&self, param: Param, value: impl ToString) -> Params<'a> {
        let mut params = self.without(param);
        params.0.push((param.name.into(), value.to_string().into()));
        params
    }

    /// The same, with no value of a parameter.
    pub fn without(&self, param: Param) -> Params<'a> {
        Params(
            self.0
                .iter()
                .filter(|(name, _)| name != param.name)
                .cloned()
                .collect(),
        )
    }

    /// As a query string.
    pub fn query(&self) -> String {
        form_urlencoded::Serializer::new(String::new())
            .extend_pairs(self.pairs())
            .finish()
    }

    /// The bytes of all names and values.
    pub fn size(&self) -> usize {
        self.pairs()
            .map(|(name, value)| name.len() + value.len())
            .sum()
    }

    /// Each value of a parameter, without spaces around it.
    fn values(&self, param: Param) -> impl Iterator<Item = &str> {
        let is_split = matches!(param.kind, Kind::List(_) | Kind::Choices(_));
        let given = self.pairs().filter(move |(name, _)| *name == param.name);
        given
            .flat_map(move |(_, value)| value.split(move |letter| letter == ',' && is_split))
            .map(str::trim)
    }

    pub fn has(&self, param: Param) -> bool {
        self.values(param).next().is_some()
    }

    /// The value of a parameter that may be given once.
    pub fn one(&self, param: Param) -> Result<Option<&str>, BadParam> {
        let mut values = self.values(param);
        match (values.next(), values.next()) {
            (_, Some(_)) => Err(param.refuse("it can be given only once")),
            (value, None) => Ok(value),
        }
    }

    /// The same, read by `parse`.
    pub fn parsed<T>(
        &self,
        param: Param,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>, BadParam> {
        self.one(param)?
            .map(|value| parse(value).ok_or_else(|| param.not_accepted(value)))
            .transpose()
    }

    /// All its values, read by `parse`.
    fn list<T>(&self, param: Param, parse: impl Fn(&str) -> Option<T>) -> Result<Vec<T>, BadParam> {
        self.values(param)
            .map(|value| parse(value).ok_or_else(|| param.not_accepted(value)))
            .collect()
    }

    pub fn switch(&self, param: Param) -> Result<bool, BadParam> {
        Ok(self.parsed(param, truth)?.unwrap_or(false))
    }
}

fn truth(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "1" | "" => Some(true),
        "false" | "0" => Some(false),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_query_causes_a_panic() {
        let mut rng = fastrand::Rng::with_seed(5);
        let names: Vec<&str> = super::TABLE
            .iter()
            .copied()
            .flatten()
            .map(|param| param.name)
            .chain(["", "é"])
            .collect();
        let values = [
            "",
            "1",
            "true",
            "AS1.2",
            "10.0.0.1/8",
            "::/0",
            "1:*",
            "1:2:3",
            "(",
            "%ff",
            "é",
            ",",
            "longer",
            "csv",
            "valid",
            "prefix",
            "\\1",
            "-1",
            "!",
            "RT:",
        ];
        let mut accepted = 0;
        for _ in 0..20_000 {
            let mut query = String::new();
            for _ in 0..rng.usize(1..4) {
                query += &format!("{}=", names[rng.usize(..names.len())]);
                (0..rng.usize(1..3)).for_each(|_| query += values[rng.usize(..values.len())]);
                query += "&";
            }
            accepted += usize::from(crate::is_query(&query));
        }
        assert!((500..10_000).contains(&accepted), "{accepted}");
    }
}
