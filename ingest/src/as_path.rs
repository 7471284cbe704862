//! Brings AS paths into the stored form: 4-byte numbers, AS4_PATH merged, sets sorted.

use rib::{AsPath, SegmentKind};

/// Stands in for a 4-byte AS number where only two bytes fit.
pub(crate) const AS_TRANS: u32 = 23_456;

/// The segments of a path being rewritten. Its buffers are kept between paths.
#[derive(Default)]
pub(crate) struct PathBuilder {
    /// Each segment's kind and its number of members.
    segments: Vec<(SegmentKind, usize)>,
    asns: Vec<u32>,
}

impl PathBuilder {
    /// Replaces the path with `value`, and says whether that is well-formed with numbers of this width.
    pub fn read(&mut self, mut value: &[u8], wide: bool) -> bool {
        self.segments.clear();
        self.asns.clear();
        let width = if wide { 4 } else { 2 };
        while let Some((&[kind, count @ 1..=255], rest)) = value.split_first_chunk() {
            let members = rest.split_at_checked(usize::from(count) * width);
            let (Some(kind), Some((members, rest))) = (SegmentKind::from_code(kind), members)
            else {
                return false;
            };
            self.segments.push((kind, count.into()));
            if wide {
                self.asns.extend(
                    members
                        .as_chunks()
                        .0
                        .iter()
                        .map(|asn| u32::from_be_bytes(*asn)),
                );
            } else {
                self.asns.extend(
                    members
                        .as_chunks()
                        .0
                        .iter()
                        .map(|asn| u32::from(u16::from_be_bytes(*asn))),
                );
            }
            value = rest;
        }
        value.is_empty()
    }

    pub fn contains(&self, asn: u32) -> bool {
        self.asns.contains(&asn)
    }

    /// Replaces the end of the path with a well-formed AS4_PATH (RFC 6793, section 4.2.3).
    pub fn merge(&mut self, as4_path: AsPath<'_>) {
        let hops: usize = self
            .segments
            .iter()
            .map(|&(kind, count)| kind.hops(count))
            .sum();
        let Some(mut leading) = hops.checked_sub(as4_path.hops()) else {
            return;
        };
        let mut kept = 0;
        for (kind, count) in &mut self.segments {
            if leading == 0 && !kind.is_confed() {
                break;
            }
            kept += 1;
            if kind.hops(*count) > leading {
                *count = leading;
                break;
            }
            leading -= kind.hops(*count);
        }
        self.segments.truncate(kept);
        self.asns
            .truncate(self.segments.iter().map(|&(_, count)| count).sum());
        for segment in as4_path
            .segments()
            .filter(|segment| !segment.kind.is_confed())
        {
            self.segments.push((segment.kind, segment.members()));
            self.asns.extend(segment.asns());
        }
    }

    /// Appends the path as FRR normalises it: sets without repeats, and sequences joined where they fit.
    pub fn write(&mut self, out: &mut Vec<u8>) {
        let mut rest = &mut self.asns[..];
        // Where the count of the last segment is, if that is a sequence.
        let mut open_sequence: Option<usize> = None;
        for &(kind, count) in &self.segments {
            let Some(members) = rest.split_off_mut(..count) else {
                return;
            };
            let is_sequence = kind == SegmentKind::Sequence;
            let count_at = open_sequence
                .filter(|&at| is_sequence && usize::from(out[at]) + count <= 255)
                .unwrap_or_else(|| {
                    out.extend_from_slice(&[kind as u8, 0]);
                    out.len() - 1
                });
            if kind.is_set() {
                members.sort_unstable();
            }
            for same in members.chunk_by(|a, b| kind.is_set() && a == b) {
                out.extend_from_slice(&same[0].to_be_bytes());
                out[count_at] += 1;
            }
            open_sequence = is_sequence.then_some(count_at);
        }
    }
}
