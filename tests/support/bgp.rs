//! A BGP peer and a BMP router, played by the test.

use std::io::{Read, Write};
use std::net::{IpAddr, SocketAddr, TcpStream};

use socket2::{Domain, Socket, Type};

use super::wire::*;

pub fn capability(code: u8, value: &[u8]) -> Vec<u8> {
    [&[code, value.len() as u8], value].concat()
}

/// An OPEN with exactly these capabilities.
pub fn bare_open(asn: u16, hold_time: u16, router_id: &str, capabilities: &[u8]) -> Vec<u8> {
    let parameters = if capabilities.is_empty() {
        vec![]
    } else {
        capability(2, capabilities)
    };
    message(
        1,
        &[
            vec![4],
            halves(&[asn, hold_time]),
            ip(router_id),
            vec![parameters.len() as u8],
            parameters,
        ]
        .concat(),
    )
}

/// An OPEN for IPv4 with 4-byte AS numbers, and `more` capabilities.
pub fn open(asn: u32, router_id: &str, more: &[u8]) -> Vec<u8> {
    let capabilities = [
        &capability(1, &[0, 1, 0, 1]),
        &capability(65, &words(&[asn])),
        more,
    ]
    .concat();
    bare_open(
        asn.try_into().unwrap_or(23_456),
        90,
        router_id,
        &capabilities,
    )
}

pub fn keepalive() -> Vec<u8> {
    message(4, &[])
}

pub fn end_of_rib() -> Vec<u8> {
    update(&[], &[], &[])
}

pub fn announce(prefixes: &str, asns: &[u32]) -> Vec<u8> {
    update(&[], &basic(asns), &nlri(prefixes))
}

pub fn withdraw(prefixes: &str) -> Vec<u8> {
    update(&nlri(prefixes), &[], &[])
}

/// A connection from an address on loopback.
pub struct Link(pub TcpStream);

impl Link {
    pub fn try_connect(
        to: &str,
        from: &str,
        prepare: impl FnOnce(&Socket),
    ) -> std::io::Result<Link> {
        let socket = Socket::new(Domain::IPV4, Type::STREAM, None)?;
        socket.bind(&SocketAddr::new(from.parse::<IpAddr>().unwrap(), 0).into())?;
        prepare(&socket);
        socket.connect_timeout(
            &to.parse::<SocketAddr>().unwrap().into(),
            std::time::Duration::from_secs(2),
        )?;
        socket.set_read_timeout(Some(super::PATIENCE))?;
        socket.set_tcp_nodelay(true)?;
        Ok(Link(socket.into()))
    }

    pub fn connect(to: &str, from: &str) -> Link {
        Link::try_connect(to, from, |_| ()).unwrap()
    }

    /// A BGP session that is up, if the other side takes it.
    pub fn try_session(to: &str, from: &str, asn: u32) -> Option<Link> {
        let mut link = Link::try_connect(to, from, |_| ()).ok()?;
        link.0
            .write_all(&[open(asn, &from.replace("127.", "10."), &[]), keepalive()].concat())
            .ok()?;
        (link.receive()?.0 == 1 && link.receive()?.0 == 4).then_some(link)
    }

    pub fn session(to: &str, from: &str, asn: u32) -> Link {
        Link::try_session(to, from, asn).unwrap()
    }

    pub fn send(&mut self, messages: &[Vec<u8>]) {
        self.0.write_all(&messages.concat()).unwrap();
    }

    /// The type and body of the next BGP message. `None` once the connection is closed.
    pub fn receive(&mut self) -> Option<(u8, Vec<u8>)> {
        let mut header = [0; 19];
        self.0.read_exact(&mut header).ok()?;
        let mut body = vec![0; usize::from(u16::from_be_bytes([header[16], header[17]])) - 19];
        self.0
            .read_exact(&mut body)
            .ok()
            .map(|()| (header[18], body))
    }

