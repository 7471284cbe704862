//! Writes snapshots as a saved table.

use std::io::{self, Write};
use std::net::IpAddr;

use rib::{Afi, Path, Rib, Snapshot, ViewId};

use super::{MAGIC, VERSION, tag};

/// A block is applied under the table's lock, and this much takes about a millisecond.
const BLOCK_BYTES: usize = 64 << 10;

/// Every view, at this instant.
pub fn snapshots(rib: &Rib) -> Vec<Snapshot> {
    // Those of a router that is gone for good are left behind.
    let is_abandoned = |view: &rib::View| {
        view.paths() == 0
            && view.info().status.state == rib::Completeness::Stale
            && view.info().monitored.as_ref().is_some_and(|source| !source.is_sent)
    };
    let others = rib.views().filter(|&(id, view)| id != ViewId::DEFAULT && !is_abandoned(view)).map(|(id, _)| id);
    [ViewId::DEFAULT, ViewId::REFUSED].into_iter().chain(others).map(|id| rib.snapshot(id)).collect()
}

struct Writer<W> {
    out: W,
    block: Vec<u8>,
    checksum: crc32fast::Hasher,
    /// One bit for each set that is written.
    written: Vec<u64>,
}

impl<W: Write> Writer<W> {
    fn emit(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.checksum.update(bytes);
        self.out.write_all(bytes)
    }

    fn flush_block(&mut self) -> io::Result<()> {
        let mut block = std::mem::take(&mut self.block);
        self.emit(&(block.len() as u32).to_be_bytes())?;
        self.emit(&block)?;
        block.clear();
        self.block = block;
        Ok(())
    }

    #[inline]
    fn word(&mut self, word: u32) {
        self.block.extend_from_slice(&word.to_be_bytes());
    }

    fn counted(&mut self, bytes: &[u8]) {
        self.block.extend_from_slice(&(bytes.len() as u16).to_be_bytes());
        self.block.extend_from_slice(bytes);
    }

    fn address(&mut self, address: IpAddr) {
        match address {
            IpAddr::V4(address) => self.counted(&address.octets()),
            IpAddr::V6(address) => self.counted(&address.octets()),
        }
    }

    fn view(&mut self, snapshot: &Snapshot) {
        let info = snapshot.info();
        self.block.push(match snapshot.id() {
            ViewId::DEFAULT => tag::DEFAULT_VIEW,
            ViewId::REFUSED => tag::REFUSED_VIEW,
            _ => tag::ROUTER_VIEW,
        });
        self.word(info.local_as);
        self.word(info.router_id.to_bits());
        self.block.push(info.synthetic.into());
        if let Some(source) = &info.monitored {
            self.address(source.address);
            for text in [Some(&source.router), source.sys_name.as_ref(), source.instance_name.as_ref()] {
                self.counted(text.map_or(&[], String::as_bytes));
            }
            self.block.extend_from_slice(&source.distinguisher.to_be_bytes());
            self.block.extend_from_slice(&[source.kind as u8, source.is_sent.into(), source.is_partial.into()]);
        }
        self.word(snapshot.peer_count() as u32);
        for (_, peer) in snapshot.peers() {
            self.address(peer.address());
            self.word(peer.asn());
            self.word(peer.router_id().to_bits());
        }
    }

    #[inline]
    fn path(&mut self, snapshot: &Snapshot, path: &Path) -> io::Result<()> {
        let number = path.attrs.number();
        let (word, bit) = (number as usize / 64, 1 << (number % 64));
        self.written.resize(self.written.len().max(word + 1), 0);
        if self.written[word] & bit == 0 {
            self.written[word] |= bit;
            self.block.push(tag::SET);
            self.word(number);
            self.counted(snapshot.attrs(path.attrs).wire());
        }
        let (prefix, is_ipv4) = (path.prefix, path.prefix.afi() == Afi::Ipv4);
        self.block.extend_from_slice(&[if is_ipv4 { tag::IPV4_PATH } else { tag::IPV6_PATH }, prefix.length()]);
        self.block.extend_from_slice(&prefix.bits().to_be_bytes()[..prefix.length().div_ceil(8).into()]);
        self.block.extend_from_slice(&(path.peer.index() as u16).to_be_bytes());
        [path.path_id, path.updated, number].into_iter().for_each(|word| self.word(word));
        if self.block.len() >= BLOCK_BYTES { self.flush_block() } else { Ok(()) }
    }
}

/// Writes what [`snapshots`] gave. Each is dropped as soon as it is written.
pub fn save(snapshots: Vec<Snapshot>, out: impl Write) -> io::Result<()> {
    let mut writer = Writer { out, block: Vec::new(), checksum: crc32fast::Hasher::new(), written: Vec::new() };
    writer.emit(&MAGIC)?;
    writer.emit(&VERSION.to_be_bytes())?;
    for snapshot in snapshots {
        writer.view(&snapshot);
        Afi::ALL
            .into_iter()
            .try_for_each(|afi| snapshot.try_for_each_path(afi, |path| writer.path(&snapshot, path)))?;
        writer.block.push(tag::END_OF_VIEW);
        writer.flush_block()?;
    }
    // An empty block is the last.
    writer.flush_block()?;
    writer.out.write_all(&writer.checksum.finalize().to_be_bytes())?;
    writer.out.flush()
}
