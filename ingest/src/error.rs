//! What can be wrong with one message or record.

/// Why a message or record cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    /// The bytes end inside the named part.
    #[error("{0} is cut short")]
    Cut(&'static str),
    /// Bytes are left after the named part.
    #[error("there are stray bytes after {0}")]
    Trailing(&'static str),
    /// The named field has a value that it cannot have.
    #[error("{0} is invalid")]
    Invalid(&'static str),
    /// A prefix is longer than an address.
    #[error("a prefix has length {0}")]
    PrefixLength(u8),
    /// The attribute with this code has a wrong length or content.
    #[error("attribute {0} is malformed")]
    Attribute(u8),
    /// An attribute that every router is said to know is not known here.
    #[error("attribute {0} is unknown and not optional")]
    UnknownWellKnown(u8),
    /// Routes are announced without the named attribute.
    #[error("{0} is missing")]
    Missing(&'static str),
    /// A RIB entry names a peer that no PEER_INDEX_TABLE listed.
    #[error("peer {0} is not in the peer index")]
    UnknownPeer(u16),
    /// The table cannot take the attributes.
    #[error(transparent)]
    Store(#[from] rib::StoreError),
    /// The table cannot take the peer or the view.
    #[error(transparent)]
    NoRoom(#[from] rib::NoRoom),
}
