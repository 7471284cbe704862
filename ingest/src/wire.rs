//! What a reader of stored tables shares with the feeds, since its bytes are checked in the same way.

use rib::{Batch, SetId};

use crate::attrs::{AttrDecoder, Encoding};
pub use crate::feed::printable;
pub use crate::nlri::read_prefix;
pub use crate::reader::Reader;
use crate::{DecodeError, Notes};

/// Checks attribute sets that are said to be in the stored form.
#[derive(Default)]
pub struct SetChecker(AttrDecoder);

impl SetChecker {
    /// Adds a set to a batch, unless it is malformed.
    pub fn add_set(&mut self, batch: &mut Batch, bytes: &[u8]) -> Result<SetId, DecodeError> {
        self.0.add_set(batch, bytes, Encoding { wide_asns: true, lenient: true }, &mut Notes::default())
    }
}
