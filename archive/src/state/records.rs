//! Reads the records in a block of a saved table. Whoever restores it checks what they say.

use std::net::{IpAddr, Ipv4Addr};

use bytes::Buf;
use rib::text::printable;
use rib::{Destination, Family, Label, Limit, Monitored, Numbering, RibKind};

use super::{Fields, field, tag};
use crate::fields::{self, BadRecord};

/// Whose table a saved view is.
pub enum Owner {
    /// The daemon's own, from files and BGP.
    Default,
    /// That of the routes which the daemon's BGP peers were refused.
    Refused,
    /// A router's, over BMP.
    Router(Box<Monitored>),
}

/// A peer of a saved view.
#[allow(missing_docs, reason = "the fields are named for what they are")]
pub struct SavedPeer {
    pub address: IpAddr,
    pub asn: u32,
    pub router_id: Ipv4Addr,
}

/// A view, without its paths.
#[allow(missing_docs, reason = "the fields are named for what they are")]
pub struct SavedView {
    pub local_as: u32,
    pub router_id: Ipv4Addr,
    pub synthetic: bool,
    pub owner: Owner,
    pub peers: Vec<SavedPeer>,
}

/// A path of the view before it.
#[allow(missing_docs, reason = "the fields are named for what they are")]
pub struct SavedPath {
    pub prefix: Destination,
    pub label: Label,
    /// Its place in [`SavedView::peers`].
    pub peer: u16,
    pub path_id: u32,
    pub updated: u32,
    /// Each is that of an earlier [`Record::Set`].
    pub parts: SavedParts,
}

/// The numbers of a head and of a tail.
#[derive(Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields are named for what they are")]
pub struct SavedParts {
    pub head: u32,
    pub tail: u32,
}

impl SavedParts {
    /// Where sets were saved whole, one number stands for both.
    fn of_set(number: u32) -> SavedParts {
        SavedParts {
            head: number,
            tail: number,
        }
    }
}

/// One record of a block.
pub enum Record<'a> {
    /// Begins a view.
    View(SavedView),
    /// An attribute set, with the numbers of its parts.
    Set(SavedParts, &'a [u8]),
    /// One of that view's paths.
    Path(SavedPath),
    /// The peer at this place of that view lacks paths of a family, which were lost to a limit.
    Loss(u16, Family, Limit),
    /// Ends that view.
    EndOfView,
}

#[inline(always)]
fn read_prefix(rest: &mut &[u8], family: Family) -> Result<Destination, BadRecord> {
    Destination::read(family, rest).ok_or(BadRecord::Invalid("the key of a path"))
}

fn read_family(rest: &mut &[u8]) -> Result<Family, BadRecord> {
    let family = Family::with_codes(rest.try_get_u16()?, rest.try_get_u8()?);
    family.ok_or(BadRecord::Invalid("the family of a path"))
}

fn read_limit(rest: &mut &[u8]) -> Result<Limit, BadRecord> {
    match rest.try_get_u8()? {
        0 => Ok(Limit::Paths),
        1 => Ok(Limit::Memory),
        _ => Err(BadRecord::Invalid("the kind of a limit")),
    }
}

fn read_path(rest: &mut &[u8], family: Family, label: Label) -> Result<SavedPath, BadRecord> {
    Ok(SavedPath {
        prefix: read_prefix(rest, family)?,
        label,
        peer: rest.try_get_u16()?,
        path_id: rest.try_get_u32()?,
        updated: rest.try_get_u32()?,
        parts: SavedParts::of_set(rest.try_get_u32()?),
    })
}

fn read_labeled_path(rest: &mut &[u8]) -> Result<SavedPath, BadRecord> {
    let family = read_family(rest)?;
    let label = fields::label(rest)?;
    read_path(rest, family, label)
}

fn read_name(rest: &mut &[u8]) -> Result<Option<String>, BadRecord> {
    let name = printable(fields::counted(rest)?);
    Ok((!name.is_empty()).then_some(name))
}

fn read_router(rest: &mut &[u8], numbering: Option<Numbering>) -> Result<Owner, BadRecord> {
    Ok(Owner::Router(Box::new(Monitored {
        address: fields::address(rest)?,
        router: read_name(rest)?.unwrap_or_default(),
        sys_name: read_name(rest)?,
        instance_name: read_name(rest)?,
        distinguisher: rest.try_get_u64()?,
        kind: *RibKind::ALL
            .get(usize::from(rest.try_get_u8()?))
            .ok_or(BadRecord::Invalid("the kind of a view"))?,
        is_sent: rest.try_get_u8()? != 0,
        is_partial: rest.try_get_u8()? != 0,
        numbering,
        // The station works these out again.
        vrf: String::new(),
        siblings: [None; 5],
        advice: &[""; 5],
    })))
}

