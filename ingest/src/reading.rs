//! Finds out how one session's recorded UPDATEs are written: with path ids or not, and with AS numbers of which width.
//!
//! Senders of BMP and MRT often declare both wrongly, and some messages parse either way. So each
//! question is settled once for the session, by the first message that parses only one way. Until then
//! messages are read as declared, and kept, so that they can be read again if that proves wrong.

use rib::attrs::wire::{Attributes, code};
use rib::{Family, PerFamily};

use crate::as_path::PathBuilder;
use crate::nlri::{Form, Nlri, Purpose};
use crate::reader::Reader;
use crate::update::Dialect;
use crate::{AfiSafi, Notes};

/// So many bytes of messages that parse as declared are proof enough.
const MOST_KEPT_BYTES: usize = 64 << 10;

/// What a message shows about one question.
enum Evidence {
    For(bool),
    Either,
    /// It is damaged.
    Neither,
}

impl Evidence {
    fn weigh(assumed: bool, fits_assumed: bool, fits_other: bool) -> Evidence {
        match (fits_assumed, fits_other) {
            (true, true) => Evidence::Either,
            (true, false) => Evidence::For(assumed),
            (false, true) => Evidence::For(!assumed),
            (false, false) => Evidence::Neither,
        }
    }
}

/// The answer to one question, for messages that declare no and for those that declare yes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Verdict {
    proven: [Option<bool>; 2],
    /// Whether a message that parses either way has been read without an answer.
    is_assumed: bool,
}

impl Verdict {
    pub fn proven(self, declared: bool) -> Option<bool> {
        self.proven[usize::from(declared)]
    }

    pub fn prove(&mut self, declared: bool, actual: bool) {
        self.proven[usize::from(declared)] = Some(actual);
        self.is_assumed = false;
    }

    fn answer(self, declared: bool) -> bool {
        self.proven(declared).unwrap_or(declared)
    }

    /// Says whether earlier messages were misread.
    fn hear(&mut self, declared: bool, evidence: Evidence) -> bool {
        match evidence {
            Evidence::For(actual) => {
                let was_misread = self.is_assumed && actual != declared;
                self.prove(declared, actual);
                return was_misread;
            }
            Evidence::Either => self.is_assumed = true,
            Evidence::Neither => {}
        }
        false
    }
}

/// The question of the width of AS numbers.
impl Verdict {
    /// Whether the AS numbers in these attributes are wide. For a table dump, whose entries are not read again.
    pub fn has_wide_asns(&mut self, attributes: &[u8], declared: bool, notes: &mut Notes) -> bool {
        self.examine_as_path(attributes, declared, notes);
        self.answer(declared)
    }

    /// Says whether earlier messages were misread.
    fn examine_as_path(&mut self, attributes: &[u8], declared: bool, notes: &mut Notes) -> bool {
        if self.proven(declared) == Some(declared) {
            return false;
        }
        let as_path =
            Attributes { rest: attributes }.find(|attribute| attribute.code == code::AS_PATH);
        let Some(as_path) = as_path.filter(|as_path| !as_path.value.is_empty()) else {
            return false;
        };
        let is_open = self.proven(declared).is_none();
        let was_misread = is_open && self.hear(declared, width_evidence(as_path.value, declared));
        notes.guessed_as_width += u64::from(self.answer(declared) != declared);
        was_misread
    }
}

/// A message that was applied before it was known how to read it.
pub(crate) struct Kept {
    pub body: Vec<u8>,
    pub time: u32,
    pub declared: Dialect,
    pub read_as: Dialect,
}

/// What is known of how one session writes one table.
#[derive(Default)]
pub(crate) struct Reading {
    path_ids: PerFamily<Verdict>,
    wide_asns: Verdict,
    kept: Vec<Kept>,
    kept_bytes: usize,
}

impl Reading {
    /// How to read a message that declares so.
    pub fn dialect(&self, declared: Dialect) -> Dialect {
        let mut dialect = declared;
        dialect.path_ids =
            PerFamily::from_fn(|family| self.path_ids[family].answer(declared.path_ids[family]));
        dialect.encoding.wide_asns = self.wide_asns.answer(declared.encoding.wide_asns);
        dialect
    }

    /// For a sender that is known to change the width from one message to the next.
    pub fn forget_as_width(&mut self) {
        self.wide_asns = Verdict::default();
    }

