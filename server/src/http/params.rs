//! Query strings.

use std::borrow::Cow;

use render::Views;

use super::error::ApiError;

/// The parameters of a request, all of which the route knows.
pub struct Params<'a>(Vec<(Cow<'a, str>, Cow<'a, str>)>);

impl<'a> Params<'a> {
    /// Refuses a name that is not `known`, since a mistyped filter must not return the whole table.
    pub fn parse(query: Option<&'a str>, known: &[&str]) -> Result<Params<'a>, ApiError> {
        let pairs: Vec<_> = form_urlencoded::parse(query.unwrap_or_default().as_bytes()).collect();
        match pairs.iter().find(|(name, _)| !known.contains(&name.as_ref())) {
            Some((name, _)) if known.is_empty() => {
                Err(ApiError::bad_request(format!("unknown parameter {name:?}; this route takes none")))
            }
            Some((name, _)) => {
                Err(ApiError::bad_request(format!("unknown parameter {name:?}; this route takes {}", known.join(", "))))
            }
            None => Ok(Params(pairs)),
        }
    }

    /// The value of a parameter that may be given once, without spaces around it.
    pub fn one(&self, name: &str) -> Result<Option<&str>, ApiError> {
        let mut values = self.0.iter().filter(|(other, _)| other == name).map(|(_, value)| value.trim());
        match (values.next(), values.next()) {
            (_, Some(_)) => Err(ApiError::bad_request(format!("{name}: it can be given only once"))),
            (value, None) => Ok(value),
        }
    }

    pub fn views(&self) -> Result<Views, ApiError> {
        Ok(self.one("view")?.map_or(Views::Default, |name| Views::Named(name.into())))
    }
}