    /// The body of the next NOTIFICATION.
    pub fn notification(&mut self) -> Vec<u8> {
        std::iter::from_fn(|| self.receive())
            .find(|(kind, _)| *kind == 3)
            .expect("a NOTIFICATION")
            .1
    }
}

pub fn bmp(kind: u8, body: &[u8]) -> Vec<u8> {
    [&[3][..], &words(&[6 + body.len() as u32]), &[kind], body].concat()
}

pub fn initiation(sys_name: &str) -> Vec<u8> {
    bmp(4, &[halves(&[2]), counted(sys_name.as_bytes())].concat())
}

/// The Initiation of a sender that describes itself so.
pub fn initiation_of(sys_descr: &str) -> Vec<u8> {
    bmp(
        4,
        &[
            halves(&[1]),
            counted(sys_descr.as_bytes()),
            halves(&[2]),
            counted(b"r1"),
        ]
        .concat(),
    )
}

/// One table of one peer of a router in AS 65000.
#[derive(Clone, Copy)]
pub struct Monitored {
    pub peer_type: u8,
    pub flags: u8,
    pub distinguisher: u32,
    /// The end of its address in 192.0.2.0/24. Its AS is 64500 more.
    pub number: u8,
}

pub const PRE_POLICY: Monitored = Monitored {
    peer_type: 0,
    flags: 0,
    distinguisher: 0,
    number: 1,
};
pub const POST_POLICY: Monitored = Monitored {
    flags: 0x40,
    ..PRE_POLICY
};
pub const SENT: Monitored = Monitored {
    flags: 0x50,
    ..PRE_POLICY
};
pub const LOC_RIB: Monitored = Monitored {
    peer_type: 3,
    number: 0,
    ..PRE_POLICY
};

impl Monitored {
    fn asn(self) -> u32 {
        if self.number == 0 {
            65_000
        } else {
            64_500 + u32::from(self.number)
        }
    }

    pub fn message(self, kind: u8, body: &[u8]) -> Vec<u8> {
        let (address, router_id) = if self.number == 0 {
            (0, 0x0aff_0001)
        } else {
            (0xc000_0200 + u32::from(self.number), self.number.into())
        };
        let header = words(&[
            0,
            self.distinguisher,
            0,
            0,
            0,
            address,
            self.asn(),
            router_id,
            TIME,
            0,
        ]);
        bmp(
            kind,
            &[&[self.peer_type, self.flags], &header[..], body].concat(),
        )
    }

    /// With more capabilities of the router and of the peer, and TLVs.
    pub fn up_with(self, router: &[u8], peer: &[u8], tlvs: &[u8]) -> Vec<u8> {
        self.message(
            3,
            &[
                &[0; 20][..],
                &open(65_000, "10.255.0.1", router),
                &open(self.asn(), "10.0.0.1", peer),
                tlvs,
            ]
            .concat(),
        )
    }

    pub fn up(self) -> Vec<u8> {
        self.up_with(&[], &[], &[])
    }

    pub fn down(self) -> Vec<u8> {
        self.message(2, &[4])
    }

    /// A report of how many routes its Adj-RIB-In has, and that none was refused.
    pub fn statistics(self, routes: u32) -> Vec<u8> {
        self.report(&[(0, 0), (7, routes)])
    }

    /// A report with the figure of each type. Those by family are of IPv4.
    pub fn report(self, figures: &[(u16, u32)]) -> Vec<u8> {
        let figure = |&(kind, figure): &(u16, u32)| {
            let value = match kind {
                0..=6 => words(&[figure]),
                9 | 10 | 19 | 21..=23 => [vec![0, 1, 1], words(&[0, figure])].concat(),
                _ => words(&[0, figure]),
            };
            [halves(&[kind]), counted(&value)].concat()
        };
        self.message(
            1,
            &[
                words(&[figures.len() as u32]),
                figures.iter().flat_map(figure).collect(),
            ]
            .concat(),
        )
    }

    pub fn routes(self, update: Vec<u8>) -> Vec<u8> {
        self.message(0, &update)
    }
}
