//! Reads a saved table back.

use std::collections::HashMap;
use std::io::Read;
use std::net::{IpAddr, Ipv4Addr};

use rib::{Afi, AttrId, Monitored, PathKey, PeerId, Rib, RibKind, ViewId, ViewInfo};

use super::{MAGIC, StateError, VERSION, tag};
use crate::attrs::{AttrDecoder, Encoding};
use crate::bmp::Station;
use crate::feed::printable;
use crate::nlri::read_prefix;
use crate::reader::Reader;
use crate::{Context, DecodeError, Notes};

/// The longest block is that of a view with 65535 peers.
const MOST_BLOCK_BYTES: usize = 4 << 20;

/// The blocks of a file.
pub struct Blocks<R> {
    source: R,
    block: Vec<u8>,
    checksum: crc32fast::Hasher,
}

impl<R: Read> Blocks<R> {
    /// Reads the header.
    pub fn open(source: R) -> Result<Self, StateError> {
        let mut blocks = Blocks { source, block: Vec::new(), checksum: crc32fast::Hasher::new() };
        if blocks.array()? != MAGIC {
            return Err(StateError::Damaged("it does not begin as a saved table does"));
        }
        match u32::from_be_bytes(blocks.array()?) {
            VERSION => Ok(blocks),
            0 => Err(StateError::Damaged("its format version is 0")),
            newer => Err(StateError::Newer(newer)),
        }
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], StateError> {
        let mut bytes = [0; N];
        self.source.read_exact(&mut bytes)?;
        self.checksum.update(&bytes);
        Ok(bytes)
    }

    /// The next block. `None` after the last, if the checksum is right.
    pub fn next_block(&mut self) -> Result<Option<&[u8]>, StateError> {
        let length = u32::from_be_bytes(self.array()?) as usize;
        if length > MOST_BLOCK_BYTES {
            return Err(StateError::Damaged("a block has an impossible length"));
        }
        if length == 0 {
            let expected = self.checksum.clone().finalize();
            let is_whole = u32::from_be_bytes(self.array()?) == expected && self.source.read(&mut [0])? == 0;
            return if is_whole { Ok(None) } else { Err(StateError::Damaged("its checksum is wrong")) };
        }
        self.block.resize(length, 0);
        self.source.read_exact(&mut self.block)?;
        self.checksum.update(&self.block);
        Ok(Some(&self.block))
    }
}

/// Reads a whole file, to tell whether it is as it was written.
pub fn verify(source: impl Read) -> Result<(), StateError> {
    let mut blocks = Blocks::open(source)?;
    while blocks.next_block()?.is_some() {}
    Ok(())
}

/// The view whose paths are being read.
struct OpenView {
    id: ViewId,
    source: Option<Monitored>,
    /// By their number in the file.
    peers: Vec<PeerId>,
}

/// Applies blocks to the table.
#[derive(Default)]
pub struct Restorer {
    view: Option<OpenView>,
    /// The sets that hold a reference until the end.
    held: Vec<AttrId>,
    /// The same, by their number in the file.
    sets: HashMap<u32, AttrId, foldhash::fast::RandomState>,
    decoder: AttrDecoder,
    /// The paths of a block, each with its time and the number of its set.
    paths: Vec<(PathKey, u32, u32)>,
    handles: Vec<AttrId>,
}

fn address(reader: &mut Reader<'_>) -> Result<IpAddr, DecodeError> {
    let bytes = reader.counted()?;
    let narrow = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
    narrow.or(<[u8; 16]>::try_from(bytes).map(IpAddr::from)).map_err(|_| DecodeError::Invalid("an address"))
}

fn monitored(reader: &mut Reader<'_>) -> Result<Monitored, DecodeError> {
    let address = address(reader)?;
    let mut text = || reader.counted().map(|bytes| Some(printable(bytes)).filter(|text| !text.is_empty()));
    let (router, sys_name, instance_name) = (text()?.unwrap_or_default(), text()?, text()?);
    let (distinguisher, [kind, is_sent, is_partial]) = (u64::from_be_bytes(reader.array()?), reader.array()?);
    let kind = *RibKind::ALL.get(usize::from(kind)).ok_or(DecodeError::Invalid("the kind of a view"))?;
    Ok(Monitored {
        router,
        address,
        sys_name,
        instance_name,
        distinguisher,
        kind,
        is_sent: is_sent != 0,
        is_partial: is_partial != 0,
        // The station works these out again.
        vrf: String::new(),
        siblings: [None; 5],
        gaps: Default::default(),
        advice: &[""; 5],
    })
}

