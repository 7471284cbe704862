//! The framing of path attributes (RFC 4271, section 4.3).

/// Attribute type codes.
#[allow(missing_docs)]
pub mod code {
    pub const ORIGIN: u8 = 1;
    pub const AS_PATH: u8 = 2;
    pub const NEXT_HOP: u8 = 3;
    pub const MED: u8 = 4;
    pub const LOCAL_PREF: u8 = 5;
    pub const ATOMIC_AGGREGATE: u8 = 6;
    pub const AGGREGATOR: u8 = 7;
    pub const COMMUNITIES: u8 = 8;
    pub const ORIGINATOR_ID: u8 = 9;
    pub const CLUSTER_LIST: u8 = 10;
    pub const MP_REACH: u8 = 14;
    pub const MP_UNREACH: u8 = 15;
    pub const EXTENDED_COMMUNITIES: u8 = 16;
    pub const AS4_PATH: u8 = 17;
    pub const AS4_AGGREGATOR: u8 = 18;
    pub const PMSI_TUNNEL: u8 = 22;
    pub const AIGP: u8 = 26;
    pub const LARGE_COMMUNITIES: u8 = 32;
    pub const ONLY_TO_CUSTOMER: u8 = 35;
    pub const PREFIX_SID: u8 = 40;
    /// Only in a stored set, where no MP_UNREACH can be. See [`Details`](crate::attrs::Details).
    pub const DETAILS: u8 = MP_UNREACH;
}

/// Bits of an attribute's flags.
#[allow(missing_docs)]
pub mod flag {
    pub const OPTIONAL: u8 = 0x80;
    pub const TRANSITIVE: u8 = 0x40;
    pub const EXTENDED_LENGTH: u8 = 0x10;
}

/// One attribute, its value not yet checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attribute<'a> {
    /// See [`flag`].
    pub flags: u8,
    /// See [`code`].
    pub code: u8,
    /// The bytes after the length.
    pub value: &'a [u8],
}

impl Attribute<'_> {
    /// Appends the attribute. A value of over 65535 bytes makes a set that the store refuses.
    pub fn write(&self, out: &mut Vec<u8>) {
        let [high, low] = (self.value.len() as u16).to_be_bytes();
        if self.value.len() > 255 || self.flags & flag::EXTENDED_LENGTH != 0 {
            out.extend_from_slice(&[self.flags | flag::EXTENDED_LENGTH, self.code, high, low]);
        } else {
            out.extend_from_slice(&[self.flags, self.code, low]);
        }
        out.extend_from_slice(self.value);
    }
}

/// The attributes in a run of bytes. It stops before one that is cut short.
#[derive(Clone)]
pub struct Attributes<'a> {
    /// What is left. At the end it is empty unless the framing is broken.
    pub rest: &'a [u8],
}

impl<'a> Iterator for Attributes<'a> {
    type Item = Attribute<'a>;

    fn next(&mut self) -> Option<Attribute<'a>> {
        let (&[flags, code, length], rest) = self.rest.split_first_chunk()?;
        let (length, rest) = if flags & flag::EXTENDED_LENGTH == 0 {
            (length.into(), rest)
        } else {
            let (&low, rest) = rest.split_first()?;
            (u16::from_be_bytes([length, low]), rest)
        };
        let (value, rest) = rest.split_at_checked(usize::from(length))?;
        self.rest = rest;
        Some(Attribute { flags, code, value })
    }
}
