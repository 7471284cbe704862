//! Writes snapshots as a saved table.

use std::io::{self, Write};
use std::net::IpAddr;

use rib::{Catalog, ChosenView, Family, Label, Numbering, Path, Scan, Snapshot, Snapshots, ViewId};

use super::{MAGIC, VERSION, tag};

/// A block is restored as one batch, and this much holds the table for under a millisecond.
const BLOCK_BYTES: usize = 64 << 10;

/// The views that are saved.
pub fn views(catalog: &Catalog) -> Vec<ChosenView> {
    // Those of a router that is gone for good are left behind.
    let is_abandoned = |view: &rib::View| {
        view.paths() == 0
            && view.info().status.state == rib::Completeness::Stale
            && view
                .info()
                .monitored
                .as_ref()
                .is_some_and(|source| !source.is_sent)
    };
    let others = catalog
        .views()
        .filter(|&(id, view)| id != ViewId::DEFAULT && !is_abandoned(view))
        .map(|(id, _)| id);
    [ViewId::DEFAULT, ViewId::REFUSED]
        .into_iter()
        .chain(others)
        .map(ChosenView::from)
        .collect()
}

struct Writer<W> {
    out: W,
    block: Vec<u8>,
    /// They wait for the end of the step, so that a slow disk holds no table.
    full_blocks: Vec<Vec<u8>>,
    checksum: crc32fast::Hasher,
    /// One bit for each set that is written.
    written: Vec<u64>,
    /// The number of the last set that was a reader's copy. Such a set has no lasting handle, so each gets a new one.
    last_copy: u32,
}

impl<W: Write> Writer<W> {
    fn emit(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.checksum.update(bytes);
        self.out.write_all(bytes)
    }

    fn flush_full_blocks(&mut self) -> io::Result<()> {
        for block in std::mem::take(&mut self.full_blocks) {
            self.emit(&(block.len() as u32).to_be_bytes())?;
            self.emit(&block)?;
        }
        Ok(())
    }

    fn flush_block(&mut self) -> io::Result<()> {
        self.full_blocks.push(std::mem::take(&mut self.block));
        self.flush_full_blocks()
    }

    fn word(&mut self, word: u32) {
        self.block.extend_from_slice(&word.to_be_bytes());
    }

    fn counted(&mut self, bytes: &[u8]) {
        self.block
            .extend_from_slice(&(bytes.len() as u16).to_be_bytes());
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
            _ => match info.monitored.as_ref().and_then(|source| source.numbering) {
                None => tag::ROUTER_VIEW,
                Some(Numbering::Distinguisher) => tag::DISTINGUISHED_VIEW,
                Some(Numbering::Local) => tag::LOCAL_VIEW,
            },
        });
        self.word(info.local_as);
        self.word(info.router_id.to_bits());
        self.block.push(info.synthetic.into());
        if let Some(source) = &info.monitored {
            self.address(source.address);
            for text in [
                Some(&source.router),
                source.sys_name.as_ref(),
                source.instance_name.as_ref(),
            ] {
                self.counted(text.map_or(&[], String::as_bytes));
            }
            self.block
                .extend_from_slice(&source.distinguisher.to_be_bytes());
            self.block.extend_from_slice(&[
                source.kind as u8,
                source.is_sent.into(),
                source.is_partial.into(),
            ]);
        }
        self.word(snapshot.peer_count() as u32);
        for (_, peer) in snapshot.peers() {
            self.address(peer.address());
            self.word(peer.asn());
            self.word(peer.router_id().to_bits());
        }
    }

    /// The number of a path's set, which is written if it is new.
    fn set(&mut self, snapshot: &Snapshot, path: &Path) -> u32 {
        let number = if path.attrs.is_copy() {
            self.last_copy -= 1;
            self.last_copy
        } else {
            let number = path.attrs.number();
            let (word, bit) = (number as usize / 64, 1 << (number % 64));
            self.written.resize(self.written.len().max(word + 1), 0);
            if self.written[word] & bit != 0 {
                return number;
            }
            self.written[word] |= bit;
            number
        };
        self.block.push(tag::SET);
        self.word(number);
        self.counted(snapshot.attrs(path.attrs).wire());
        number
    }

    fn path(&mut self, snapshot: &Snapshot, path: &Path, peer: u16) {
        let number = self.set(snapshot, path);
        match path.prefix.family() {
            Family::Ipv4 => self.block.push(tag::IPV4_PATH),
            Family::Ipv6 => self.block.push(tag::IPV6_PATH),
            other => {
                let (afi, safi) = other.codes();
                self.block.push(tag::OTHER_PATH);
                self.block.extend_from_slice(&afi.to_be_bytes());
                self.block
                    .extend_from_slice(&[safi, (path.label != Label::NONE).into()]);
                self.block.extend_from_slice(&path.label.to_bytes());
            }
        }
        path.prefix.write(&mut self.block);
        self.block.extend_from_slice(&peer.to_be_bytes());
        [path.path_id, path.updated, number]
            .into_iter()
            .for_each(|word| self.word(word));
        if self.block.len() >= BLOCK_BYTES {
            self.full_blocks.push(std::mem::take(&mut self.block));
        }
    }

    fn table(&mut self, snapshot: &mut Snapshot, family: Family) -> io::Result<()> {
        let (mut scan, positions, mut has_more) =
            (Scan::new(family), snapshot.peer_positions(), true);
        while has_more {
            let write = |snapshot: &Snapshot, path: &Path| {
                self.path(snapshot, path, positions[path.peer.index()])
            };
            has_more = scan.step(snapshot, write).map_err(io::Error::other)?;
            self.flush_full_blocks()?;
        }
        Ok(())
    }
}

/// Writes the snapshots of [`views`], each alone and with all its paths.
pub fn save(snapshots: Snapshots, out: impl Write) -> io::Result<()> {
    let checksum = crc32fast::Hasher::new();
    let mut writer = Writer {
        out,
        block: Vec::new(),
        full_blocks: Vec::new(),
        checksum,
        written: Vec::new(),
        last_copy: u32::MAX,
    };
    writer.emit(&MAGIC)?;
    writer.emit(&VERSION.to_be_bytes())?;
    for mut snapshot in snapshots.into_each() {
        writer.view(&snapshot);
        for family in Family::ALL {
            if snapshot.table(family).paths() > 0 {
                writer.table(&mut snapshot, family)?;
            }
        }
        writer.block.push(tag::END_OF_VIEW);
        writer.flush_block()?;
    }
    // An empty block is the last.
    writer.flush_block()?;
    writer
        .out
        .write_all(&writer.checksum.finalize().to_be_bytes())?;
    writer.out.flush()
}
