//! The field of three bytes in which a route has an MPLS label or a VNI.

/// One such field, as it came.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub(crate) u32);

impl Label {
    /// That of a route without one.
    pub const NONE: Label = Label(u32::MAX);

    /// The field with these bytes.
    pub fn from_bytes([high, middle, low]: [u8; 3]) -> Label {
        Label(u32::from_be_bytes([0, high, middle, low]))
    }

    /// Its bytes.
    pub fn to_bytes(self) -> [u8; 3] {
        let [_, bytes @ ..] = self.0.to_be_bytes();
        bytes
    }

    /// Its first 20 bits.
    pub fn mpls(self) -> u32 {
        self.0 >> 4
    }

    /// All 24 (RFC 8365, 5.1.3).
    pub fn vni(self) -> u32 {
        self.0
    }

    /// Whether it says that it is the last of a stack.
    pub fn is_bottom(self) -> bool {
        self.0 & 1 != 0
    }
}
