//! Linux's routing messages (rtnetlink), which zebra also sends over FPM. Numbers are in the host's byte order.
//!
//! Routes are decoded here, in place, since a table has a million. Interfaces, addresses and requests are the library's.

mod frame;
mod interface;
mod object;
pub mod request;
mod route;

pub use frame::{Message, messages};
pub use interface::{Address, Link};
use rib::fib::Change;
pub use route::{INSTALLER_PROTOCOL, KERNEL_PROTOCOL, ROUTER_ADVERTISEMENT_PROTOCOL};

use crate::DecodeError;

/// The types of messages.
#[allow(missing_docs, reason = "they are named as in linux/rtnetlink.h")]
pub mod kind {
    pub const ERROR: u16 = 2;
    pub const DONE: u16 = 3;
    pub const NEW_LINK: u16 = 16;
    pub const DEL_LINK: u16 = 17;
    pub const GET_LINK: u16 = 18;
    pub const NEW_ADDRESS: u16 = 20;
    pub const DEL_ADDRESS: u16 = 21;
    pub const GET_ADDRESS: u16 = 22;
    pub const NEW_ROUTE: u16 = 24;
    pub const DEL_ROUTE: u16 = 25;
    pub const GET_ROUTE: u16 = 26;
    pub const NEW_NEXT_HOP: u16 = 104;
    pub const DEL_NEXT_HOP: u16 = 105;
    pub const GET_NEXT_HOP: u16 = 106;
}

/// What a message says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// Something of a route or a next-hop object.
    Change(Change),
    /// An interface is new, or may have changed.
    Link(Link),
    /// It is gone.
    LinkGone(Link),
    /// An address is new, or may have changed.
    Address(Address),
    /// It is gone.
    AddressGone,
    /// A dump or a request has ended.
    End(Result<(), Refusal>),
    /// It is of another type or family.
    Other,
}

/// Why the kernel did not do what it was asked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// The errno.
    pub code: i32,
    /// Its own words, if it has any.
    pub text: Option<String>,
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.text {
            Some(text) => f.write_str(text),
            None => std::io::Error::from_raw_os_error(self.code).fmt(f),
        }
    }
}

impl Message<'_> {
    /// What it says.
    pub fn decode(&self) -> Result<Event, DecodeError> {
        let event = match self.kind {
            kind::ERROR | kind::DONE => Some(Event::End(self.outcome()?)),
            kind::NEW_LINK => interface::link(self.body)?.map(Event::Link),
            kind::DEL_LINK => interface::link(self.body)?.map(Event::LinkGone),
            kind::NEW_ADDRESS => interface::address(self.body)?.map(Event::Address),
            kind::DEL_ADDRESS => interface::address(self.body)?.map(|_| Event::AddressGone),
            _ => self.change()?.map(Event::Change),
        };
        Ok(event.unwrap_or(Event::Other))
    }

    /// The same, if it is about a route or a next-hop object.
    pub fn change(&self) -> Result<Option<Change>, DecodeError> {
        match self.kind {
            kind::NEW_ROUTE | kind::DEL_ROUTE => route::decode(self),
            kind::NEW_NEXT_HOP | kind::DEL_NEXT_HOP => object::decode(self).map(Some),
            _ => Ok(None),
        }
    }
}
