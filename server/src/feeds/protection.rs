//! TCP MD5 (RFC 2385) and TTL security (RFC 5082), which are options of Linux's sockets that no crate wraps.

use std::io;
use std::net::IpAddr;
use std::os::fd::{AsFd, AsRawFd};

use libc::{IPPROTO_IP, IPPROTO_IPV6, IPPROTO_TCP, c_int};
use socket2::{SockRef, Socket};

use crate::settings::Peer;

#[expect(unsafe_code)]
fn set_option(socket: &impl AsFd, level: c_int, name: c_int, value: &[u8]) -> io::Result<()> {
    // SAFETY: the descriptor is open, and the kernel reads no more than the length that it is given.
    let result = unsafe {
        libc::setsockopt(
            socket.as_fd().as_raw_fd(),
            level,
            name,
            value.as_ptr().cast(),
            value.len() as u32,
        )
    };
    if result == 0 {
        Ok(())
    } else {
        Err(io::Error::last_os_error())
    }
}

/// The TTL that the SYN of an accepted connection arrived with, if the kernel kept it.
#[expect(unsafe_code)]
fn ttl_of_syn(socket: &impl AsFd) -> Option<u8> {
    let (mut headers, mut length) = ([0u8; 512], 512);
    // SAFETY: the descriptor is open, and the kernel writes no more than `length` bytes.
    let result = unsafe {
        libc::getsockopt(
            socket.as_fd().as_raw_fd(),
            IPPROTO_TCP,
            libc::TCP_SAVED_SYN,
            headers.as_mut_ptr().cast(),
            &mut length,
        )
    };
    (result == 0 && length >= 20).then(|| headers[if headers[0] >> 4 == 4 { 8 } else { 7 }])
}

/// Sets a peer's password, or with an empty one removes it.
fn set_key(socket: &impl AsFd, address: IpAddr, password: &str) -> io::Result<()> {
    // The layout of `struct tcp_md5sig`: a socket address, the key's length at 130 and the key at 136.
    let mut option = [0; 216];
    let is_ipv6_socket = SockRef::from(socket).local_addr()?.is_ipv6();
    option[..2].copy_from_slice(
        &(if is_ipv6_socket {
            libc::AF_INET6
        } else {
            libc::AF_INET
        } as u16)
            .to_ne_bytes(),
    );
    match (address, is_ipv6_socket) {
        (IpAddr::V4(address), false) => option[4..8].copy_from_slice(&address.octets()),
        (IpAddr::V4(address), true) => {
            option[8..24].copy_from_slice(&address.to_ipv6_mapped().octets())
        }
        (IpAddr::V6(address), true) => option[8..24].copy_from_slice(&address.octets()),
        (IpAddr::V6(_), false) => return Ok(()),
    }
    option[130..132].copy_from_slice(&(password.len() as u16).to_ne_bytes());
    option[136..]
        .iter_mut()
        .zip(password.bytes())
        .for_each(|(place, byte)| *place = byte);
    set_option(socket, IPPROTO_TCP, libc::TCP_MD5SIG, &option).map_err(|error| {
        io::Error::new(
            error.kind(),
            format!("cannot set the TCP MD5 password of {address}: {error}"),
        )
    })
}

/// Changes a listener's passwords from those of `old` to those of `new`.
pub fn set_keys(listener: &Socket, old: &[Peer], new: &[Peer]) -> io::Result<()> {
    for (peer, password) in new
        .iter()
        .filter_map(|peer| Some((peer, peer.password.as_ref()?)))
    {
        set_key(listener, peer.address, password)?;
    }
    let is_kept = |address| {
        new.iter()
            .any(|peer| peer.address == address && peer.password.is_some())
    };
    old.iter()
        .filter(|peer| peer.password.is_some() && !is_kept(peer.address))
        .try_for_each(|peer| set_key(listener, peer.address, ""))
}

/// We always send with the highest TTL, which suits a peer that checks it and one that is far away.
fn send_far(socket: SockRef<'_>) -> io::Result<()> {
    if socket.local_addr()?.is_ipv6() {
        socket.set_unicast_hops_v6(255)?;
    }
    socket.set_ttl_v4(255)
}

pub fn prepare_listener(listener: &Socket) -> io::Result<()> {
    // Without the SYN, the TTL is still checked from the accept on.
    let _ = set_option(
        listener,
        IPPROTO_TCP,
        libc::TCP_SAVE_SYN,
        &1i32.to_ne_bytes(),
    );
    send_far(listener.into())
}

fn least_ttl(peer: &Peer) -> Option<u8> {
    peer.ttl_security.map(|hops| 255 - (hops - 1))
}

fn require_ttl(socket: &impl AsFd, peer: &Peer) -> io::Result<()> {
    let (level, name) = if peer.address.is_ipv4() {
        (IPPROTO_IP, libc::IP_MINTTL)
    } else {
        (IPPROTO_IPV6, libc::IPV6_MINHOPCOUNT)
    };
    least_ttl(peer).map_or(Ok(()), |least| {
        set_option(socket, level, name, &i32::from(least).to_ne_bytes())
    })
}

pub fn prepare_outbound(socket: &impl AsFd, peer: &Peer) -> io::Result<()> {
    send_far(socket.into())?;
    peer.password
        .as_ref()
        .map_or(Ok(()), |password| set_key(socket, peer.address, password))?;
    require_ttl(socket, peer)
}

/// Refuses a connection that came from too far away.
pub fn check_accepted(socket: &impl AsFd, peer: &Peer) -> io::Result<()> {
    match ttl_of_syn(socket).zip(least_ttl(peer)) {
        Some((ttl, least)) if ttl < least => Err(io::Error::other(format!(
            "its TTL is {ttl}, and ttl_security asks for {least}"
        ))),
        _ => require_ttl(socket, peer),
    }
}
