//! Writes snapshots as a saved table.

use std::io::{self, Write};
use std::net::IpAddr;

use rib::text::push_first;
use rib::{
    Catalog, ChosenView, Destination, Family, Label, Limit, Numbering, Part, Path, Scan, Snapshot,
    Snapshots, ViewId,
};

use super::{Fields, MAGIC, VERSION, field, tag};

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
        // The demo makes its routers anew.
        .filter(|(_, view)| !view.info().synthetic)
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
    /// By kind of part, one bit for each that is written.
    written: [Vec<u64>; 2],
    /// That of the last path.
    prefix: Option<Destination>,
    /// By peer of the present view, those of its last path.
    last: Vec<Fields>,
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
        self.last = vec![Fields::default(); snapshot.peer_count()];
        self.word(snapshot.peer_count() as u32);
        for (_, peer) in snapshot.peers() {
            self.address(peer.address());
            self.word(peer.asn());
            self.word(peer.router_id().to_bits());
        }
    }

    /// Notes that a part is written, and says whether it was not before.
    #[inline(always)]
    fn is_new(&mut self, part: Part, number: u32) -> bool {
        let written = &mut self.written[part as usize];
        let word = number as usize / 64;
        let bit = 1 << (number % 64);
        if written.len() <= word {
            written.resize(word + 1, 0);
        }
        let is_new = written[word] & bit == 0;
        written[word] |= bit;
        is_new
    }

    /// The numbers of a path's head and tail. Its set is written if either is new.
    #[inline(always)]
    fn parts(&mut self, snapshot: &Snapshot, path: &Path) -> [u32; 2] {
        let mut numbers = Part::ALL.map(|part| path.attrs.number_of(part));
        if path.attrs.is_copy() {
            self.last_copy -= 1;
            numbers = [self.last_copy; 2];
        } else if !(self.is_new(Part::Head, numbers[0]) | self.is_new(Part::Tail, numbers[1])) {
            return numbers;
        }
        let attrs = snapshot.attrs(path.attrs);
        self.block.push(tag::PARTS);
        numbers.into_iter().for_each(|number| self.word(number));
        self.block
            .extend_from_slice(&(attrs.wire_length() as u16).to_be_bytes());
        attrs.push_wire(&mut self.block);
        numbers
    }

    fn family(&mut self, family: Family) {
        let (afi, safi) = family.codes();
        self.block.extend_from_slice(&afi.to_be_bytes());
        self.block.push(safi);
    }

    /// So that a table which was cut does not pass for whole after a restart.
    fn losses(&mut self, snapshot: &Snapshot, limit: Limit) {
        for ((_, peer), place) in snapshot.peers().zip(0_u16..=u16::MAX) {
            for family in Family::ALL
                .into_iter()
                .filter(|&family| peer.has_lost(family))
            {
                self.block.push(tag::LOSS);
                self.block.extend_from_slice(&place.to_be_bytes());
                self.family(family);
                self.block.push(limit as u8);
            }
        }
    }

    fn prefix(&mut self, prefix: Destination) {
        match prefix.family() {
            Family::Ipv4 => self.block.push(tag::IPV4_PREFIX),
            Family::Ipv6 => self.block.push(tag::IPV6_PREFIX),
            other => {
                self.block.push(tag::OTHER_PREFIX);
                self.family(other);
            }
        }
        prefix.write(&mut self.block);
    }

    #[inline(always)]
    fn path(&mut self, snapshot: &Snapshot, path: &Path, peer: u16) {
        let mut fields = Fields::default();
        [fields[field::HEAD], fields[field::TAIL]] = self.parts(snapshot, path);
        fields[field::UPDATED] = path.updated;
        fields[field::PATH_ID] = path.path_id;
        if path.label != Label::NONE {
            let [high, middle, low] = path.label.to_bytes();
            fields[field::LABEL] = u32::from_be_bytes([1, high, middle, low]);
        }
        if self.prefix.replace(path.prefix) != Some(path.prefix) {
            self.prefix(path.prefix);
        }
        let last = std::mem::replace(&mut self.last[usize::from(peer)], fields);
        let [peer_high, peer_low] = peer.to_be_bytes();
        let mut record = [0; 3 + size_of::<Fields>()];
        record[..3].copy_from_slice(&[tag::PATH, peer_high, peer_low]);
        let mut length = 3;
        // Which fields differ is hard to foresee, so this takes no branch.
        for (bit, (value, last)) in fields.into_iter().zip(last).enumerate() {
            record[0] |= u8::from(value != last) << bit;
            record[length..][..4].copy_from_slice(&value.to_be_bytes());
            length += 4 * usize::from(value != last);
        }
        push_first(&mut self.block, &record, length);
        if self.block.len() >= BLOCK_BYTES {
            self.full_blocks.push(std::mem::take(&mut self.block));
        }
    }

    fn table(&mut self, snapshot: &mut Snapshot, family: Family) -> io::Result<()> {
        let (mut scan, positions, mut has_more) = (
            Scan::new(family).seldom_reading_sets(),
            snapshot.peer_positions(),
            true,
        );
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
        written: Default::default(),
        prefix: None,
        last: Vec::new(),
        last_copy: u32::MAX,
    };
    writer.emit(&MAGIC)?;
    writer.emit(&VERSION.to_be_bytes())?;
    let limit = snapshots.catalog().last_limit();
    for mut snapshot in snapshots.into_each() {
        writer.view(&snapshot);
        writer.losses(&snapshot, limit);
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
