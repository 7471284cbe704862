//! A netlink socket to the kernel's routing code.

use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, BorrowedFd};

use ingest::netlink::{self, Event, Message, request};
use netlink_sys::protocols::NETLINK_ROUTE;
use netlink_sys::{Socket, SocketAddr};
use rustix::net::sockopt;

/// The kernel makes no datagram of a dump longer than 32 KiB, but a notification has the size that its hops need.
const DATAGRAM_BYTES: usize = 128 << 10;
/// The kernel takes only what is waiting to be read. Without privileges, `net.core.rmem_max` is the limit.
const QUEUE_BYTES: usize = 32 << 20;

/// The multicast groups of interfaces, addresses and routes in both families.
const GROUPS: [u32; 5] = [
    libc::RTNLGRP_LINK,
    libc::RTNLGRP_IPV4_IFADDR,
    libc::RTNLGRP_IPV6_IFADDR,
    libc::RTNLGRP_IPV4_ROUTE,
    libc::RTNLGRP_IPV6_ROUTE,
];

pub struct Netlink {
    socket: Socket,
    /// What the kernel names as the author of the changes that it asks for.
    pub port: u32,
    datagram: Vec<u8>,
}

/// What a read has found.
pub enum Received<'a> {
    Datagram(&'a [u8]),
    /// Nothing is waiting.
    Nothing,
    /// The kernel has dropped something, mostly since it was not read in time.
    Overrun,
}

/// How far a dump has come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DumpState {
    Going,
    Done,
}

impl Netlink {
    /// One for requests.
    pub fn open() -> io::Result<Netlink> {
        let mut socket = Socket::new(NETLINK_ROUTE)?;
        let port = socket.bind_auto()?.port_number();
        socket.connect(&SocketAddr::new(0, 0))?;
        // Older kernels lack these. Their errors then have no words, and their dumps no filter.
        let _ = socket.set_cap_ack(true);
        let _ = socket.set_ext_ack(true);
        let _ = socket.set_netlink_get_strict_chk(true);
        sockopt::set_socket_recv_buffer_size_force(&socket, QUEUE_BYTES)
            .or_else(|_| sockopt::set_socket_recv_buffer_size(&socket, QUEUE_BYTES))?;
        Ok(Netlink {
            socket,
            port,
            datagram: Vec::with_capacity(DATAGRAM_BYTES),
        })
    }

    /// One that is told of changes to interfaces, addresses, next-hop objects and routes.
    pub fn listen() -> io::Result<Netlink> {
        let netlink = Netlink::open()?;
        GROUPS
            .into_iter()
            .try_for_each(|group| netlink.socket.add_membership(group))?;
        // A kernel before 5.3 has no such objects.
        let _ = netlink.socket.add_membership(libc::RTNLGRP_NEXTHOP);
        Ok(netlink)
    }

    /// The kernel has done all of it when this returns.
    pub fn send(&self, requests: &[u8]) -> io::Result<()> {
        self.socket.send(requests, 0).map(drop)
    }

    fn receive_with(&mut self, flags: i32) -> io::Result<Received<'_>> {
        loop {
            self.datagram.clear();
            return match self
                .socket
                .recv(&mut self.datagram, flags | libc::MSG_TRUNC)
            {
                Ok(length) if length > self.datagram.len() => Ok(Received::Overrun),
                Ok(_) => Ok(Received::Datagram(&self.datagram)),
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(Received::Nothing),
                // The second is a notification that did not fit the room that the kernel had reckoned for it.
                Err(error)
                    if matches!(error.raw_os_error(), Some(libc::ENOBUFS | libc::EMSGSIZE)) =>
                {
                    Ok(Received::Overrun)
                }
                Err(error) => Err(error),
            };
        }
    }

    /// The next datagram, if one is waiting.
    pub fn receive(&mut self) -> io::Result<Received<'_>> {
        self.receive_with(libc::MSG_DONTWAIT)
    }

    /// Waits until one is.
    pub fn wait(&self) -> io::Result<()> {
        let mut sockets = [rustix::event::PollFd::new(
            self,
            rustix::event::PollFlags::IN,
        )];
        Ok(rustix::io::retry_on_intr(|| rustix::event::poll(&mut sockets, None)).map(drop)?)
    }

    /// Throws away what is waiting.
    pub fn discard(&mut self) -> io::Result<()> {
        while !matches!(self.receive()?, Received::Nothing) {}
        Ok(())
    }

    /// Passes on the messages of the next datagram of a dump. The kernel makes the one after it meanwhile.
    pub fn read_dump(&mut self, mut each: impl FnMut(Message<'_>)) -> io::Result<DumpState> {
        /// The kernel lacks the family, the kind of object or the table.
        const NOTHING_TO_LIST: [i32; 3] = [libc::EOPNOTSUPP, libc::EAFNOSUPPORT, libc::ENOENT];
        let Received::Datagram(datagram) = self.receive_with(0)? else {
            return Err(io::Error::other("a part of a dump was lost"));
        };
        for message in netlink::messages(datagram) {
            let message = message.map_err(io::Error::other)?;
            each(message);
            if [netlink::kind::DONE, netlink::kind::ERROR].contains(&message.kind) {
                return match message.decode().map_err(io::Error::other)? {
                    Event::End(Err(refusal)) if !NOTHING_TO_LIST.contains(&refusal.code) => {
                        Err(io::Error::other(refusal.to_string()))
                    }
                    _ => Ok(DumpState::Done),
                };
            }
        }
        Ok(DumpState::Going)
    }

    /// Passes on all messages of a dump.
    pub fn dump(
        &mut self,
        dump: request::Dump,
        mut each: impl FnMut(Message<'_>),
    ) -> io::Result<()> {
        self.send(&request::dump(dump))?;
        while self.read_dump(&mut each)? == DumpState::Going {}
        Ok(())
    }
}

impl AsFd for Netlink {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}
