//! Changes for people: a heading for each prefix, and a line for each change that says what is new.

use query::Selection;
use query::history::{Frame, Layout, Order, spell_place};
use query::paths::Context;
use query::reply::ReplyError;
use query::reply::written;
use query::spelling::{
    labels, origin_name, push_address, push_any_extended, push_community, push_large,
};
use query::text::push_decimal;
use query::text::push_joined;
use rib::{Attrs, Destination, Family, PastChange, Place, Row};

pub(super) struct Text {
    frame: Frame,
    names_views: bool,
    /// The prefix of the last change, and the name of its view.
    last: Option<(Destination, String)>,
    order: Order,
}

/// What can differ between two paths besides their AS paths, each with its name. What a path lacks is empty.
fn traits(attrs: Attrs<'_>, row: &Row, family: Family) -> [(&'static str, Vec<u8>); 8] {
    let number = |number: Option<u32>| {
        written(|out| {
            number
                .into_iter()
                .for_each(|number| push_decimal(out, number))
        })
    };
    [
        (
            "next hop",
            written(|out| push_address(out, attrs.next_hop(family).address)),
        ),
        ("origin", origin_name(attrs.origin()).into()),
        ("MED", number(attrs.med())),
        ("local pref", number(attrs.local_pref(true))),
        (
            "labels",
            written(|out| {
                push_joined(
                    out,
                    labels(attrs, family, row.path.label),
                    b' ',
                    push_decimal,
                )
            }),
        ),
        (
            "communities",
            written(|out| push_joined(out, attrs.communities(), b' ', push_community)),
        ),
        (
            "large communities",
            written(|out| push_joined(out, attrs.large_communities(), b' ', push_large)),
        ),
        (
            "extended communities",
            written(|out| {
                push_joined(
                    out,
                    attrs.extended_communities().iter(),
                    b' ',
                    push_any_extended,
                )
            }),
        ),
    ]
}

fn as_path(attrs: Attrs<'_>) -> String {
    let text = written(|out| attrs.as_path().push_text(out));
    if text.is_empty() {
        "(local)".into()
    } else {
        String::from_utf8_lossy(&text).into()
    }
}

/// What an announcement has changed, apart from the AS path.
fn differences(context: &Context, [old, new]: [&Row; 2]) -> Vec<String> {
    let [old, new] =
        [old, new].map(|row| traits(context.snapshot.attrs(row.path.attrs), row, context.family));
    let shown = |value: &[u8]| {
        if value.is_empty() {
            "none".into()
        } else {
            String::from_utf8_lossy(value).into_owned()
        }
    };
    let differing = old.iter().zip(&new).filter(|(old, new)| old != new);
    differing
        .map(|((name, old), (_, new))| format!("{name} {}, was {}", shown(new), shown(old)))
        .collect()
}

/// A word for a change, and the rest of its line.
fn describe(context: &Context, change: &PastChange) -> (&'static str, String) {
    let attrs = context.snapshot.attrs(change.row.path.attrs);
    let old = match &change.replaced {
        _ if !change.is_known => {
            return ("withdrawn", "a path that the archive does not have".into());
        }
        _ if change.is_withdrawal => return ("withdrawn", format!("was {}", as_path(attrs))),
        None => return ("announced", as_path(attrs)),
        Some(old) => old,
    };
    let (old_attrs, mut parts) = (context.snapshot.attrs(old.path.attrs), vec![as_path(attrs)]);
    if old_attrs.as_path() != attrs.as_path() {
        parts[0] += &format!(", was {}", as_path(old_attrs));
    }
    let local_as = context.snapshot.info().local_as;
    if old_attrs.as_path().origin(local_as) != attrs.as_path().origin(local_as) {
        parts[0] += " (NEW ORIGIN)";
    }
    parts.extend(differences(context, [old, &change.row]));
    match &parts[..] {
        _ if old_attrs == attrs && old.path.label == change.row.path.label => {
            ("repeated", parts.join("; "))
        }
        [only] if old_attrs.as_path() == attrs.as_path() => {
            ("changed", format!("{only}; other attributes"))
        }
        _ => ("changed", parts.join("; ")),
    }
}

impl Text {
    pub fn new(selection: &Selection, order: Order, frame: Frame) -> Text {
        Text {
            frame,
            names_views: selection.views.are_several(),
            last: None,
            order,
        }
    }

    fn place(&self, context: &Context, prefix: Destination) -> String {
        if self.names_views {
            format!("{prefix} in {}", context.snapshot.label())
        } else {
            prefix.to_string()
        }
    }

    fn heading(&mut self, out: &mut Vec<u8>, context: &Context, prefix: Destination) {
        let view = &*context.snapshot.label();
        if self
            .last
            .as_ref()
            .is_none_or(|(last, name)| (*last, name.as_str()) != (prefix, view))
        {
            line!(out, "\n{}", self.place(context, prefix));
            self.last = Some((prefix, view.into()));
        }
    }
}

impl Layout for Text {
    fn begin(&mut self, out: &mut Vec<u8>) {
        line!(
            out,
            "Changes from {} to {}",
            self.frame.times[0],
            self.frame.times[1]
        );
        for gap in &self.frame.gaps {
            line!(out, "% Gap: {gap} [{}]", rib::Caveat::ArchiveGap.code());
        }
    }

    fn change(
        &mut self,
        out: &mut Vec<u8>,
        context: &Context,
        change: &PastChange,
    ) -> Result<(), ReplyError> {
        let (path, peer) = (
            &change.row.path,
            context.snapshot.peer(change.row.path.peer),
        );
        let path_id = if path.path_id == 0 {
            String::new()
        } else {
            format!(" id {}", path.path_id)
        };
        let (op, what) = describe(context, change);
        let who = format!("{} AS{}{path_id}", peer.name(), peer.asn());
        match self.order {
            Order::Prefix => {
                self.heading(out, context, path.prefix);
                line!(out, "  {:#}  {op:9}  {who:26}  {what}", change.time);
            }
            Order::Time => line!(
                out,
                "  {:#}  {op:9}  {}  {who:26}  {what}",
                change.time,
                self.place(context, path.prefix)
            ),
        }
        Ok(())
    }

    fn end(&mut self, out: &mut Vec<u8>, changes: u64, next_after: Option<Place>) {
        line!(
            out,
            "\n{} {}",
            changes,
            if changes == 1 { "change" } else { "changes" }
        );
        if let Some(place) = next_after {
            line!(out, "More follow after {}", spell_place(place));
        }
    }
}
