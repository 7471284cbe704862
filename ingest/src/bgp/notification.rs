//! NOTIFICATION messages (RFC 4271, 4486, 6608 and 9003).

use std::fmt;

use rib::attrs::wire::Attributes;
use rib::text::printable;

use crate::DecodeError;
use crate::nlri::PREFIX;
use crate::reader::Reader;

/// Why a session ends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Notification {
    pub code: u8,
    pub subcode: u8,
    pub data: Vec<u8>,
}

/// Declares the kinds that are sent from here, and names them.
macro_rules! kinds {
    ($($($constant:ident)? ($code:literal, $subcode:literal) $name:literal,)+) => {
        impl Notification {
            $($(pub const $constant: Notification = Notification { code: $code, subcode: $subcode, data: Vec::new() };)?)+

            fn name(&self) -> &'static str {
                match (self.code, self.subcode) {
                    $(($code, $subcode) => $name,)+
                    (1, _) => "message header error",
                    (2, _) => "OPEN message error",
                    (3, _) => "UPDATE message error",
                    (5, _) => "state machine error",
                    (6, _) => "cease",
                    _ => "unknown error",
                }
            }
        }
    };
}

kinds! {
    NOT_SYNCHRONIZED (1, 1) "connection not synchronized",
    BAD_LENGTH (1, 2) "bad message length",
    BAD_TYPE (1, 3) "bad message type",
    MALFORMED_OPEN (2, 0) "malformed OPEN",
    BAD_VERSION (2, 1) "unsupported version",
    BAD_PEER_AS (2, 2) "bad peer AS",
    BAD_IDENTIFIER (2, 3) "bad BGP identifier",
    BAD_PARAMETER (2, 4) "unsupported optional parameter",
    BAD_HOLD_TIME (2, 6) "unacceptable hold time",
    (2, 7) "unsupported capability",
    (2, 11) "role mismatch",
    MALFORMED_ATTRIBUTES (3, 1) "malformed attribute list",
    UNKNOWN_WELL_KNOWN (3, 2) "unrecognized well-known attribute",
    BAD_OPTIONAL_ATTRIBUTE (3, 9) "optional attribute error",
    BAD_NETWORK (3, 10) "invalid network field",
    HOLD_TIMER_EXPIRED (4, 0) "hold timer expired",
    UNEXPECTED_IN_OPEN_SENT (5, 1) "unexpected message in OpenSent",
    UNEXPECTED_IN_OPEN_CONFIRM (5, 2) "unexpected message in OpenConfirm",
    UNEXPECTED_IN_ESTABLISHED (5, 3) "unexpected message in Established",
    TOO_MANY_PREFIXES (6, 1) "maximum number of prefixes reached",
    SHUTDOWN (6, 2) "administrative shutdown",
    DECONFIGURED (6, 3) "peer de-configured",
    (6, 4) "administrative reset",
    REJECTED (6, 5) "connection rejected",
    RECONFIGURED (6, 6) "configuration change",
    COLLISION (6, 7) "connection collision resolution",
    OUT_OF_RESOURCES (6, 8) "out of resources",
    (6, 9) "hard reset",
    (6, 10) "BFD down",
    BAD_REFRESH_LENGTH (7, 1) "invalid ROUTE-REFRESH length",
    (8, 0) "send hold timer expired",
}

impl Notification {
    pub fn parse(body: &[u8]) -> Result<Notification, DecodeError> {
        let mut reader = Reader::new(body, "the NOTIFICATION");
        Ok(Notification {
            code: reader.u8()?,
            subcode: reader.u8()?,
            data: reader.rest.into(),
        })
    }

    /// With as much of `data` as a peer without extended messages takes.
    pub fn with(self, data: &[u8]) -> Notification {
        Notification {
            data: data[..data.len().min(4000)].into(),
            ..self
        }
    }

    /// A shutdown, with a short message for the peer's operator.
    pub fn shutdown(message: &str) -> Notification {
        Notification::SHUTDOWN.with(&[&[message.len() as u8], message.as_bytes()].concat())
    }

    /// For an UPDATE whose routes cannot all be told, which RFC 7606 leaves no milder answer to.
    pub fn for_update(error: DecodeError, body: &[u8]) -> Notification {
        let attribute = |code: u8| {
            let mut reader = Reader::new(body, "");
            let rest = reader
                .counted()
                .and_then(|_withdrawn| reader.counted())
                .unwrap_or_default();
            let mut bytes = Vec::new();
            Attributes { rest }
                .filter(|one| one.code == code)
                .take(1)
                .for_each(|one| one.write(&mut bytes));
            bytes
        };
        match error {
            DecodeError::UnknownWellKnown(code) => {
                Notification::UNKNOWN_WELL_KNOWN.with(&attribute(code))
            }
            DecodeError::Attribute(code) => {
                Notification::BAD_OPTIONAL_ATTRIBUTE.with(&attribute(code))
            }
            DecodeError::PrefixLength(_) | DecodeError::Cut(PREFIX) => Notification::BAD_NETWORK,
            _ => Notification::MALFORMED_ATTRIBUTES,
        }
    }

    pub fn is_deconfiguration(&self) -> bool {
        (self.code, self.subcode)
            == (
                Notification::DECONFIGURED.code,
                Notification::DECONFIGURED.subcode,
            )
    }
}

impl fmt::Display for Notification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "NOTIFICATION {}/{} ({})",
            self.code,
            self.subcode,
            self.name()
        )?;
        match (self.code, self.subcode, self.data.split_first()) {
            (6, 2 | 4, Some((&length @ 1.., text))) => {
                write!(
                    f,
                    ": \"{}\"",
                    printable(text.get(..length.into()).unwrap_or(text))
                )
            }
            _ => Ok(()),
        }
    }
}
