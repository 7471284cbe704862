//! The records of a table dump that name peers: those of TABLE_DUMP, and the index of TABLE_DUMP_V2.

use std::collections::HashSet;
use std::net::Ipv4Addr;

use rib::{Afi, Label, Outlet, PathKey, Prefix, ViewEvent};

use super::framing::Header;
use super::loader::Loader;
use super::peers::Sender;
use super::rib_records::{add_entry, entry_time};
use crate::attrs::Encoding;
use crate::reader::Reader;
use crate::{AfiSafi, DecodeError, Fault, explain_limit};

impl Loader {
    pub(super) fn table_dump(&mut self, out: &mut Outlet<'_>, header: Header, body: &[u8]) -> Result<(), Fault> {
        let Some(afi) = AfiSafi(header.subtype, 1).unicast() else { return self.report.skip_type() };
        let mut reader = Reader::new(body, "the record");
        let _view_and_sequence = reader.u32()?;
        let (address, length, _status) = (reader.address(afi)?, reader.u8()?, reader.u8()?);
        let prefix = Prefix::new(afi, Prefix::host(address).bits(), length).ok_or(DecodeError::PrefixLength(length))?;
        let time = entry_time(reader.u32()?, header);
        let sender = Sender { address: reader.address(afi)?, asn: reader.asn(false)? };
        let attributes = reader.counted()?;
        reader.finish()?;
        let (peer, notes) = (self.established_peer(out, sender)?, &mut self.report.notes);
        let wide_asns = self.readings.entry(peer).or_default().has_wide_asns(attributes, false, notes);
        let set = self.decoder.attrs.add_set(out.batch(), attributes, Encoding::recorded(wide_asns), notes);
        add_entry(
            out.batch(),
            (self.view, PathKey { prefix: prefix.into(), peer, path_id: 0 }),
            set.map(|set| (set, Label::NONE)),
            time,
        )
    }

    pub(super) fn peer_index_table(&mut self, out: &mut Outlet<'_>, body: &[u8]) -> Result<(), Fault> {
        // If this index is malformed, its entries must not go to the peers of the one before.
        self.rib_records.set_peer_index(&[]);
        let mut reader = Reader::new(body, "the record");
        let (collector, _view_name) = (Ipv4Addr::from(reader.u32()?), reader.counted()?);
        let mut peers = Vec::new();
        for _ in 0..reader.u16()? {
            let (kind, router_id) = (reader.u8()?, Ipv4Addr::from(reader.u32()?));
            let address = reader.address(Afi::ALL[usize::from(kind & 1)])?;
            peers.push((Sender { address, asn: reader.asn(kind & 2 != 0)? }, router_id));
        }
        reader.finish()?;
        let (mut taken, mut index) = (HashSet::new(), Vec::new());
        for (sender, router_id) in peers {
            let added = self.indexed_peer(out, sender, router_id, |id| taken.contains(&id));
            if let Err(full) = added {
                out.batch().view(self.view, ViewEvent::Loss(explain_limit(full).into()));
            }
            taken.extend(added.ok());
            index.push(added.ok());
        }
        self.rib_records.set_peer_index(&index);
        if out.catalog().view(self.view).info().router_id.is_unspecified() {
            out.batch().view(self.view, ViewEvent::Identify { local_as: None, router_id: Some(collector) });
        }
        Ok(())
    }
}
