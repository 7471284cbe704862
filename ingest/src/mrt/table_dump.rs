//! The records of a table dump that name peers: those of TABLE_DUMP, and the index of TABLE_DUMP_V2.

use std::collections::HashSet;
use std::net::Ipv4Addr;

use rib::{Afi, Caveat, Label, Outlet, PathKey, Prefix, Reason, ViewEvent};

use super::framing::Header;
use super::loader::Loader;
use super::rib_records::{add_entry, entry_time};
use super::sender::Sender;
use super::tables::{Heading, Owner};
use crate::attrs::Encoding;
use crate::reader::Reader;
use crate::{AfiSafi, DecodeError, Fault, explain_limit};

impl Loader {
    fn begin_dump(&mut self, out: &mut Outlet<'_>, heading: Heading) {
        if let Some(tables) = &mut self.tables {
            tables.end_dump(out);
            tables.begin_dump(out, heading);
            // The table learns of its peers as they are looked up.
            self.established.clear();
        }
    }

    /// TABLE_DUMP has no index. Its sequence numbers start over with each dump, and when they run out.
    fn begins_dump(&mut self, sequence: u16, time: u32) -> bool {
        let last = self.last_entry.replace((sequence, time));
        last.is_none_or(|(number, last_time)| {
            sequence == 0 && !matches!(number, 0 | u16::MAX) && time > last_time
        })
    }

    pub(super) fn table_dump(
        &mut self,
        out: &mut Outlet<'_>,
        header: Header,
        body: &[u8],
    ) -> Result<(), Fault> {
        let Some(afi) = AfiSafi(header.subtype, 1).unicast() else {
            return self.report.skip_type();
        };
        let mut reader = Reader::new(body, "the record");
        let view_name = reader.take(2)?;
        let sequence = reader.u16()?;
        let (address, length, _status) = (reader.address(afi)?, reader.u8()?, reader.u8()?);
        let prefix = Prefix::new(afi, Prefix::host(address).bits(), length)
            .ok_or(DecodeError::PrefixLength(length))?;
        let time = entry_time(reader.u32()?, header);
        let sender = Sender {
            address: reader.address(afi)?,
            asn: reader.asn(false)?,
        };
        let attributes = reader.counted()?;
        reader.finish()?;
        if self.begins_dump(sequence, header.time) {
            let owner = Owner {
                collector: Ipv4Addr::UNSPECIFIED,
                view_name: view_name.to_vec(),
            };
            self.begin_dump(
                out,
                Heading {
                    owner,
                    time: header.time,
                    peers: HashSet::new(),
                },
            );
        }
        let (peer, notes) = (self.established_peer(out, sender)?, &mut self.report.notes);
        let wide_asns = self
            .readings
            .entry(peer)
            .or_default()
            .has_wide_asns(attributes, false, notes);
        let set = self.decoder.attrs.add_set(
            out.batch(),
            attributes,
            Encoding::recorded(wide_asns),
            notes,
        );
        add_entry(
            out.batch(),
            (
                self.view,
                PathKey {
                    prefix: prefix.into(),
                    peer,
                    path_id: 0,
                },
            ),
            set.map(|set| (set, Label::NONE)),
            time,
        )
    }

    pub(super) fn peer_index_table(
        &mut self,
        out: &mut Outlet<'_>,
        header: Header,
        body: &[u8],
    ) -> Result<(), Fault> {
        // If this index is malformed, its entries must not go to the peers of the one before.
        self.rib_records.set_peer_index(&[]);
        let mut reader = Reader::new(body, "the record");
        let collector = Ipv4Addr::from(reader.u32()?);
        let view_name = reader.counted()?.to_vec();
        let mut peers = Vec::new();
        for _ in 0..reader.u16()? {
            let (kind, router_id) = (reader.u8()?, Ipv4Addr::from(reader.u32()?));
            let address = reader.address(Afi::ALL[usize::from(kind & 1)])?;
            peers.push((
                Sender {
                    address,
                    asn: reader.asn(kind & 2 != 0)?,
                },
                router_id,
            ));
        }
        reader.finish()?;
        let (mut taken, mut index) = (HashSet::new(), Vec::new());
        for (sender, router_id) in peers {
            let added = self.indexed_peer(out, sender, router_id, |id| taken.contains(&id));
            if let Err(full) = added {
                out.batch().view(
                    self.view,
                    ViewEvent::Loss(Reason::doubt(Caveat::LimitReached, explain_limit(full))),
                );
            }
            taken.extend(added.ok());
            index.push(added.ok());
        }
        self.rib_records.set_peer_index(&index);
        self.begin_dump(
            out,
            Heading {
                owner: Owner {
                    collector,
                    view_name,
                },
                time: header.time,
                peers: taken,
            },
        );
        if out
            .catalog()
            .view(self.view)
            .info()
            .router_id
            .is_unspecified()
        {
            out.batch().view(
                self.view,
                ViewEvent::Identify {
                    local_as: None,
                    router_id: Some(collector),
                },
            );
        }
        Ok(())
    }
}
