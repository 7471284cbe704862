//! Notices what others do to the installed table.

use std::io;

use ingest::host::Host;
use ingest::netlink::request::INSTALLER_METRIC;
use ingest::netlink::{self, Event, INSTALLER_PROTOCOL, kind};
use rib::Prefix;
use rib::fib::{Change, Route};
use socket2::{SockFilter, SockRef};

use crate::kernel::socket::{Netlink, Received};

/// How soon the table must be read, since only that can tell what it has now.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Need {
    #[default]
    None,
    /// Routes may be gone. Changes can be sent meanwhile.
    Soon,
    /// A replacement could hit a foreign route that is not known yet.
    BeforeSending,
}

/// What has happened since it was last asked.
#[derive(Default)]
pub(super) struct News {
    /// Routes of ours that someone has deleted.
    pub deleted: Vec<Prefix>,
    pub reading: Need,
    /// Whether the kernel may now take a route that it has refused.
    pub gives_hope: bool,
}

pub(super) struct Watch {
    socket: Netlink,
    table: u32,
    /// The interfaces and addresses at the last reading.
    pub host: Host,
}

/// Whether a route is where ours are, whoever made it.
pub(super) fn has_our_place(route: &Route) -> bool {
    route.metric == INSTALLER_METRIC && route.tos == 0 && route.from.is_none()
}

/// A socket filter that drops our own changes and those to other tables, of which there may be a million in a row.
fn filter(own_port: u32, table: u32) -> [SockFilter; 9] {
    const TYPE_AT: u32 = 4;
    const PORT_AT: u32 = 12;
    const TABLE_AT: u32 = 20;
    let load =
        |size: u32, at| SockFilter::new((libc::BPF_LD | size | libc::BPF_ABS) as u16, 0, 0, at);
    let skip_if = |value, equal, other| {
        SockFilter::new((libc::BPF_JMP | libc::BPF_JEQ) as u16, equal, other, value)
    };
    let take = |bytes| SockFilter::new(libc::BPF_RET as u16, 0, 0, bytes);
    // A filter reads numbers as big-endian, and the header has room only for a small table.
    [
        load(libc::BPF_H, TYPE_AT),
        skip_if(kind::NEW_ROUTE.to_be().into(), 1, 0),
        skip_if(kind::DEL_ROUTE.to_be().into(), 0, 4),
        load(libc::BPF_W, PORT_AT),
        skip_if(own_port.to_be(), 3, 0),
        load(libc::BPF_B, TABLE_AT),
        skip_if(
            u8::try_from(table).unwrap_or(libc::RT_TABLE_COMPAT).into(),
            0,
            1,
        ),
        take(u32::MAX),
        take(0),
    ]
}

impl Watch {
    /// `own_port` is that of the socket that installs.
    pub fn open(own_port: u32, table: u32) -> io::Result<Watch> {
        let socket = Netlink::listen()?;
        SockRef::from(&socket).attach_filter(&filter(own_port, table))?;
        Ok(Watch {
            socket,
            table,
            host: Host::default(),
        })
    }

    pub fn news(&mut self) -> io::Result<News> {
        /// Enough to keep up, and few enough that changes are not held up.
        const MOST_AT_ONCE: usize = 16_384;
        let mut news = News::default();
        for _ in 0..MOST_AT_ONCE {
            match self.socket.receive()? {
                Received::Nothing => break,
                Received::Overrun => news.reading = Need::BeforeSending,
                Received::Datagram(datagram) => {
                    for event in netlink::messages(datagram).map(|message| message?.decode()) {
                        match event {
                            Ok(event) => news.add(&event, self.table, &self.host),
                            Err(_) => news.reading = Need::BeforeSending,
                        }
                    }
                }
            }
        }
        Ok(news)
    }
}

impl News {
    fn add(&mut self, event: &Event, our_table: u32, host: &Host) {
        match event {
            Event::Change(Change::Remove(table, prefix, route)) if *table == our_table => {
                self.gives_hope = true;
                match (
                    has_our_place(route),
                    route.protocol_number == INSTALLER_PROTOCOL,
                ) {
                    (true, true) => self.deleted.push(*prefix),
                    (true, false) => self.reading = self.reading.max(Need::Soon),
                    (false, _) => {}
                }
            }
            Event::Change(Change::Add(table, _, route, _)) if *table == our_table => {
                self.gives_hope = true;
                // Hardware that takes a route of ours over makes the kernel announce it again.
                let is_offloading = route.protocol_number == INSTALLER_PROTOCOL
                    && (route.is_offloaded || route.is_trapped);
                if has_our_place(route) && !is_offloading {
                    self.reading = Need::BeforeSending;
                }
            }
            Event::Change(_) => {}
            _ if host.doubt(event).is_some() => {
                self.gives_hope = true;
                self.reading = self.reading.max(Need::Soon);
            }
            _ => {}
        }
    }
}
