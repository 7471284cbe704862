//! One TCP connection of a feed.

use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Shutdown};
use std::time::Duration;

use ingest::Endpoints;
use parking_lot::Mutex;
use socket2::{SockRef, TcpKeepalive};
use tokio::net::TcpStream;
use tokio::sync::Notify;

/// It holds the longest BGP message. It grows only for a longer BMP message.
const BUFFER_BYTES: usize = 64 << 10;

/// With less than this left, a connection that has to wait gives its buffer back.
const IDLE_BYTES: usize = 4 << 10;

enum Ending {
    /// The feed has closed it, and forgotten it.
    Closed,
    /// Writing failed.
    Broken(String),
}

pub struct Link {
    stream: TcpStream,
    ending: Mutex<Option<Ending>>,
    ended: Notify,
}

impl Link {
    pub fn new(stream: TcpStream) -> Link {
        // BMP has no keepalive of its own, so only TCP can tell that a router is dead.
        let probes = TcpKeepalive::new()
            .with_time(Duration::from_secs(60))
            .with_interval(Duration::from_secs(10));
        let _ = SockRef::from(&stream).set_tcp_keepalive(&probes.with_retries(6));
        let _ = stream.set_nodelay(true);
        Link {
            stream,
            ending: Mutex::new(None),
            ended: Notify::new(),
        }
    }

    pub fn endpoints(&self, remote: IpAddr, outbound: bool) -> Endpoints {
        let local = self
            .stream
            .local_addr()
            .unwrap_or((Ipv4Addr::LOCALHOST, 0).into());
        let remote_port = self.stream.peer_addr().map_or(0, |address| address.port());
        Endpoints {
            local: (local.ip().to_canonical(), local.port()).into(),
            remote: (remote, remote_port).into(),
            outbound,
        }
    }

    /// So little is ever sent that a full socket means a peer that has stopped reading.
    pub fn send(&self, bytes: &[u8]) {
        let cause = match SockRef::from(&self.stream).send(bytes) {
            Ok(length) if length == bytes.len() => return,
            // Reading finds this too, after it has taken what the peer sent before.
            Err(error) if error.kind() != ErrorKind::WouldBlock => return,
            _ => "it does not read what we send".into(),
        };
        self.ending.lock().get_or_insert(Ending::Broken(cause));
        self.ended.notify_one();
    }

    pub fn close(&self) {
        *self.ending.lock() = Some(Ending::Closed);
        self.ended.notify_one();
    }

    /// Offers the input to `take`, which says how much it took. Returns why it ended and how many bytes were left,
    /// unless the feed closed it.
    pub async fn read(&self, mut take: impl FnMut(&[u8]) -> usize) -> Option<(String, usize)> {
        let (mut buffer, mut start) = (Vec::new(), 0);
        loop {
            let ending = self.ending.lock().take();
            match ending {
                Some(Ending::Closed) => return None,
                Some(Ending::Broken(cause)) => return Some((cause, 0)),
                None => {}
            }
            let taken = if start < buffer.len() {
                take(&buffer[start..])
            } else {
                0
            };
            start += taken;
            if taken > 0 || self.ending.lock().is_some() {
                tokio::task::yield_now().await;
                continue;
            }
            buffer.drain(..std::mem::take(&mut start));
            tokio::select! {
                biased;
                () = self.ended.notified() => continue,
                _ = self.stream.readable() => {}
            }
            let wanted = if buffer.len() < BUFFER_BYTES {
                BUFFER_BYTES
            } else {
                2 * buffer.len()
            };
            buffer.shrink_to(wanted);
            buffer.reserve_exact(wanted - buffer.len());
            match self.stream.try_read_buf(&mut buffer) {
                Ok(0) => return Some(("it closed the connection".into(), buffer.len())),
                // Thousands of sessions are idle for most of the time.
                Err(error)
                    if error.kind() == ErrorKind::WouldBlock && buffer.len() < IDLE_BYTES =>
                {
                    buffer = buffer.clone()
                }
                Err(error) if error.kind() != ErrorKind::WouldBlock => {
                    return Some((error.to_string(), buffer.len()));
                }
                _ => {}
            }
        }
    }

    /// Reads on for a moment, since closing with unread input resets the connection and loses the NOTIFICATION.
    pub async fn linger(&self) {
        let _ = SockRef::from(&self.stream).shutdown(Shutdown::Write);
        let drain = async {
            while self.stream.readable().await.is_ok() {
                // In the `match`, the buffer would be part of every connection's task.
                let read = self.stream.try_read(&mut [0; 8192]);
                match read {
                    Ok(1..) => tokio::task::yield_now().await,
                    Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                    _ => break,
                }
            }
        };
        let _ = tokio::time::timeout(Duration::from_secs(1), drain).await;
    }
}
