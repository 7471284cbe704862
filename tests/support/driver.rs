//! A live protocol in this process, with a clock that the test moves.

use std::time::Duration;

use ingest::{Action, Context, Endpoints, Feed, LinkId, Now};
use render::{Column, Families, Format, Request, Style, Subject, Views};
use rib::Rib;

#[derive(Default)]
pub struct Driver<F> {
    pub feed: F,
    pub rib: Rib,
    pub actions: Vec<Action>,
    uptime: Duration,
}

/// The rows of a request as CSV, without its heading.
pub fn csv(rib: &Rib, request: Request, columns: &[Column]) -> Vec<String> {
    let request = Request { format: Format::Csv, columns: Some(columns.into()), ..request };
    let reply = render::respond(&request, request.snapshots(rib).unwrap(), 0).unwrap();
    String::from_utf8(render::to_vec(reply).unwrap()).unwrap().lines().skip(1).map(Into::into).collect()
}

impl<F: Feed> Driver<F> {
    pub fn event<T>(&mut self, work: impl FnOnce(&mut F, &mut Context<'_>) -> T) -> T {
        let now = Now { uptime: self.uptime, epoch: super::wire::TIME + self.uptime.as_secs() as u32 };
        let result = work(&mut self.feed, &mut Context { rib: &mut self.rib, now, actions: &mut self.actions });
        while self.rib.sweep() {}
        result
    }

    pub fn connect(&mut self, link: u64, remote: &str, outbound: bool) {
        let ends = Endpoints { local: "10.0.0.5".parse().unwrap(), remote: remote.parse().unwrap(), outbound };
        self.event(|feed, context| feed.connected(context, LinkId(link), ends));
    }

    pub fn send(&mut self, link: u64, messages: &[Vec<u8>]) {
        let (bytes, mut at) = (messages.concat(), 0);
        while let taken @ 1.. = self.event(|feed, context| feed.received(context, LinkId(link), &bytes[at..])) {
            at += taken;
        }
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

    pub fn rows(&self, view: &str, columns: &[Column]) -> Vec<String> {
        csv(
            &self.rib,
            Request {
                views: Views::Named(view.into()),
                ..Request::new(Families::Both, Subject::Routes(None, Style::Plain))
            },
            columns,
        )
    }

    pub fn prefixes(&self, view: &str) -> String {
        self.rows(view, &[Column::Prefix]).join(" ")
    }

    pub fn state(&self, view: &str) -> &'static str {
        self.rib.view(self.rib.select(view).unwrap().id()).state().0.name()
    }
}
