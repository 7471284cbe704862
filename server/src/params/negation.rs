//! The `!` that turns a value of a filter around.

use rib::Clause;

use super::{BadParam, Kind, Param, Params};

/// The values of a filter. A path has one that is wanted, if any are, and none that is excluded.
pub struct Signed<T> {
    pub wanted: Vec<T>,
    pub excluded: Vec<T>,
}

/// A value without its `!`, and whether it had one.
pub fn unsigned(text: &str) -> (&str, bool) {
    text.strip_prefix('!')
        .map_or((text, false), |rest| (rest.trim_start(), true))
}

impl<T> Signed<T> {
    /// A clause for each of the two lists that has values.
    pub fn clauses<C>(self, condition: impl Fn(Vec<T>) -> C) -> impl Iterator<Item = Clause<C>> {
        let lists = [(self.wanted, false), (self.excluded, true)]
            .into_iter()
            .filter(|(list, _)| !list.is_empty());
        lists.map(move |(list, is_negated)| Clause {
            condition: condition(list),
            is_negated,
        })
    }
}

/// Whoever types `!1,2` most likely means neither, and would get only 2.
pub fn check_signs(list: &str) -> Result<(), String> {
    if !list.trim_start().starts_with('!') {
        return Ok(());
    }
    match list
        .split(',')
        .map(str::trim)
        .find(|value| !value.is_empty() && !value.starts_with('!'))
    {
        Some(plain) => Err(format!(
            "a ! is about one value; write !{plain} to leave that out too, or put it first to keep it"
        )),
        None => Ok(()),
    }
}

impl Params<'_> {
    /// All that the values of a filter stand for. `read` gives nothing for one that is not accepted.
    pub(super) fn signed<I: IntoIterator>(
        &self,
        param: Param,
        read: impl Fn(&str) -> I,
    ) -> Result<Signed<I::Item>, BadParam> {
        let mut lists = self
            .pairs()
            .filter(|&(name, _)| name == param.name && matches!(param.kind, Kind::List(_)));
        lists
            .try_for_each(|(_, list)| check_signs(list))
            .map_err(|cause| param.refuse(cause))?;
        let mut signed = Signed {
            wanted: Vec::new(),
            excluded: Vec::new(),
        };
        for value in self.values(param) {
            let (text, is_negated) = unsigned(value);
            let list = if is_negated {
                &mut signed.excluded
            } else {
                &mut signed.wanted
            };
            let known = list.len();
            list.extend(read(text));
            if list.len() == known {
                return Err(param.not_accepted(value));
            }
        }
        Ok(signed)
    }

    /// The value of a filter that may be given once, and whether it is negated.
    pub(super) fn signed_one<T>(
        &self,
        param: Param,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<(T, bool)>, BadParam> {
        self.parsed(param, |value| {
            let (text, is_negated) = unsigned(value);
            Some((parse(text)?, is_negated))
        })
    }
}
