//! Lists that are too long for a URL: `@FILE` on a command line or in a watch, and the body of a POST.

use std::path::Path;

use super::declared::{
    AGAINST_AT, AGAINST_FILTERS, AGAINST_SCOPE, AT, FILTERS, ORIGIN_AS, PEER_AS, PREFIX, SCOPE,
};
use super::negation::{check_signs, unsigned};
use super::{BadParam, Kind, Param, Params};

/// The value that stands for the body, or for standard input.
const IN_BODY: &str = "@-";
/// Those that are sorted may have so many values. They are read in one piece, which must be short.
const MOST_SORTED: usize = 250_000;
/// The others are held against each path one by one.
const MOST_SEARCHED: usize = 4096;

fn lists() -> impl Iterator<Item = Param> {
    let filters = [SCOPE, FILTERS, AGAINST_SCOPE, AGAINST_FILTERS]
        .into_iter()
        .flatten()
        .copied();
    filters.filter(|param| matches!(param.kind, Kind::List(_)))
}

fn list_named(name: &str) -> Option<Param> {
    lists().find(|param| param.name == name)
}

fn most_values(param: Param) -> usize {
    if [PREFIX.name, ORIGIN_AS.name, PEER_AS.name]
        .contains(&param.name.trim_start_matches(super::diff::TWIN))
    {
        MOST_SORTED
    } else {
        MOST_SEARCHED
    }
}

/// The values of a text that has them on lines or between commas, as one list. With `is_negated`, each gets a `!`.
fn joined(param: Param, bytes: &[u8], is_negated: bool) -> Result<String, String> {
    if matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
        return Err("it is UTF-16; save it as UTF-8".into());
    }
    let (text, most) = (String::from_utf8_lossy(bytes), most_values(param));
    let lines = text
        .split(['\n', '\r'])
        .map(|line| line.split('#').next().unwrap_or_default());
    let lines = lines.map(|line| line.trim_start_matches('\u{feff}'));
    lines.clone().try_for_each(check_signs)?;
    let values = lines.flat_map(|line| line.split(',')).map(str::trim);
    let mut values: Vec<&str> = values
        .filter(|value| !value.is_empty())
        .take(most + 1)
        .collect();
    // A list that begins with a negated value must have no other.
    values.sort_by_key(|value| value.starts_with('!'));
    match values.len() {
        // It must not pass for no filter.
        0 => Err("it lists nothing".into()),
        count if count > most => Err(format!("it lists more than {most} values")),
        _ if is_negated => Ok(format!("!{}", values.join(",!"))),
        _ => Ok(values.join(",")),
    }
}

/// The prefixes of a file, with commas between.
pub fn prefix_list(bytes: &[u8]) -> Result<String, String> {
    joined(PREFIX, bytes, false)
}

