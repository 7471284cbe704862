//! A live protocol in this process, with a clock that the test moves.

use std::time::Duration;

use ingest::bmp::Station;
use ingest::{Action, Context, Endpoints, Feed, LinkId, Now};
use query::{Column, Direction, Families, Request, Style, Subject, Views};
use rib::{Aspect, Batch, Catalog, Family, Outlet, Rib, Sink, Snapshot};

#[derive(Default)]
pub struct Driver<F> {
    pub feed: F,
    pub rib: Rib,
    pub actions: Vec<Action>,
    uptime: Duration,
}

/// The rows of a request as CSV, without its heading.
pub fn csv(rib: &Rib, request: Request, columns: &[Column]) -> Vec<String> {
    let request = Request {
        question: query::Question::Lines(Some(columns.into()), query::Sink::Csv),
        ..request
    };
    let reply = render::respond(&request, request.snapshots(rib).unwrap(), 0).unwrap();
    String::from_utf8(query::to_vec(reply).unwrap())
        .unwrap()
        .lines()
        .skip(1)
        .map(Into::into)
        .collect()
}

/// A station to which the router `r1` has sent these.
pub fn router(messages: &[Vec<u8>]) -> Driver<Station> {
    station(&[&[super::bgp::initiation("r1")], messages].concat())
}

/// A station with one open connection, on which these have come.
pub fn station(messages: &[Vec<u8>]) -> Driver<Station> {
    let mut driver = Driver::default();
    driver.connect(1, "127.0.0.1", false);
    driver.send(1, messages);
    driver
}

impl<F: Feed> Driver<F> {
    pub fn event<T>(&mut self, work: impl FnOnce(&mut F, &mut Context<'_>) -> T) -> T {
        let now = Now {
            uptime: self.uptime,
            epoch: super::wire::TIME + self.uptime.as_secs() as u32,
        };
        let mut batch = Batch::default();
        let result = work(
            &mut self.feed,
            &mut Context {
                out: Outlet::new(&self.rib, &mut batch, now.epoch),
                now,
                actions: &mut self.actions,
            },
        );
        while self.rib.sweep() {}
        result
    }

    pub fn connect(&mut self, link: u64, remote: &str, outbound: bool) {
        let ends = Endpoints {
            local: "10.0.0.5:179".parse().unwrap(),
            remote: format!("{remote}:50000").parse().unwrap(),
            outbound,
        };
        self.event(|feed, context| feed.connected(context, LinkId(link), ends));
    }

    pub fn send(&mut self, link: u64, messages: &[Vec<u8>]) {
        let (bytes, mut at) = (messages.concat(), 0);
        while let taken @ 1.. = self.offer(LinkId(link), &bytes[at..]) {
            at += taken;
        }
    }

    /// As the daemon does with what a connection has read.
    fn offer(&mut self, link: LinkId, bytes: &[u8]) -> usize {
        let routed = self.event(|feed, context| feed.read_routes(context, link, bytes));
        let rest = &bytes[routed.taken..];
        routed.taken
            + if routed.needs_turn {
                self.event(|feed, context| feed.received(context, link, rest))
            } else {
                0
            }
    }

    pub fn catalog(&self) -> Catalog {
        self.rib.catalog()
    }

    pub fn disconnect(&mut self, link: u64) {
        self.event(|feed, context| feed.disconnected(context, LinkId(link), "it is gone", 0));
    }

    pub fn wait(&mut self, seconds: u64) {
        for _ in 0..seconds {
            self.uptime += Duration::from_secs(1);
            self.event(F::tick);
        }
    }

    pub fn is_closed(&self, link: u64) -> bool {
        self.actions.contains(&Action::Close(LinkId(link)))
    }

    /// The unicast paths of a view.
    pub fn rows(&self, view: &str, columns: &[Column]) -> Vec<String> {
        csv(
            &self.rib,
            Request::new(Families::Unicast, Subject::ROUTES).in_views(Views::Named(view.into())),
            columns,
        )
    }

    /// The paths of one family in the default view.
    pub fn rows_in(&self, family: Family, columns: &[Column]) -> Vec<String> {
        csv(
            &self.rib,
            Request::new(Families::Bare(family), Subject::ROUTES),
            columns,
        )
    }

    /// The JSON about IPv4 in the default view, or the refusal.
    pub fn ask(&self, subject: Subject) -> Result<serde_json::Value, String> {
        let request = Request::new(Families::Bare(Family::Ipv4), subject);
        let reply = request
            .snapshots(&self.rib)
            .and_then(|snapshots| render::respond(&request, snapshots, super::wire::TIME));
        let text = query::to_vec(reply.map_err(|refusal| refusal.to_string())?).unwrap();
        Ok(serde_json::from_slice(&text).unwrap())
    }

    pub fn exchanged(&self, peer: &str, direction: Direction) -> Result<serde_json::Value, String> {
        self.ask(Subject::Exchanged(
            peer.parse().unwrap(),
            direction,
            Style::Plain,
        ))
    }

    pub fn prefixes(&self, view: &str) -> String {
        self.rows(view, &[Column::Prefix]).join(" ")
    }

    pub fn state(&self, view: &str) -> &'static str {
        self.snapshot(view).state(Family::Ipv4).name()
    }

    /// What a list of the view's IPv4 routes gives as the reason for its state.
    pub fn reason(&self, view: &str) -> String {
        query::status(&self.snapshot(view), Family::Ipv4)
            .reason
            .to_string()
    }

    pub fn snapshot(&self, view: &str) -> Snapshot {
        self.catalog()
            .snapshot_of(self.catalog().select(view).unwrap(), Aspect::Routes)
    }
}