fn read_peer(rest: &mut &[u8]) -> Result<SavedPeer, BadRecord> {
    Ok(SavedPeer {
        address: fields::address(rest)?,
        asn: rest.try_get_u32()?,
        router_id: rest.try_get_u32()?.into(),
    })
}

fn read_view(rest: &mut &[u8], kind: u8) -> Result<SavedView, BadRecord> {
    Ok(SavedView {
        local_as: rest.try_get_u32()?,
        router_id: rest.try_get_u32()?.into(),
        synthetic: rest.try_get_u8()? != 0,
        owner: match kind {
            tag::DEFAULT_VIEW => Owner::Default,
            tag::REFUSED_VIEW => Owner::Refused,
            tag::ROUTER_VIEW => read_router(rest, None)?,
            tag::DISTINGUISHED_VIEW => read_router(rest, Some(Numbering::Distinguisher))?,
            tag::LOCAL_VIEW => read_router(rest, Some(Numbering::Local))?,
            _ => return Err(BadRecord::Invalid("the type of a saved record")),
        },
        peers: (0..rest.try_get_u32()?)
            .map(|_| read_peer(rest))
            .collect::<Result<_, _>>()?,
    })
}

/// Reads the records of one file, in order.
#[derive(Default)]
pub struct Records {
    /// That of the paths that follow.
    prefix: Option<Destination>,
    /// By peer of the present view, those of its last path.
    last: Vec<Fields>,
}

impl Records {
    #[inline(always)]
    fn read_path(&mut self, rest: &mut &[u8], kind: u8) -> Result<SavedPath, BadRecord> {
        let peer = rest.try_get_u16()?;
        let fields = self.last.get_mut(usize::from(peer));
        let fields = fields.ok_or(BadRecord::Missing("a peer"))?;
        for (bit, value) in fields.iter_mut().enumerate() {
            if kind >> bit & 1 != 0 {
                *value = rest.try_get_u32()?;
            }
        }
        Ok(SavedPath {
            prefix: self.prefix.ok_or(BadRecord::Missing("a prefix"))?,
            label: fields::label(&mut &fields[field::LABEL].to_be_bytes()[..])?,
            peer,
            path_id: fields[field::PATH_ID],
            updated: fields[field::UPDATED],
            parts: SavedParts {
                head: fields[field::HEAD],
                tail: fields[field::TAIL],
            },
        })
    }

    /// Takes one off the front of a block. `None` is one that only later records depend on.
    #[inline(always)]
    pub fn read<'a>(&mut self, rest: &mut &'a [u8]) -> Result<Option<Record<'a>>, BadRecord> {
        Ok(Some(match rest.try_get_u8()? {
            kind @ tag::PATH.. => Record::Path(self.read_path(rest, kind)?),
            kind @ tag::IPV4_PREFIX..=tag::OTHER_PREFIX => {
                let family = match kind {
                    tag::IPV4_PREFIX => Family::Ipv4,
                    tag::IPV6_PREFIX => Family::Ipv6,
                    _ => read_family(rest)?,
                };
                self.prefix = Some(read_prefix(rest, family)?);
                return Ok(None);
            }
            tag::PARTS => {
                let parts = SavedParts {
                    head: rest.try_get_u32()?,
                    tail: rest.try_get_u32()?,
                };
                Record::Set(parts, fields::counted(rest)?)
            }
            tag::SET => Record::Set(
                SavedParts::of_set(rest.try_get_u32()?),
                fields::counted(rest)?,
            ),
            tag::IPV4_PATH => Record::Path(read_path(rest, Family::Ipv4, Label::NONE)?),
            tag::IPV6_PATH => Record::Path(read_path(rest, Family::Ipv6, Label::NONE)?),
            tag::OTHER_PATH => Record::Path(read_labeled_path(rest)?),
            tag::LOSS => Record::Loss(rest.try_get_u16()?, read_family(rest)?, read_limit(rest)?),
            tag::END_OF_VIEW => Record::EndOfView,
            kind => {
                let view = read_view(rest, kind)?;
                self.last = vec![Fields::default(); view.peers.len()];
                Record::View(view)
            }
        }))
    }
}
