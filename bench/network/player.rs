//! Plays a provider's routers to a BMP station on loopback, faster than Python could.
//!
//!     player COLLECTOR.mrt PORT ROUTERS shared|distinct
//!
//! Each router has three full feeds of a collector's table and 74 small peers, which is 3.1M paths. Every session has
//! its own next hop and large community, so no two share a whole attribute set. Even routers send in the order of the
//! file, and odd ones scattered. With `distinct`, each router hears its AS paths through a transit of its own, so
//! routers share no AS path.
//!
//! It prints `ready` when it has read the file, and `sent N` when all is written. Then it takes commands on its input:
//! `close ROUTER`, `play ROUTER`, and `down ROUTER` for the loss of that router's first peer. It answers each with `done`.

use std::collections::HashMap;
use std::io::{self, BufWriter, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::time::{SystemTime, UNIX_EPOCH};

const FULL_PEERS: usize = 3;
const SMALL_PEERS: usize = 74;
const SMALL_PEER_PATHS: usize = 3_400;
const PATHS_PER_UPDATE: usize = 500;
const AT_ONCE: usize = 8;
const LOCAL_AS: u32 = 65_000;

/// The prefixes of one feed that share their attributes.
#[derive(Default)]
struct Group {
    /// Without NEXT_HOP.
    attributes: Vec<u8>,
    /// Where the second AS of the path is among them, unless that is the origin.
    transit_at: Option<usize>,
    /// That of each UPDATE.
    nlri: Vec<Vec<u8>>,
    paths: usize,
}

struct Feed {
    asn: u32,
    groups: Vec<Group>,
}

fn number(bytes: &[u8], width: usize) -> usize {
    let digits = bytes[..width].iter();
    digits.fold(0, |number, &byte| number << 8 | usize::from(byte))
}

impl Group {
    fn new(mut attributes: &[u8]) -> Group {
        let mut group = Group::default();
        while let [flags, code, rest @ ..] = attributes {
            let header = if flags & 0x10 == 0 { 3 } else { 4 };
            let (whole, later) = attributes.split_at(header + number(rest, header - 2));
            if *code == 2 && matches!(whole[header..], [2, 3..=255, ..]) {
                group.transit_at = Some(group.attributes.len() + header + 6);
            }
            if *code != 3 {
                group.attributes.extend(whole);
            }
            attributes = later;
        }
        group
    }

    fn add(&mut self, prefix: &[u8]) {
        match self.nlri.last_mut() {
            Some(nlri) if !self.paths.is_multiple_of(PATHS_PER_UPDATE) => nlri.extend(prefix),
            _ => self.nlri.push(prefix.into()),
        }
        self.paths += 1;
    }
}

fn peer_index(body: &[u8]) -> Vec<Feed> {
    let mut rest = &body[8 + number(&body[4..], 2)..];
    let mut feeds = Vec::new();
    while let [kind, ..] = rest {
        let asn_at = if kind & 1 == 0 { 9 } else { 21 };
        let width = if kind & 2 == 0 { 2 } else { 4 };
        feeds.push(Feed {
            asn: number(&rest[asn_at..], width) as u32,
            groups: Vec::new(),
        });
        rest = &rest[asn_at + width..];
    }
    feeds
}

/// Those that have most prefixes of a TABLE_DUMP_V2 file of IPv4.
fn full_feeds(mut file: &[u8]) -> Vec<Feed> {
    let mut feeds = Vec::new();
    let mut known = HashMap::new();
    let mut prefixes = 0;
    while !file.is_empty() {
        let (record, rest) = file.split_at(12 + number(&file[8..], 4));
        let body = &record[12..];
        file = rest;
        if number(&record[6..], 2) == 1 {
            feeds = peer_index(body);
            continue;
        }
        prefixes += 1;
        let prefix = &body[4..5 + usize::from(body[4]).div_ceil(8)];
        let mut entries = &body[6 + prefix.len()..];
        while !entries.is_empty() {
            let peer = number(entries, 2);
            let (attributes, rest) = entries[8..].split_at(number(&entries[6..], 2));
            entries = rest;
            let groups = &mut feeds[peer].groups;
            let at = *known.entry((peer, attributes)).or_insert_with(|| {
                groups.push(Group::new(attributes));
                groups.len() - 1
            });
            groups[at].add(prefix);
        }
    }
    feeds.retain(|feed| {
        feed.groups.iter().map(|group| group.paths).sum::<usize>() > prefixes * 4 / 5
    });
    feeds
}

fn bgp(kind: u8, parts: &[&[u8]]) -> Vec<u8> {
    let size = 19 + parts.iter().map(|part| part.len()).sum::<usize>();
    let mut message = Vec::with_capacity(size);
    message.extend([0xff; 16]);
    message.extend((size as u16).to_be_bytes());
    message.push(kind);
    parts.iter().for_each(|part| message.extend(*part));
    message
}

fn open(asn: u32, id: Ipv4Addr) -> Vec<u8> {
    let capabilities = [16, 2, 6, 1, 4, 0, 1, 0, 1, 2, 6, 65, 4];
    let narrow = u16::try_from(asn).unwrap_or(23_456).to_be_bytes();
    bgp(
        1,
        &[
            &[4],
            &narrow,
            &[0, 180],
            &id.octets(),
            &capabilities,
            &asn.to_be_bytes(),
        ],
    )
}

fn bmp(out: &mut impl Write, kind: u8, parts: &[&[u8]]) -> io::Result<()> {
    let size = 6 + parts.iter().map(|part| part.len()).sum::<usize>() as u32;
    let header = [&[3][..], &size.to_be_bytes(), &[kind]];
    header
        .iter()
        .chain(parts)
        .try_for_each(|part| out.write_all(part))
}

struct Network {
    feeds: Vec<Feed>,
    port: u16,
    are_paths_distinct: bool,
}

fn address(router: usize, host: usize) -> Ipv4Addr {
    Ipv4Addr::new(10, (router >> 8) as u8, router as u8, host as u8)
}

impl Network {
    fn feed(&self, router: usize, peer: usize) -> &Feed {
        &self.feeds[(router * FULL_PEERS + peer) % self.feeds.len()]
    }

    /// That of a peer's post-policy table.
    fn peer_header(&self, router: usize, peer: usize) -> Vec<u8> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH);
        let seconds = (now.unwrap_or_default().as_secs() as u32).to_be_bytes();
        let octets = address(router, peer + 2).octets();
        let asn = self.feed(router, peer).asn.to_be_bytes();
        [
            &[0, 0x40][..],
            &[0; 20],
            &octets,
            &asn,
            &octets,
            &seconds,
            &[0; 4],
        ]
        .concat()
    }

    /// Sends one peer's table, and returns its number of paths.
    fn send_table(&self, out: &mut impl Write, router: usize, peer: usize) -> io::Result<usize> {
        /// A prime above any number of groups, so that each comes once.
        const SCATTER: usize = 1_000_003;
        let feed = self.feed(router, peer);
        let header = self.peer_header(router, peer);
        let [local, remote] = [1, peer + 2].map(|host| address(router, host));
        let opens = [open(LOCAL_AS, local), open(feed.asn, remote)].concat();
        bmp(
            out,
            3,
            &[
                &header,
                &[0; 12],
                &local.octets(),
                &[0, 179, 0x80, 0],
                &opens,
            ],
        )?;

        let community = [LOCAL_AS, router as u32, peer as u32].map(u32::to_be_bytes);
        let own = [
            &[0x40, 3, 4][..],
            &remote.octets(),
            &[0xc0, 32, 12],
            community.as_flattened(),
        ]
        .concat();
        let step = if router.is_multiple_of(2) { 1 } else { SCATTER };
        let (first, most) = match peer {
            ..FULL_PEERS => (0, usize::MAX),
            _ => (peer * 1_601, SMALL_PEER_PATHS),
        };
        let mut attributes = Vec::new();
        let mut paths = 0;
        for turn in 0..feed.groups.len() {
            if paths >= most {
                break;
            }
            let group = &feed.groups[(first + turn * step) % feed.groups.len()];
            attributes.clone_from(&group.attributes);
            if let Some(at) = group.transit_at.filter(|_| self.are_paths_distinct) {
                let transit = number(&attributes[at..], 4) as u32 ^ (router as u32) << 20;
                attributes[at..at + 4].copy_from_slice(&transit.to_be_bytes());
            }
            let size = ((attributes.len() + own.len()) as u16).to_be_bytes();
            for nlri in &group.nlri {
                bmp(
                    out,
                    0,
                    &[&header, &bgp(2, &[&[0, 0], &size, &attributes, &own, nlri])],
                )?;
            }
            paths += group.paths;
        }
        bmp(out, 0, &[&header, &bgp(2, &[&[0; 4]])])?;
        Ok(paths)
    }

    /// Connects a router and sends all its tables. Returns its connection and its number of paths.
    fn play(&self, router: usize) -> io::Result<(TcpStream, usize)> {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port))?;
        let mut out = BufWriter::with_capacity(1 << 18, stream);
        let name = format!("r{router}");
        bmp(
            &mut out,
            4,
            &[
                &[0, 1, 0, 3],
                b"lab",
                &[0, 2, 0, name.len() as u8],
                name.as_bytes(),
            ],
        )?;
        let mut paths = 0;
        for peer in 0..FULL_PEERS + SMALL_PEERS {
            paths += self.send_table(&mut out, router, peer)?;
        }
        Ok((out.into_inner()?, paths))
    }

    /// Plays a few routers at a time. Returns the connection of each, and the number of all paths.
    fn play_all(&self, routers: usize) -> io::Result<(HashMap<usize, TcpStream>, usize)> {
        let lane = |first| -> io::Result<Vec<_>> {
            let own = (first..routers).step_by(AT_ONCE);
            own.map(|router| Ok((router, self.play(router)?))).collect()
        };
        std::thread::scope(|scope| {
            let threads =
                Vec::from_iter((0..AT_ONCE).map(|first| scope.spawn(move || lane(first))));
            let mut links = HashMap::new();
            let mut total = 0;
            for thread in threads {
                for (router, (link, paths)) in thread.join().expect("a lane does not panic")? {
                    links.insert(router, link);
                    total += paths;
                }
            }
            Ok((links, total))
        })
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let words = Vec::from_iter(std::env::args());
    let [_, file, port, routers, sharing] = &words[..] else {
        return Err("usage: player COLLECTOR.mrt PORT ROUTERS shared|distinct".into());
    };
    let network = Network {
        feeds: full_feeds(&std::fs::read(file)?),
        port: port.parse()?,
        are_paths_distinct: sharing == "distinct",
    };
    println!("ready");
    let (mut links, paths) = network.play_all(routers.parse()?)?;
    println!("sent {paths}");
    for line in io::stdin().lines() {
        let line = line?;
        let (command, router) = line.split_once(' ').ok_or("a command has two words")?;
        let router = router.parse()?;
        match (command, links.get_mut(&router)) {
            ("close", _) => drop(links.remove(&router)),
            ("play", _) => drop(links.insert(router, network.play(router)?.0)),
            ("down", Some(link)) => bmp(link, 2, &[&network.peer_header(router, 0), &[4]])?,
            _ => return Err(format!("cannot {line}").into()),
        }
        println!("done");
    }
    Ok(())
}
