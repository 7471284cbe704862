//! The well-known communities that change how a path is ranked or installed.

/// The path is about to go away, and should lose to any other (RFC 8326).
pub const GRACEFUL_SHUTDOWN: u32 = 0xffff_0000;
/// The path is kept from a router that is down (RFC 9494).
pub const LLGR_STALE: u32 = 0xffff_0006;
/// Its traffic is to be dropped (RFC 7999).
pub const BLACKHOLE: u32 = 0xffff_029a;