impl<'a> Params<'a> {
    /// The same, with what `read` gives for the name after each `@`.
    fn with_lists(
        &self,
        mut read: impl FnMut(&str) -> Result<Vec<u8>, String>,
    ) -> Result<Params<'a>, BadParam> {
        let mut pairs = self.0.clone();
        for (name, value) in &mut pairs {
            let (text, is_negated) = unsigned(value.trim());
            let Some((param, source)) = list_named(name).zip(text.strip_prefix('@')) else {
                continue;
            };
            let list = read(source).and_then(|bytes| joined(param, &bytes, is_negated));
            *value = list
                .map_err(|cause| param.refuse(format_args!("{text}: {cause}")))?
                .into();
        }
        Ok(Params(pairs))
    }

    /// The same, with the list in each file that they name. It is never done for a client of the daemon.
    pub fn with_files(&self, folder: &Path) -> Result<Params<'a>, BadParam> {
        self.with_lists(|name| std::fs::read(folder.join(name)).map_err(|error| error.to_string()))
    }

    /// The same for a command line, where `@-` is standard input.
    pub fn with_files_or_input(&self) -> Result<Params<'a>, BadParam> {
        let path = |name: &str| {
            if name == "-" {
                "/dev/stdin".to_owned()
            } else {
                name.to_owned()
            }
        };
        self.with_lists(|name| std::fs::read(path(name)).map_err(|error| error.to_string()))
    }

    fn in_body(&self) -> impl Iterator<Item = &str> {
        self.pairs()
            .filter(|(_, value)| unsigned(value.trim()).0 == IN_BODY)
            .map(|(name, _)| name)
    }

    /// Refuses what a GET cannot have.
    pub fn check_without_body(&self) -> Result<(), BadParam> {
        let refusal = |name| {
            BadParam(format!(
                "{name}: {IN_BODY} stands for the body of a POST, and there is none"
            ))
        };
        self.in_body()
            .find(|name| list_named(name).is_some())
            .map_or(Ok(()), |name| Err(refusal(name)))
    }

    /// Adds the body of a POST: a form with more parameters, or the one list that `@-` stands for.
    pub fn with_body(&self, body: &[u8], known: &[&[Param]]) -> Result<Posted<'a>, BadParam> {
        let name = body
            .split(|&byte| byte == b'=')
            .next()
            .filter(|name| name.len() < body.len());
        if known
            .iter()
            .copied()
            .flatten()
            .any(|param| Some(param.name.as_bytes()) == name)
        {
            if memchr::memchr_iter(b'&', body).nth(MOST_SORTED).is_some() {
                return Err(BadParam(format!(
                    "the form has more than {MOST_SORTED} parameters"
                )));
            }
            return self.with_form(&Params::parse(String::from_utf8_lossy(body).trim(), known)?);
        }
        if self.in_body().count() != 1 {
            return Err(BadParam(format!(
                "the body is a form, as in prefix=A,B&match=longer, or the list of the one filter whose value is {IN_BODY}"
            )));
        }
        let only_body = |name: &str| {
            if name == "-" {
                Ok(body.to_vec())
            } else {
                Err("the daemon reads no file".into())
            }
        };
        Ok(Posted {
            all: self.with_lists(only_body)?,
            linked: self.clone(),
        })
    }

    /// A link has `@-` for each list of the form, and all its other parameters. So the same form can be sent to it.
    fn with_form(&self, form: &Params<'_>) -> Result<Posted<'a>, BadParam> {
        let is_linked = self.in_body().next().is_some();
        let (mut all, mut linked, mut named) = (self.clone(), self.clone(), Vec::new());
        all.0
            .retain(|(name, value)| value != IN_BODY || form.pairs().all(|(sent, _)| sent != name));
        all.check_without_body()?;
        let own = |text: &str| std::borrow::Cow::from(text.to_owned());
        for (name, value) in form.pairs() {
            match list_named(name) {
                Some(param) => {
                    let list = joined(param, value.as_bytes(), false)
                        .map_err(|cause| param.refuse(cause))?;
                    all.0.push((own(name), list.into()));
                    if !named.contains(&param.name) {
                        named.push(param.name);
                    }
                }
                // They choose the threads that answer, before the body is read.
                None if [AT.name, AGAINST_AT.name].contains(&name) => {
                    return Err(BadParam(format!(
                        "{name}: it goes in the URL, not in the body"
                    )));
                }
                None if is_linked && self.pairs().any(|(given, _)| given == name) => {}
                None => [&mut all, &mut linked]
                    .into_iter()
                    .for_each(|params| params.0.push((own(name), own(value)))),
            }
        }
        all.check_lengths()?;
        linked.0.retain(|(_, value)| value != IN_BODY);
        linked
            .0
            .extend(named.into_iter().map(|name| (name.into(), IN_BODY.into())));
        Ok(Posted { all, linked })
    }

    /// A list that is repeated is no less long.
    fn check_lengths(&self) -> Result<(), BadParam> {
        lists()
            .find(|&param| self.values(param).nth(most_values(param)).is_some())
            .map_or(Ok(()), |param| {
                Err(param.refuse(format_args!(
                    "it lists more than {} values",
                    most_values(param)
                )))
            })
    }

    /// Those for the URL and those for a form, which are none unless they are long.
    pub fn divide(&self) -> (Params<'a>, Params<'a>) {
        const MOST_IN_URL: usize = 2048;
        let is_long = self.size() > MOST_IN_URL;
        let (form, url) = self
            .0
            .iter()
            .cloned()
            .partition(|(name, _)| is_long && list_named(name).is_some());
        (Params(url), Params(form))
    }
}

/// The parameters of a POST.
pub struct Posted<'a> {
    pub all: Params<'a>,
    /// Those that a link to its next page has. It fails unless it gets the body too.
    pub linked: Params<'a>,
}
