//! How the source of ROAs is doing.

#[derive(Clone, Default)]
pub struct RoaStatus {
    /// When the present set was made: the time that its file gives or else has, or when the cache last confirmed it.
    pub updated: Option<u32>,
    /// How many entries of the file are dropped as expired.
    pub expired: usize,
    pub failures: u64,
    /// Whether a cache has answered on a connection that is open.
    pub is_connected: bool,
    /// Why the last attempt failed, if it did.
    pub error: Option<String>,
}
