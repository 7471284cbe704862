//! zebra's FPM stream, as `dplane_fpm_nl` sends it: netlink messages, each behind a short header.
//!
//! It has only the selected route of each prefix, and no word on interfaces or on the end of its first dump.

mod hops;

use rib::Prefix;
use rib::fib::{Change, Kind, Placing, Protocol, Route};

use self::hops::Hops;
use crate::DecodeError;
use crate::netlink::{self, KERNEL_PROTOCOL};

const HEADER_BYTES: usize = 4;
const VERSION: u8 = 1;
const NETLINK: u8 = 1;
const PROTOBUF: u8 = 2;

/// Why a stream cannot be read on.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum FpmError {
    /// It is not FPM.
    #[error("a message has version {0}, and FPM has only version 1")]
    Version(u8),
    /// It is from zebra's older module.
    #[error("it sends protobuf; start zebra with -M dplane_fpm_nl")]
    Protobuf,
    /// It is of an unknown type.
    #[error("a message has type {0}, and netlink is 1")]
    Type(u8),
    /// It is shorter than its own header.
    #[error("a message has length {0}")]
    Length(usize),
    /// What is in it is malformed.
    #[error(transparent)]
    Netlink(#[from] DecodeError),
}

/// One connection's stream.
#[derive(Default)]
pub struct Stream {
    hops: Hops,
    has_groups: bool,
    /// The netlink port in its first message. zebra has one for each network namespace, and begins with its own.
    home_port: Option<u32>,
    has_other_namespaces: bool,
}

impl Stream {
    /// Appends the changes of the message at the start of `bytes`, and returns its length. `None` if it is not all there.
    pub fn read(
        &mut self,
        bytes: &[u8],
        changes: &mut Vec<Change>,
    ) -> Result<Option<usize>, FpmError> {
        let Some(&[version, kind, high, low]) = bytes.first_chunk() else {
            return Ok(None);
        };
        let length = usize::from(u16::from_be_bytes([high, low]));
        match (version, kind) {
            (VERSION, NETLINK) if length < HEADER_BYTES => return Err(FpmError::Length(length)),
            (VERSION, NETLINK) => {}
            (VERSION, PROTOBUF) => return Err(FpmError::Protobuf),
            (VERSION, _) => return Err(FpmError::Type(kind)),
            _ => return Err(FpmError::Version(version)),
        }
        let Some(body) = bytes.get(HEADER_BYTES..length) else {
            return Ok(None);
        };
        // zebra may replace a route by a deletion and an addition in one message, so that is taken whole or not at all.
        let start = changes.len();
        self.read_body(body, changes)
            .inspect_err(|_| changes.truncate(start))?;
        Ok(Some(length))
    }

    fn read_body(&mut self, body: &[u8], changes: &mut Vec<Change>) -> Result<(), DecodeError> {
        for message in netlink::messages(body) {
            let message = message?;
            let Some(change) = message.change()? else {
                continue;
            };
            let is_at_home =
                message.port == 0 || message.port == *self.home_port.get_or_insert(message.port);
            // With `zebra -n` each VRF calls its table the main one. Only next-hop objects are numbered across them.
            if is_at_home || matches!(change, Change::SetObject(..) | Change::RemoveObject(_)) {
                self.add(change, changes);
            } else {
                self.has_other_namespaces = true;
            }
        }
        Ok(())
    }

    /// Whether it has had a next-hop object. Without those, zebra 10.7 may not say that a hop has gone or returned.
    pub fn has_groups(&self) -> bool {
        self.has_groups
    }

    /// Whether it has had routes of VRFs that are network namespaces, which are left out.
    pub fn has_other_namespaces(&self) -> bool {
        self.has_other_namespaces
    }

    /// How many objects and subnets it remembers.
    pub fn size(&self) -> usize {
        self.hops.size()
    }

    /// Appends what zebra means by a change.
    fn add(&mut self, change: Change, changes: &mut Vec<Change>) {
        let meant = match change {
            Change::Add(table, prefix, route, _) => Change::Add(
                table,
                prefix,
                self.classified(table, prefix, route, changes),
                Placing::Only,
            ),
            Change::Remove(table, prefix, route) | Change::Clear(table, prefix, route) => {
                self.hops.remove_subnet(table, prefix, changes);
                Change::Clear(table, prefix, route)
            }
            Change::SetObject(id, ref object) => {
                self.has_groups = true;
                self.hops.set(id, Some(object));
                change
            }
            Change::RemoveObject(id) => {
                self.hops.set(id, None);
                change
            }
        };
        changes.push(meant);
    }

    /// zebra gives kernel, connected and local routes one protocol, and the metric of the routes that it installs.
    fn classified(
        &mut self,
        table: u32,
        prefix: Prefix,
        route: Route,
        changes: &mut Vec<Change>,
    ) -> Route {
        if route.protocol_number != KERNEL_PROTOCOL {
            return route;
        }
        let hop = route
            .object()
            .and_then(|id| self.hops.get(id))
            .or(route.own_hops().first().copied());
        let protocol = match hop.filter(|hop| hop.gateway.is_none() && route.kind == Kind::Unicast)
        {
            Some(_) if prefix.length() == prefix.afi().bits() => Protocol::Local,
            Some(hop) => {
                self.hops.add_subnet(table, prefix, hop.interface, changes);
                Protocol::Connected
            }
            None => Protocol::Kernel,
        };
        Route {
            protocol,
            metric: 0,
            ..route
        }
    }
}
