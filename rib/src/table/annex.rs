//! What the tiles of some families have besides keys and routes. It is a type, so that unicast pays nothing for it.

use triomphe::Arc;

use super::digest::Digest;
use super::labels::Labels;

pub(crate) trait Annex: Clone + Default + Send + Sync + 'static {
    #[inline(always)]
    fn labels(&self) -> Option<&Labels> {
        None
    }

    #[inline(always)]
    fn labels_mut(&mut self) -> Option<&mut Labels> {
        None
    }

    #[inline(always)]
    fn digest(&self) -> Option<&Digest> {
        None
    }

    #[inline(always)]
    fn digest_mut(&mut self) -> Option<&mut Digest> {
        None
    }
}

impl Annex for () {}

#[derive(Clone, Default)]
pub(crate) struct LabelsAndDigest(Arc<Labels>, Digest);

impl Annex for LabelsAndDigest {
    #[inline(always)]
    fn labels(&self) -> Option<&Labels> {
        Some(&self.0)
    }

    #[inline(always)]
    fn labels_mut(&mut self) -> Option<&mut Labels> {
        Some(Arc::make_mut(&mut self.0))
    }

    #[inline(always)]
    fn digest(&self) -> Option<&Digest> {
        Some(&self.1)
    }

    #[inline(always)]
    fn digest_mut(&mut self) -> Option<&mut Digest> {
        Some(&mut self.1)
    }
}
