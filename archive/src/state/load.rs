//! Reads a saved table back.

use std::collections::HashMap;
use std::io::Read;
use std::net::{IpAddr, Ipv4Addr};

use ingest::bmp::Station;
use ingest::wire::{Reader, SetChecker, printable, read_prefix};
use ingest::{Context, DecodeError};
use rib::{
    Admission, Afi, Batch, Destination, Family, Fate, HeldSet, Label, Monitored, Numbering,
    PathKey, PeerEvent, PeerId, Rib, RibKind, ViewEvent, ViewId, ViewInfo,
};

use super::{MAGIC, StateError, VERSION, tag};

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
        let mut blocks = Blocks {
            source,
            block: Vec::new(),
            checksum: crc32fast::Hasher::new(),
        };
        if blocks.array()? != MAGIC {
            return Err(StateError::Damaged(
                "it does not begin as a saved table does",
            ));
        }
        match u32::from_be_bytes(blocks.array()?) {
            1..=VERSION => Ok(blocks),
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
            let is_whole =
                u32::from_be_bytes(self.array()?) == expected && self.source.read(&mut [0])? == 0;
            return if is_whole {
                Ok(None)
            } else {
                Err(StateError::Damaged("its checksum is wrong"))
            };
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

/// Turns blocks into batches.
pub struct Restorer {
    /// It keeps the sets, since a path may name one from any earlier block.
    rib: Rib,
    view: Option<OpenView>,
    /// The sets that are held until the end.
    held: Vec<HeldSet>,
    /// The same, by their number in the file.
    sets: HashMap<u32, HeldSet, foldhash::fast::RandomState>,
    checker: SetChecker,
    /// The sets of a block, and their numbers.
    new_sets: (Batch, Vec<u32>),
    /// The paths of a block, each with its label, its time and the number of its set.
    paths: Vec<(PathKey, Label, u32, u32)>,
}

fn address(reader: &mut Reader<'_>) -> Result<IpAddr, DecodeError> {
    let bytes = reader.counted()?;
    let narrow = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
    narrow
        .or(<[u8; 16]>::try_from(bytes).map(IpAddr::from))
        .map_err(|_| DecodeError::Invalid("an address"))
}

fn route(kind: u8, reader: &mut Reader<'_>) -> Result<(Destination, Label), DecodeError> {
    if kind != tag::OTHER_PATH {
        let (prefix, _) = read_prefix(reader, Afi::ALL[usize::from(kind == tag::IPV6_PATH)])?;
        return Ok((prefix.into(), Label::NONE));
    }
    let family = Family::with_codes(reader.u16()?, reader.u8()?)
        .ok_or(DecodeError::Invalid("the family of a path"))?;
    let [has_label, label @ ..] = reader.array::<4>()?;
    let prefix = Destination::read(family, &mut reader.rest)
        .ok_or(DecodeError::Invalid("the key of a path"))?;
    Ok((
        prefix,
        if has_label == 0 {
            Label::NONE
        } else {
            Label::from_bytes(label)
        },
    ))
}

fn monitored(
    reader: &mut Reader<'_>,
    numbering: Option<Numbering>,
) -> Result<Monitored, DecodeError> {
    let address = address(reader)?;
    let mut text = || {
        reader
            .counted()
            .map(|bytes| Some(printable(bytes)).filter(|text| !text.is_empty()))
    };
    let (router, sys_name, instance_name) = (text()?.unwrap_or_default(), text()?, text()?);
    let (distinguisher, [kind, is_sent, is_partial]) =
        (u64::from_be_bytes(reader.array()?), reader.array()?);
    let kind = *RibKind::ALL
        .get(usize::from(kind))
        .ok_or(DecodeError::Invalid("the kind of a view"))?;
    Ok(Monitored {
        router,
        address,
        sys_name,
        instance_name,
        distinguisher,
        numbering,
        kind,
        is_sent: is_sent != 0,
        is_partial: is_partial != 0,
        // The station works these out again.
        vrf: String::new(),
        siblings: [None; 5],

        advice: &[""; 5],
    })
}

fn open_view(
    context: &mut Context<'_>,
    station: &mut Station,
    kind: u8,
    reader: &mut Reader<'_>,
) -> Result<OpenView, DecodeError> {
    let (local_as, router_id, synthetic) = (
        reader.u32()?,
        Ipv4Addr::from(reader.u32()?),
        reader.u8()? != 0,
    );
    let source = match kind {
        tag::ROUTER_VIEW => Some(monitored(reader, None)?),
        tag::DISTINGUISHED_VIEW => Some(monitored(reader, Some(Numbering::Distinguisher))?),
        tag::LOCAL_VIEW => Some(monitored(reader, Some(Numbering::Local))?),
        _ => None,
    };
    let mut peers = Vec::new();
    for _ in 0..reader.u32()? {
        peers.push((
            address(reader)?,
            reader.u32()?,
            Ipv4Addr::from(reader.u32()?),
        ));
    }
    if let Some(router) = &source {
        let info = ViewInfo {
            local_as,
            router_id,
            ..ViewInfo::named("")
        };
        let (id, peers) = station.restore_view(context, &info, router, &peers)?;
        return Ok(OpenView { id, source, peers });
    }
    let id = if kind == tag::REFUSED_VIEW {
        ViewId::REFUSED
    } else {
        ViewId::DEFAULT
    };
    if id == ViewId::DEFAULT {
        // What the settings say comes first.
        let info = context.out.catalog().view(id).info().clone();
        let local_as = (info.local_as == 0).then_some(local_as);
        let router_id = info.router_id.is_unspecified().then_some(router_id);
        context.out.batch().view(
            id,
            ViewEvent::Identify {
                local_as,
                router_id,
            },
        );
        context
            .out
            .batch()
            .view(id, ViewEvent::Synthetic(info.synthetic || synthetic));
    }
    // Peers that share an address keep their order.
    let mut earlier = HashMap::<IpAddr, usize>::new();
    let add = |(address, asn, router_id)| {
        let twins = earlier.entry(address).or_default();
        let known = context
            .out
            .peers_at(ViewId::DEFAULT, address)
            .get(*twins)
            .copied();
        *twins += 1;
        let peer = known.map_or_else(
            || {
                context
                    .out
                    .add_peer(ViewId::DEFAULT, address, Admission::New)
            },
            Ok,
        )?;
        if id == ViewId::DEFAULT {
            context
                .out
                .batch()
                .peer(id, peer, PeerEvent::Identify { asn, router_id });
        }
        Ok(peer)
    };
    Ok(OpenView {
        id,
        source,
        peers: peers
            .into_iter()
            .map(add)
            .collect::<Result<_, DecodeError>>()?,
    })
}

impl Restorer {
    /// One for the table that the contexts' changes go to.
    pub fn new(rib: Rib) -> Restorer {
        let (held, sets, checker, new_sets, paths) = Default::default();
        Restorer {
            rib,
            view: None,
            held,
            sets,
            checker,
            new_sets,
            paths,
        }
    }

    /// Applies one block. Each view is marked as stale at its end.
    pub fn apply(
        &mut self,
        context: &mut Context<'_>,
        station: &mut Station,
        block: &[u8],
    ) -> Result<(), DecodeError> {
        let mut reader = Reader::new(block, "a saved record");
        while !reader.rest.is_empty() {
            match (reader.u8()?, &self.view) {
                (kind @ (tag::IPV4_PATH | tag::IPV6_PATH | tag::OTHER_PATH), Some(view)) => {
                    let (prefix, label) = route(kind, &mut reader)?;
                    let index = reader.u16()?;
                    let &peer = view
                        .peers
                        .get(usize::from(index))
                        .ok_or(DecodeError::UnknownPeer(index))?;
                    self.paths.push((
                        PathKey {
                            prefix,
                            peer,
                            path_id: reader.u32()?,
                        },
                        label,
                        reader.u32()?,
                        reader.u32()?,
                    ));
                }
                (tag::SET, _) => {
                    let number = reader.u32()?;
                    self.checker
                        .add_set(&mut self.new_sets.0, reader.counted()?)?;
                    self.new_sets.1.push(number);
                }
                (
                    kind @ (tag::DEFAULT_VIEW..=tag::ROUTER_VIEW
                    | tag::DISTINGUISHED_VIEW
                    | tag::LOCAL_VIEW),
                    None,
                ) => self.view = Some(open_view(context, station, kind, &mut reader)?),
                (tag::END_OF_VIEW, Some(_)) => {
                    self.announce(context.out.batch())?;
                    self.close_view(context, station)?;
                }
                _ => return Err(DecodeError::Invalid("the type of a saved record")),
            }
        }
        self.announce(context.out.batch())
    }

    fn hold_new_sets(&mut self) {
        let (batch, numbers) = &mut self.new_sets;
        for (number, set) in numbers.drain(..).zip(self.rib.hold_sets(batch)) {
            self.sets.extend(set.map(|set| (number, set)));
            self.held.extend(set);
        }
        batch.clear();
    }

    fn announce(&mut self, batch: &mut Batch) -> Result<(), DecodeError> {
        self.hold_new_sets();
        let Some(view) = &self.view else {
            return Ok(());
        };
        for (key, label, updated, number) in self.paths.drain(..) {
            let set = batch.add_held_set(
                *self
                    .sets
                    .get(&number)
                    .ok_or(DecodeError::Missing("an attribute set"))?,
            );
            batch.announce_labeled(view.id, key, (set, label), updated);
        }
        Ok(())
    }

    fn close_view(
        &mut self,
        context: &mut Context<'_>,
        station: &mut Station,
    ) -> Result<(), DecodeError> {
        let Some(OpenView { id, source, peers }) = self.view.take() else {
            return Ok(());
        };
        for peer in peers {
            Family::ALL.into_iter().for_each(|family| {
                context
                    .out
                    .batch()
                    .strike(id, peer, family, Fate::MarkStale)
            });
        }
        Ok(source.map_or(Ok(()), |source| station.adopt_view(context, &source))?)
    }

    /// Takes one short step of ending the restore, also after an error. Returns whether there is more to do.
    pub fn finish(&mut self, context: &mut Context<'_>, station: &mut Station) -> bool {
        // What found no room is lost already.
        let _ = self.close_view(context, station);
        let kept = self.held.len().saturating_sub(8192);
        context.out.send();
        self.rib.release_sets(&self.held.split_off(kept));
        kept > 0
    }
}
