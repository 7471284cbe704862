//! Checks the attribute sets of a saved table, as those of a feed are checked.

use rib::attrs::Details;
use rib::attrs::wire::{Attributes, code};
use rib::{Batch, SetId};

use crate::attrs::{AttrDecoder, Encoding};
use crate::{DecodeError, Notes};

/// Checks attribute sets that are said to be in the stored form.
#[derive(Default)]
pub struct SetChecker(AttrDecoder);

impl SetChecker {
    /// Adds a set to a batch, unless it is malformed.
    pub fn add_set(&mut self, batch: &mut Batch, bytes: &[u8]) -> Result<SetId, DecodeError> {
        let (encoding, notes) = (Encoding::recorded(true), &mut Notes::default());
        let Some(details) =
            Attributes { rest: bytes }.find(|attribute| attribute.code == code::DETAILS)
        else {
            return self.0.add_set(batch, bytes, encoding, notes);
        };
        let details = Details::read(details.value).ok_or(DecodeError::Attribute(code::DETAILS))?;
        let mut stored = self.0.normalise(bytes, encoding, notes)?.to_vec();
        details.write(&mut stored);
        Ok(batch.add_set(&stored)?)
    }
}
