//! The spellings of a list of differences.

use query::Format;
use query::cells::{Line, Syntax};
use query::text::{push_address, push_prefix};
use rib::Status;

use super::compare::Difference;
use crate::json::Json;
use crate::kernel::{spelling, text};
use crate::sinks::{Csv, Ndjson};

const OPS: [&str; 3] = ["only-bgp", "only-kernel", "different"];

pub(super) struct Output {
    /// `None` gives only the totals.
    format: Option<Format>,
    status: Status,
    totals: [u64; 3],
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
    let (in_bgp, in_kernel) = (
        in_bgp.map_or("-".into(), |hop| hop.to_string()),
        in_kernel.unwrap_or("-".into()),
    );
    line!(
        out,
        "{:12} {:20} {in_bgp:16} {in_kernel}",
        OPS[*op as usize],
        prefix.to_string()
    );
}

impl Output {
    pub fn new(format: Option<Format>, status: Status) -> Output {
        Output {
            format,
            status,
            totals: [0; 3],
        }
    }

    pub fn begin(&self, out: &mut Vec<u8>) {
        match self.format {
            Some(Format::Json) => {
                _ = Json::new(out)
                    .begin_object()
                    .key(key!("differences"))
                    .begin_array()
            }
            Some(Format::Csv) => {
                out.extend_from_slice(b"op,prefix,bgpNextHop,kernelNextHops,protocol,type\r\n")
            }
            Some(Format::Text) => {
                text::status(out, &self.status);
                line!(
                    out,
                    "{:12} {:20} {:16} Kernel",
                    "Difference",
                    "Prefix",
                    "BGP"
                );
            }
            _ => {}
        }
    }

    pub fn add(&mut self, out: &mut Vec<u8>, difference: &Difference<'_>) {
        match self.format {
            Some(Format::Json) => {
                out.extend((self.totals != [0; 3]).then_some(b','));
                flat_line::<Ndjson>(out, difference);
            }
            Some(Format::Csv) => flat_line::<Csv>(out, difference),
            Some(Format::Text) => text_line(out, difference),
            Some(_) => flat_line::<Ndjson>(out, difference),
            None => {}
        }
        self.totals[difference.op as usize] += 1;
    }

    pub fn end(&self, out: &mut Vec<u8>) {
        let [only_bgp, only_kernel, different] = self.totals;
        let json = &mut Json::new(out);
        match self.format {
            Some(Format::Json) => json.end_array(),
            None => json.begin_object(),
            Some(Format::Text) => {
                return line!(
                    out,
                    "\n{only_bgp} only in BGP, {only_kernel} only in the kernel, {different} different"
                );
            }
            Some(_) => return,
        };
        fields!(json, "onlyBgp": only_bgp, "onlyKernel": only_kernel, "different": different);
        json.status(&self.status);
        json.end_object().newline();
    }
}
