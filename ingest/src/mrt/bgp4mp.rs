//! The records of an update file: messages and state changes.

use std::net::Ipv4Addr;

use rib::{Afi, Batch, Counts, Family, Fate, Outlet, PeerEvent, PeerState, PerFamily};

use super::framing::{BGP, Header};
use super::loader::Loader;
use super::sender::Sender;
use crate::bgp::message::{KEEPALIVE, NOTIFICATION, OPEN, UPDATE, read_message};
use crate::reader::Reader;
use crate::update::{Dialect, Sets, Target, Update};
use crate::{AfiSafi, DecodeError, Fault};

/// States above Established are Quagga's own, on the way to Idle.
fn state(code: u16) -> PeerState {
    use PeerState::*;
    [
        Idle,
        Idle,
        Connect,
        Active,
        OpenSent,
        OpenConfirm,
        Established,
    ]
    .get(usize::from(code))
    .copied()
    .unwrap_or(Idle)
}

/// A BGP message, without its header.
struct Message<'a> {
    kind: u8,
    body: &'a [u8],
    declared: Dialect,
    time: u32,
}

impl Loader {
    pub(super) fn bgp4mp(
        &mut self,
        out: &mut Outlet<'_>,
        header: Header,
        body: &[u8],
    ) -> Result<(), Fault> {
        let (is_message, wide_asns, path_ids) = match header.subtype {
            0 | 5 => (false, header.subtype == 5, false),
            1 | 4 => (true, header.subtype == 4, false),
            2 => return Err(DecodeError::Unread("BGP4MP_ENTRY").into()),
            8 | 9 => (true, header.subtype == 9, true),
            6 | 7 | 10 | 11 => {
                self.report.outgoing += 1;
                return Ok(());
            }
            _ => return self.report.skip_type(),
        };
        let mut reader = Reader::new(body, "the record");
        let (asn, _local_as, _interface) = (
            reader.asn(wide_asns)?,
            reader.asn(wide_asns)?,
            reader.u16()?,
        );
        let afi = AfiSafi(reader.u16()?, 1)
            .unicast()
            .ok_or(DecodeError::Invalid("the family of the peer's address"))?;
        let (address, _local_address) = (reader.address(afi)?, reader.address(afi)?);
        let sender = Sender { address, asn };
        if !is_message {
            return self.state_change(out, sender, reader);
        }
        let (kind, body) = read_message(&mut reader)?;
        reader.finish()?;
        let declared = Dialect::recorded(wide_asns, PerFamily([path_ids; Family::COUNT]));
        self.message(
            out,
            sender,
            Message {
                kind,
                body,
                declared,
                time: header.time,
            },
        )
    }

    /// The types that BGP4MP replaced in 2001 (RFC 6396, B.2.1 and B.2.5).
    pub(super) fn early_bgp(
        &mut self,
        out: &mut Outlet<'_>,
        header: Header,
        body: &[u8],
    ) -> Result<(), Fault> {
        let kind = match header.subtype {
            1 => Some(UPDATE),
            3 => None,
            5 => Some(OPEN),
            6 => Some(NOTIFICATION),
            7 => Some(KEEPALIVE),
            _ => return self.report.skip_type(),
        };
        let afi = if header.kind == BGP {
            Afi::Ipv4
        } else {
            Afi::Ipv6
        };
        let mut reader = Reader::new(body, "the record");
        let sender = Sender {
            asn: reader.asn(false)?,
            address: reader.address(afi)?,
        };
        let Some(kind) = kind else {
            return self.state_change(out, sender, reader);
        };
        let (_local_as, _local_address) = (reader.asn(false)?, reader.address(afi)?);
        let declared = Dialect::recorded(false, PerFamily::default());
        self.message(
            out,
            sender,
            Message {
                kind,
                body: reader.rest,
                declared,
                time: header.time,
            },
        )
    }

    fn message(
        &mut self,
        out: &mut Outlet<'_>,
        sender: Sender,
        message: Message<'_>,
    ) -> Result<(), Fault> {
        let peer = match message.kind {
            UPDATE => self.established_peer(out, sender)?,
            OPEN => {
                let mut open = Reader::new(message.body, "the OPEN");
                let router_id = open
                    .take(5)
                    .and_then(|_version_as_and_hold_time| open.u32())
                    .map_err(Fault::Harmless)?;
                let peer = self.opening_peer(out, sender, Ipv4Addr::from(router_id))?;
                self.readings.remove(&peer);
                peer
            }
            _ => self
                .find_peer(out, sender)
                .map_or_else(|| self.established_peer(out, sender), Ok)?,
        };
        let is_update = message.kind == UPDATE;
        let target = Target {
            view: self.view,
            peer,
            time: message.time,
        };
        let outcome = if is_update {
            self.update(out.batch(), target, &message)
        } else {
            Ok(())
        };
        let counts = Counts {
            received: 1,
            updates: is_update.into(),
            malformed: outcome.is_err().into(),
            ..Counts::default()
        };
        out.batch().peer(self.view, peer, PeerEvent::Count(counts));
        outcome
    }

    fn update(
        &mut self,
        batch: &mut Batch,
        target: Target,
        message: &Message<'_>,
    ) -> Result<(), Fault> {
        let (reading, notes) = (
            self.readings.entry(target.peer).or_default(),
            &mut self.report.notes,
        );
        let misread = reading.examine(message.body, message.declared, target.time, notes);
        for old in &misread {
            Update::parse(&old.body, old.read_as).apply(batch, target, &Sets::MALFORMED);
        }
        let mut apply = |body, declared, time| {
            let dialect = reading.dialect(declared);
            let update = Update::parse(body, dialect);
            notes.skip(update.other_family);
            let (sets, fault) = self
                .decoder
                .sets_or_withdraw(batch, &update, dialect, notes);
            update.apply(batch, Target { time, ..target }, &sets);

            fault.map_or(Ok(()), Err)
        };
        let again = misread
            .iter()
            .map(|old| apply(&old.body, old.declared, old.time))
            .fold(Ok(()), Result::and);
        apply(message.body, message.declared, target.time).and(again)
    }

    fn state_change(
        &mut self,
        out: &mut Outlet<'_>,
        sender: Sender,
        mut reader: Reader<'_>,
    ) -> Result<(), Fault> {
        let (old, new) = (state(reader.u16()?), state(reader.u16()?));
        reader.finish()?;
        if new == PeerState::Established {
            self.established_peer(out, sender)?;
        } else if old == PeerState::Established {
            // Other changes are those of a second connection, or of a peer that is down already.
            let id = self.established_peer(out, sender)?;
            out.batch().peer(self.view, id, PeerEvent::Enter(new, None));
            for family in Family::ALL {
                out.batch().strike(self.view, id, family, Fate::DropAll);
            }
            self.established.retain(|_, other| *other != id);
            self.readings.remove(&id);
        }
        Ok(())
    }
}