    /// Learns what an UPDATE shows. Returns the earlier ones that must be undone and read again.
    pub fn examine(
        &mut self,
        body: &[u8],
        declared: Dialect,
        time: u32,
        notes: &mut Notes,
    ) -> Vec<Kept> {
        let mut reader = Reader::new(body, "");
        let (Ok(withdrawn), Ok(attributes)) = (reader.counted(), reader.counted()) else {
            return Vec::new();
        };
        let mut was_misread = false;
        let mut has_other_ids = false;
        let own_lists = [
            (Family::Ipv4, Purpose::Withdraw, withdrawn),
            (Family::Ipv4, Purpose::Announce, reader.rest),
        ];
        let lists = own_lists.into_iter().chain(multiprotocol_lists(attributes));
        for (family, purpose, list) in lists.filter(|(.., list)| !list.is_empty()) {
            let verdict = &mut self.path_ids[family];
            let form = declared.form(family, purpose);
            if verdict.proven(form.path_ids).is_none() {
                was_misread |= verdict.hear(form.path_ids, path_id_evidence(list, form));
            }
            has_other_ids |= verdict.answer(form.path_ids) != form.path_ids;
        }
        notes.guessed_path_ids += u64::from(has_other_ids);
        was_misread |=
            self.wide_asns
                .examine_as_path(attributes, declared.encoding.wide_asns, notes);
        if self.kept.is_empty() && !self.is_assuming() {
            return Vec::new();
        }
        self.keep(body, declared, time, was_misread)
    }

    fn is_assuming(&self) -> bool {
        self.wide_asns.is_assumed || self.path_ids.0.iter().any(|verdict| verdict.is_assumed)
    }

    /// Every message from the first doubtful one on is kept, since their order matters.
    #[cold]
    fn keep(&mut self, body: &[u8], declared: Dialect, time: u32, was_misread: bool) -> Vec<Kept> {
        let misread = if was_misread {
            std::mem::take(&mut self.kept)
        } else {
            Vec::new()
        };
        let again = misread.iter().map(|old| Kept {
            body: old.body.clone(),
            read_as: self.dialect(old.declared),
            ..*old
        });
        let again: Vec<Kept> = again.collect();
        self.kept.extend(again);
        self.kept.push(Kept {
            body: body.into(),
            time,
            declared,
            read_as: self.dialect(declared),
        });
        self.kept_bytes += size_of::<Kept>() + body.len();
        if self.kept_bytes > MOST_KEPT_BYTES {
            self.stop_assuming(declared);
        }
        if !self.is_assuming() {
            self.kept = Vec::new();
            self.kept_bytes = 0;
        }
        misread
    }

    fn stop_assuming(&mut self, declared: Dialect) {
        let questions = self.path_ids.0.iter_mut().zip(declared.path_ids.0);
        for (verdict, declared) in
            questions.chain([(&mut self.wide_asns, declared.encoding.wide_asns)])
        {
            if verdict.is_assumed {
                verdict.prove(declared, declared);
            }
        }
    }

    /// See [`Verdict::has_wide_asns`].
    pub fn has_wide_asns(&mut self, attributes: &[u8], declared: bool, notes: &mut Notes) -> bool {
        self.wide_asns.has_wide_asns(attributes, declared, notes)
    }

    /// Whether path ids were declared, and have proven to be absent.
    pub fn lacks_path_ids(&self) -> bool {
        self.path_ids
            .0
            .iter()
            .any(|verdict| verdict.proven(true) == Some(false))
    }
}

/// The prefixes in MP_REACH and MP_UNREACH.
fn multiprotocol_lists(attributes: &[u8]) -> impl Iterator<Item = (Family, Purpose, &[u8])> {
    let multiprotocol = Attributes { rest: attributes }
        .filter(|one| matches!(one.code, code::MP_REACH | code::MP_UNREACH));
    multiprotocol.filter_map(|attribute| {
        let mut reader = Reader::new(attribute.value, "");
        let family = AfiSafi(reader.u16().ok()?, reader.u8().ok()?).stored()?;
        if attribute.code == code::MP_UNREACH {
            return Some((family, Purpose::Withdraw, reader.rest));
        }
        let _next_hop = reader.short_counted().ok()?;
        let _reserved = reader.u8().ok()?;
        Some((family, Purpose::Announce, reader.rest))
    })
}

/// Damage can make a list parse the other way by chance, so that reading must also look as a router's would.
fn path_id_evidence(list: &[u8], declared: Form) -> Evidence {
    let other = Form {
        path_ids: !declared.path_ids,
        ..declared
    };
    let fits_other = Nlri::parse_recorded(list, other).is_ok_and(Nlri::is_plausible);
    let fits_declared =
        Nlri::parse_recorded(list, declared).is_ok_and(|nlri| !(fits_other && nlri.is_odd()));
    Evidence::weigh(declared.path_ids, fits_declared, fits_other)
}

/// Half of a 4-byte number is often 0, which tells a damaged path from a narrow one.
fn width_evidence(as_path: &[u8], declared: bool) -> Evidence {
    let mut path = PathBuilder::default();
    let fits_declared = path.read(as_path, declared);
    let fits_other = path.read(as_path, !declared) && !path.contains(0);
    Evidence::weigh(declared, fits_declared, fits_other)
}
