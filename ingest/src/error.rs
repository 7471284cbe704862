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
    /// It has routes in the named form, which is not read.
    #[error("{0} is not read")]
    Unread(&'static str),
    /// The table cannot take the attributes.
    #[error(transparent)]
    TooLong(#[from] rib::TooLong),
    /// The table cannot take the peer or the view.
    #[error("{}", explain_limit(*.0))]
    NoRoom(#[from] rib::NoRoom),
}

/// Names the setting that a limit comes from.
pub fn explain_limit(full: rib::NoRoom) -> String {
    match full {
        rib::NoRoom::Peers(_) => format!("{full} of --max-peers"),
        rib::NoRoom::Views(_) => format!("{full} of --max-views"),
    }
}

/// What a fault in a recorded message does to the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Its routes are taken as withdrawn, as a router takes them (RFC 7606).
    Withdrawn(DecodeError),
    /// Changes to the table may be lost.
    Lost(DecodeError),
    /// The same, for one family alone.
    LostIn(rib::Family, DecodeError),
    /// It was skipped, and held no routes.
    Harmless(DecodeError),
}

impl Fault {
    pub(crate) fn of_attributes(error: DecodeError) -> Fault {
        if matches!(error, DecodeError::TooLong(_)) {
            Fault::Lost(error)
        } else {
            Fault::Withdrawn(error)
        }
    }

    /// What was wrong.
    pub fn cause(self) -> DecodeError {
        let (Fault::Withdrawn(cause)
        | Fault::Lost(cause)
        | Fault::LostIn(_, cause)
        | Fault::Harmless(cause)) = self;
        cause
    }
}

impl From<DecodeError> for Fault {
    fn from(error: DecodeError) -> Fault {
        Fault::Lost(error)
    }
}

impl From<rib::NoRoom> for Fault {
    fn from(error: rib::NoRoom) -> Fault {
        Fault::Lost(error.into())
    }
}
