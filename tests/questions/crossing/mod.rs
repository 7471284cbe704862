//! Every source, question, format and choice of views, against a naive scan of what the routers sent.
//!
//! Each reply is right, or is refused in words that the table in docs/networks.md has.

mod documents;
mod model;

use std::collections::BTreeSet;

use model::{FILTERS, Filter, Model, VIEWS};
use serde_json::Value;

use crate::support::daemon::{Daemon, agent, next_page};
use crate::support::tables::{READERS, Table, of_lines};
use crate::support::{assert_contains, repository};

const FORMATS: [&str; 7] = ["ndjson", "csv", "parquet", "arrow", "json", "text", "mrt"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Source {
    Present,
    Past,
    History,
    Feed,
    Kernel,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Question {
    List,
    Pages,
    Count,
    Groups,
    Diff,
    Lookup,
}

#[derive(Clone, Copy, Debug)]
struct Cell {
    source: Source,
    question: Question,
    format: &'static str,
    family: &'static str,
    views: &'static str,
    filter: Filter,
}

impl Cell {
    /// The columns that are compared.
    fn columns(self) -> &'static [&'static str] {
        match (self.question, self.source) {
            (Question::Groups, Source::History) => &["originAs", "changes", "withdrawals"],
            (Question::Groups, Source::Kernel) => &["nextHop", "prefixes"],
            (Question::Groups, _) => &["originAs", "prefixes", "paths"],
            (Question::Diff, _) => &["op", "prefix"],
            (Question::Lookup, _) => &["query", "view", "prefix", "peer"],
            (_, Source::Kernel) => &["prefix", "nextHop"],
            (_, Source::History) => &["op", "view", "prefix", "peer", "asPath"],

            _ => &["view", "router", "prefix", "peer", "asPath", "neighborAs"],
        }
    }

    fn has_cells(self) -> bool {
        FORMATS[..4].contains(&self.format)
    }

    fn target(self, model: &Model) -> String {
        let family = self.family;
        let route = match (self.source, self.question) {
            (Source::Kernel, Question::Diff) => format!("/kernel/{family}/diff"),
            (Source::Kernel, _) => format!("/kernel/{family}"),
            (Source::History, _) => format!("/bgp/{family}/history"),
            (Source::Feed, _) => format!("/bgp/{family}/changes"),
            (_, Question::Diff) => format!("/bgp/{family}/diff"),
            (_, Question::Lookup) => "/bgp/lookup".into(),
            _ => format!("/bgp/{family}"),
        };
        let fields = match self.source {
            _ if !self.has_cells() => "",
            Source::Kernel => "&fields=prefix,nextHop",
            _ => "&fields=view,router,prefix,peer,asPath,neighborAs",
        };
        let question = match (self.question, self.source) {
            (Question::List | Question::Lookup, _) => fields.into(),
            (Question::Pages, _) => format!("{fields}&limit=7"),
            (Question::Count, _) => "&count=true".into(),
            (Question::Groups, _) => format!("&group-by={}", self.columns()[0]),
            (Question::Diff, Source::Kernel) => String::new(),
            (Question::Diff, _) => "&against-as-path-length=0-2&fields=prefix".into(),
        };
        let selection = match self.source {
            Source::Kernel if self.question != Question::Diff => String::new(),
            Source::Kernel => format!("&view={}", self.views),
            _ => format!("&view={}{}", self.views, self.filter.query),
        };
        let time = match self.source {
            Source::Past => format!("&at={}", model.past_time),
            Source::Feed => format!("&since={}", model.token(self.family, self.views)),
            _ => String::new(),
        };
        format!("{route}?format={}{question}{selection}{time}", self.format)
    }

    /// The words of each reason why it is refused.
    fn refusals(self) -> Vec<&'static str> {
        use Question::*;
        use Source::*;
        let is_several = !["core", "edge1", "core/post-policy"].contains(&self.views);
        let is_table = matches!(self.source, Present | Past);
        let is_of_all = is_table && self.family == "all";
        let lacks_format = match (self.source, self.question) {
            (Feed, _) => self.format != "ndjson",
            (Kernel, _) => self.format == "mrt",
            (_, Diff) => ["json", "mrt"].contains(&self.format),
            (_, Count) => false,
            _ => is_of_all && !self.has_cells(),
        };
        let goes_view_by_view = self.source == History || is_table && !self.has_cells();
        let reasons = [
            (lacks_format, "is not accepted"),
            (
                self.source == Feed && self.question != List,
                "unknown parameter",
            ),
            (
                self.question == Count && !["json", "ndjson"].contains(&self.format),
                "cannot be combined with count",
            ),
            (
                self.question == Groups && !self.has_cells(),
                "does not go with group-by",
            ),
            (
                is_table && is_several && self.format == "mrt",
                "an MRT dump is of one view",
            ),
            (
                self.question == Pages && is_of_all,
                "pages are of one family",
            ),
            (
                self.question == Pages && is_several && goes_view_by_view,
                "goes view by view",
            ),
            (
                self.source == Kernel && self.question == Diff && is_several,
                "is compared with one view",
            ),
        ];
        reasons
            .into_iter()
            .filter_map(|(applies, words)| applies.then_some(words))
            .collect()
    }

    /// Whether a route takes this question at all.
    fn has_route(self) -> bool {
        match (self.source, self.question) {
            (Source::Present | Source::Past, Question::Lookup) => self.family == "all",
            (_, Question::Lookup) | (Source::History | Source::Feed, Question::Diff) => false,
            (Source::Kernel, _) => self.family == "ipv4",
            _ => true,
        }
    }
}

