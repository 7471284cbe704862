//! The spellings of a list of differences.

use std::marker::PhantomData;

use query::cells::{Field, Kind, Line, Syntax};
use query::text::{push_address, push_prefix};
use rib::Status;

use super::compare::Difference;
use crate::json::Json;
use crate::kernel::{spelling, text};
use crate::sinks::Ndjson;

const OPS: [&str; 3] = ["only-bgp", "only-kernel", "different"];

/// How many differences there are of each kind.
pub(super) type Totals = [u64; OPS.len()];

/// One way to spell them.
pub(super) trait Output: Send + 'static {
    fn begin(&self, _out: &mut Vec<u8>) {}
    /// `before` has those that came earlier.
    fn add(&self, _out: &mut Vec<u8>, _difference: &Difference<'_>, _before: Totals) {}
    fn end(&self, _out: &mut Vec<u8>, _totals: Totals) {}
}

pub(super) fn fields() -> Vec<Field> {
    let mut fields =
        Vec::from(["op", "prefix", "bgpNextHop"].map(|name| Field::new(name, Kind::Text)));
    fields.push(Field::new("kernelNextHops", Kind::Texts));
    fields.extend(["protocol", "type"].map(|name| Field::new(name, Kind::Text)));
    fields
}

fn flat_line<S: Syntax>(
    out: &mut Vec<u8>,
    Difference {
        op,
        prefix,
        best,
        route,
    }: &Difference<'_>,
) {
    let mut line = Line::<S>::begin(out);
    line.word(key!("op"), Some(OPS[*op as usize]));
    line.text(key!("prefix"), Some(*prefix), push_prefix);
    line.text(
        key!("bgpNextHop"),
        best.and_then(|best| best.next_hops.into_iter().flatten().next()),
        push_address,
    );
    let gateways = route
        .iter()
        .flat_map(|(_, _, hops)| *hops)
        .filter_map(|hop| hop.gateway);
    line.list(key!("kernelNextHops"), gateways, push_address);
    line.word(
        key!("protocol"),
        route.map(|(route, ..)| spelling::protocol(route.protocol)),
    );
    line.word(key!("type"), route.map(|(_, kind, _)| spelling::kind(kind)));
    line.end();
}

fn text_line(
    out: &mut Vec<u8>,
    Difference {
        op,
        prefix,
        best,
        route,
    }: &Difference<'_>,
) {
    let in_bgp = best.and_then(|best| best.next_hops.into_iter().flatten().next());
    let in_kernel = route.map(|(route, kind, hops)| {
        let gateways: Vec<String> = hops
            .iter()
            .filter_map(|hop| Some(hop.gateway?.to_string()))
            .collect();
        let place = match (kind.has_hops(), gateways.is_empty()) {
            (false, _) => spelling::kind(kind).into(),
            (true, true) => "no gateway".into(),
            (true, false) => gateways.join(" "),
        };
        format!("{place} ({})", spelling::protocol(route.protocol))
    });
    let in_bgp = in_bgp.map_or("-".into(), |hop| hop.to_string());
    let in_kernel = in_kernel.unwrap_or("-".into());
    line!(
        out,
        "{:12} {:20} {in_bgp:16} {in_kernel}",
        OPS[*op as usize],
        prefix.to_string()
    );
}

fn end_object(json: &mut Json<'_>, [only_bgp, only_kernel, different]: Totals, status: &Status) {
    fields!(json, "onlyBgp": only_bgp, "onlyKernel": only_kernel, "different": different);
    json.status(status);
    json.end_object().newline();
}

pub(super) struct Flat<S>(pub PhantomData<S>);

impl<S: Syntax> Output for Flat<S> {
    fn add(&self, out: &mut Vec<u8>, difference: &Difference<'_>, _: Totals) {
        flat_line::<S>(out, difference);
    }
}

pub(super) struct Counted(pub Status);

impl Output for Counted {
    fn end(&self, out: &mut Vec<u8>, totals: Totals) {
        end_object(Json::new(out).begin_object(), totals, &self.0);
    }
}

pub(super) struct InJson(pub Status);

impl Output for InJson {
    fn begin(&self, out: &mut Vec<u8>) {
        Json::new(out)
            .begin_object()
            .key(key!("differences"))
            .begin_array();
    }

    fn add(&self, out: &mut Vec<u8>, difference: &Difference<'_>, before: Totals) {
        out.extend((before != Totals::default()).then_some(b','));
        flat_line::<Ndjson>(out, difference);
    }

    fn end(&self, out: &mut Vec<u8>, totals: Totals) {
        end_object(Json::new(out).end_array(), totals, &self.0);
    }
}

pub(super) struct InText(pub Status);

impl Output for InText {
    fn begin(&self, out: &mut Vec<u8>) {
        text::status(out, &self.0);
        line!(
            out,
            "{:12} {:20} {:16} Kernel",
            "Difference",
            "Prefix",
            "BGP"
        );
    }

    fn add(&self, out: &mut Vec<u8>, difference: &Difference<'_>, _: Totals) {
        text_line(out, difference);
    }

    fn end(&self, out: &mut Vec<u8>, [only_bgp, only_kernel, different]: Totals) {
        line!(
            out,
            "\n{only_bgp} only in BGP, {only_kernel} only in the kernel, {different} different"
        );
    }
}