fn open_view(
    context: &mut Context<'_>,
    station: &mut Station,
    kind: u8,
    reader: &mut Reader<'_>,
) -> Result<OpenView, DecodeError> {
    let (local_as, router_id, synthetic) = (reader.u32()?, Ipv4Addr::from(reader.u32()?), reader.u8()? != 0);
    let source = (kind == tag::ROUTER_VIEW).then(|| monitored(reader)).transpose()?;
    let mut peers = Vec::new();
    for _ in 0..reader.u32()? {
        peers.push((address(reader)?, reader.u32()?, Ipv4Addr::from(reader.u32()?)));
    }
    if let Some(router) = &source {
        let info = ViewInfo { local_as, router_id, ..ViewInfo::named("") };
        let (id, peers) = station.restore_view(context, &info, router, &peers)?;
        return Ok(OpenView { id, source, peers });
    }
    let id = if kind == tag::REFUSED_VIEW { ViewId::REFUSED } else { ViewId::DEFAULT };
    if id == ViewId::DEFAULT {
        // What the settings say comes first.
        context.rib.describe(id, |info| {
            info.local_as = if info.local_as == 0 { local_as } else { info.local_as };
            info.router_id = if info.router_id.is_unspecified() { router_id } else { info.router_id };
            info.synthetic |= synthetic;
        });
    }
    // Peers that share an address keep their order.
    let mut earlier = HashMap::<IpAddr, usize>::new();
    let add = |(address, asn, router_id)| {
        let twins = earlier.entry(address).or_default();
        let known = context.rib.peers_at(ViewId::DEFAULT, address).get(*twins).copied();
        *twins += 1;
        let peer = known.map_or_else(|| context.rib.add_another_peer(ViewId::DEFAULT, address), Ok)?;
        if id == ViewId::DEFAULT {
            context.rib.identify_peer(id, peer, asn, router_id);
        }
        Ok(peer)
    };
    Ok(OpenView { id, source, peers: peers.into_iter().map(add).collect::<Result<_, DecodeError>>()? })
}

impl Restorer {
    /// Applies one block. Each view is marked as stale at its end.
    pub fn apply(&mut self, context: &mut Context<'_>, station: &mut Station, block: &[u8]) -> Result<(), DecodeError> {
        let mut reader = Reader::new(block, "a saved record");
        while !reader.rest.is_empty() {
            match (reader.u8()?, &self.view) {
                (kind @ (tag::IPV4_PATH | tag::IPV6_PATH), Some(view)) => {
                    let (prefix, _) = read_prefix(&mut reader, Afi::ALL[usize::from(kind == tag::IPV6_PATH)])?;
                    let index = reader.u16()?;
                    let &peer = view.peers.get(usize::from(index)).ok_or(DecodeError::UnknownPeer(index))?;
                    self.paths.push((PathKey { prefix, peer, path_id: reader.u32()? }, reader.u32()?, reader.u32()?));
                }
                (tag::SET, _) => {
                    let (number, encoding) = (reader.u32()?, Encoding { wide_asns: true, lenient: true });
                    let id = self.decoder.intern(
                        &mut context.rib.attrs,
                        reader.counted()?,
                        encoding,
                        &mut Notes::default(),
                    )?;
                    self.sets.insert(number, id);
                    self.held.push(id);
                }
                (kind @ tag::DEFAULT_VIEW..=tag::ROUTER_VIEW, None) => {
                    self.view = Some(open_view(context, station, kind, &mut reader)?)
                }
                (tag::END_OF_VIEW, Some(_)) => {
                    self.announce(context.rib)?;
                    self.close_view(context, station)?;
                }
                _ => return Err(DecodeError::Invalid("the type of a saved record")),
            }
        }
        self.announce(context.rib)
    }

    /// Finds all sets first, so that the cache misses overlap.
    fn announce(&mut self, rib: &mut Rib) -> Result<(), DecodeError> {
        let Some(view) = &self.view else { return Ok(()) };
        self.handles.clear();
        for (.., number) in &self.paths {
            self.handles.push(*self.sets.get(number).ok_or(DecodeError::Missing("an attribute set"))?);
        }
        for ((key, updated, _), &attrs) in self.paths.drain(..).zip(&self.handles) {
            rib.announce(view.id, key, attrs, updated);
        }
        Ok(())
    }

    fn close_view(&mut self, context: &mut Context<'_>, station: &mut Station) -> Result<(), DecodeError> {
        let Some(OpenView { id, source, peers }) = self.view.take() else { return Ok(()) };
        for peer in peers {
            Afi::ALL.into_iter().for_each(|afi| context.rib.mark_stale(id, peer, afi));
        }
        Ok(source.map_or(Ok(()), |source| station.adopt_view(context, &source))?)
    }

    /// Takes one short step of ending the restore, also after an error. Returns whether there is more to do.
    pub fn finish(&mut self, context: &mut Context<'_>, station: &mut Station) -> bool {
        // What found no room is lost already.
        let _ = self.close_view(context, station);
        let kept = self.held.len().saturating_sub(8192);
        self.held.drain(kept..).for_each(|id| context.rib.attrs.release(id));
        kept > 0
    }
}