/// Each page, or the error.
fn ask(daemon: &Daemon, cell: Cell, target: String) -> Result<Vec<Vec<u8>>, String> {
    let mut pages = Vec::new();
    let mut next = Some(target);
    while let Some(target) = next {
        let mut reply = match cell.question {
            Question::Lookup => agent()
                .post(daemon.url(&target))
                .send(model::ADDRESSES.join("\n"))
                .unwrap(),
            _ => daemon.request(&target),
        };
        let body = reply.body_mut().read_to_vec().unwrap();
        if reply.status() != 200 {
            let error: Value = serde_json::from_slice(&body).unwrap();
            return Err(error["error"].as_str().unwrap().into());
        }
        next = next_page(&target, &reply);
        pages.push(body);
    }
    Ok(pages)
}

fn rows_of(cell: Cell, page: &[u8]) -> Table {
    let heading = Vec::from_iter(cell.columns().iter().map(|&name| name.to_owned()));
    let table = match READERS.iter().find(|(format, _)| *format == cell.format) {
        Some((_, read)) => read(page),
        None => {
            let lines = serde_json::Deserializer::from_slice(page)
                .into_iter::<Value>()
                .map(Result::unwrap);
            of_lines(&Vec::from_iter(lines), &heading)
        }
    };
    let place = |name: &String| table[0].iter().position(|own| own == name).expect(name);
    let places = Vec::from_iter(heading.iter().map(place));
    let pick = |row: &Vec<String>| places.iter().map(|&place| row[place].clone()).collect();
    table[1..].iter().map(pick).collect()
}

fn check(cell: Cell, target: &str, pages: &[Vec<u8>], expected: &[Value]) {
    if cell.question == Question::Count {
        assert_eq!(documents::total(&pages[0]), expected.len(), "{target}");
    } else if cell.has_cells() {
        let mut rows = Vec::from_iter(pages.iter().flat_map(|page| rows_of(cell, page)));
        let heading = Vec::from_iter(cell.columns().iter().map(|&name| name.to_owned()));
        let mut expected = of_lines(expected, &heading).split_off(1);
        rows.sort();
        expected.sort();
        assert_eq!(rows, expected, "{target}");
    } else {
        let named = pages
            .iter()
            .flat_map(|page| documents::prefixes(cell.format, page));
        let expected = expected
            .iter()
            .map(|line| line["prefix"].as_str().unwrap().to_owned());
        assert_eq!(
            BTreeSet::from_iter(named),
            BTreeSet::from_iter(expected),
            "{target}"
        );
    }
}

fn cells(rng: &mut fastrand::Rng) -> Vec<Cell> {
    use Question::*;
    use Source::*;
    let mut cells = Vec::new();
    for source in [Present, Past, History, Feed, Kernel] {
        for question in [List, Pages, Count, Groups, Diff, Lookup] {
            for (format, family) in FORMATS
                .iter()
                .flat_map(|format| [(*format, "ipv4"), (*format, "all")])
            {
                let filter = |rng: &mut fastrand::Rng| FILTERS[rng.usize(..FILTERS.len())];
                cells.extend(VIEWS.map(|views| Cell {
                    source,
                    question,
                    format,
                    family,
                    views,
                    filter: filter(rng),
                }));
            }
        }
    }
    cells.retain(|cell| cell.has_route());
    cells
}

#[test]
fn each_reply_is_that_of_a_naive_scan_or_is_refused_as_the_docs_say() {
    let mut rng = fastrand::Rng::with_seed(8);
    let model = Model::play(&mut rng);
    let docs = std::fs::read_to_string(repository().join("docs/networks.md")).unwrap();
    let mut filled = 0;
    for cell in cells(&mut rng) {
        let target = cell.target(&model);
        let refusals = cell.refusals();
        match ask(&model.daemon, cell, target.clone()) {
            Ok(mut pages) => {
                assert_eq!(refusals, [""; 0], "{target}");
                if cell.source == Source::Feed {
                    pages[0] = model.after_feed(cell, &pages[0]);
                }
                let expected = model.scan(cell);
                check(cell, &target, &pages, &expected);
                filled += usize::from(!expected.is_empty());
            }
            Err(error) => {
                let reason = refusals.iter().find(|&words| error.contains(words));
                let reason = reason.unwrap_or_else(|| panic!("{target}: {error}"));
                assert_contains(&docs, &format!("| `{reason}` |"));
            }
        }
    }
    assert!(filled > 1000, "{filled}");
}
