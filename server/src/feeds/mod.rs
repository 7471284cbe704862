//! The sockets of BGP, BMP and FPM, on threads of their own so that no reply delays a keepalive.
//!
//! Each connection reads into one small buffer, and reads again only once the table has taken it. A
//! feed that is faster than the table is therefore slowed by TCP.

mod fpm;
mod link;
mod protection;
mod throttle;

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context as _, Result};
use ingest::{Action, Context, Feed, LinkId};
use parking_lot::Mutex;
use socket2::{Domain, Socket, Type};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tracing::{info, warn};

use self::link::Link;
use self::throttle::Throttle;
use crate::accept::survive_accept_error;
use crate::daemon::{Daemon, Phase, Protocols};
use crate::settings::Peer;
use crate::threads::Supervisor;

const TICK: Duration = Duration::from_millis(100);

/// One thread at a time applies batches, and this many keep it busy.
const MOST_THREADS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Protocol {
    Bgp,
    Bmp,
}

impl Protocol {
    fn shared(self, protocols: &Protocols) -> &dyn Feed {
        match self {
            Protocol::Bgp => &protocols.speaker,
            Protocol::Bmp => &protocols.station,
        }
    }

    fn of(self, protocols: &mut Protocols) -> &mut dyn Feed {
        match self {
            Protocol::Bgp => &mut protocols.speaker,
            Protocol::Bmp => &mut protocols.station,
        }
    }
}

/// The listeners. Connections wait in the kernel until [`Listeners::serve`] is called.
pub struct Listeners {
    bgp: Option<Socket>,
    bmp: Option<Socket>,
    fpm: Option<Socket>,
}

fn listen(
    name: &str,
    address: SocketAddr,
    prepare: impl FnOnce(&Socket) -> io::Result<()>,
) -> Result<Socket> {
    let bind = || {
        let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
        socket.set_reuse_address(true)?;
        socket.set_nonblocking(true)?;
        socket.bind(&address.into())?;
        prepare(&socket)?;
        socket.listen(1024)?;
        info!(
            "{name} listens on {}",
            socket.local_addr()?.as_socket().unwrap_or(address)
        );
        io::Result::Ok(socket)
    };
    bind().with_context(|| format!("cannot listen for {name} on {address}"))
}

impl Listeners {
    pub fn bind(daemon: &Daemon) -> Result<Listeners> {
        let settings = daemon.settings();
        let protect = |socket: &Socket| {
            protection::prepare_listener(socket)
                .and_then(|()| protection::set_keys(socket, &[], &settings.peers))
        };
        Ok(Listeners {
            bgp: settings
                .bgp_listen
                .map(|address| listen("BGP", address, protect))
                .transpose()?,
            bmp: settings
                .bmp_listen
                .map(|address| listen("BMP", address, |_| Ok(())))
                .transpose()?,
            fpm: settings
                .fpm_listen
                .map(|address| listen("FPM", address, |_| Ok(())))
                .transpose()?,
        })
    }

    /// Another handle of the BGP listener, for changing its passwords.
    pub fn keyring(&self) -> io::Result<Keyring> {
        self.bgp
            .as_ref()
            .map(Socket::try_clone)
            .transpose()
            .map(Keyring)
    }

    /// Follows the routers until the daemon stops.
    pub fn serve(self, daemon: Arc<Daemon>, supervisor: Supervisor) -> io::Result<()> {
        let threads = std::thread::available_parallelism()
            .map_or(1, usize::from)
            .min(MOST_THREADS);
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(threads)
            .thread_name("feeds")
            .enable_all()
            .build()?;
        runtime.block_on(async {
            let (mut stop, has_station) = (daemon.stop_signal(), self.bmp.is_some());
            let feeds = Arc::new(Feeds {
                daemon,
                supervisor,
                links: Mutex::default(),
                next_link: AtomicU64::new(0),
                throttle: Mutex::default(),
            });
            for (protocol, socket) in [(Protocol::Bgp, self.bgp), (Protocol::Bmp, self.bmp)] {
                let listener = socket
                    .map(|socket| TcpListener::from_std(socket.into()))
                    .transpose()?;
                listener
                    .into_iter()
                    .for_each(|listener| feeds.spawn(feeds.clone().accept(protocol, listener)));
            }
            if let Some(socket) = self.fpm {
                feeds.spawn(
                    feeds
                        .clone()
                        .accept_fpm(TcpListener::from_std(socket.into())?),
                );
            }
            while tokio::time::timeout(TICK, stop.reached(Phase::Draining))
                .await
                .is_err()
            {
                feeds.event(|protocols, context| protocols.speaker.tick(context));
                // Without a listener no router can come back, so saved routes stay.
                if has_station {
                    feeds.event(|protocols, context| protocols.station.tick(context));
                }
                feeds.forget_zebras();
                feeds.throttle.lock().tick();
            }
            feeds.event(|protocols, context| protocols.speaker.stop(context));
            // Closing with unread input resets a connection, which may overtake the Cease.
            let has_links = !feeds.links.lock().is_empty();
            tokio::time::sleep(if has_links { TICK } else { Duration::ZERO }).await;
            Ok(())
        })
    }
}

/// The passwords of the BGP listener.
pub struct Keyring(Option<Socket>);

impl Keyring {
    pub fn change(&self, old: &[Peer], new: &[Peer]) -> io::Result<()> {
        self.0
            .as_ref()
            .map_or(Ok(()), |socket| protection::set_keys(socket, old, new))
    }
}

struct Feeds {
    daemon: Arc<Daemon>,
    supervisor: Supervisor,
    links: Mutex<HashMap<LinkId, Arc<Link>>>,
    next_link: AtomicU64,
    throttle: Mutex<Throttle>,
}

impl Feeds {
    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.supervisor.spawn_task("feeds", task);
    }

    /// Gives the protocols a turn, and does what they ask for.
    fn event<T>(self: &Arc<Self>, work: impl FnOnce(&mut Protocols, &mut Context<'_>) -> T) -> T {
        let (result, others) = self.daemon.feed(|protocols, context| {
            let result = work(protocols, context);
            // Within the turn, so that no other thread's message overtakes these. Neither blocks.
            let is_for_socket =
                |action: &mut Action| matches!(action, Action::Send(..) | Action::Close(_));
            context
                .actions
                .extract_if(.., is_for_socket)
                .for_each(|action| self.act(action));
            (result, std::mem::take(context.actions))
        });
        others.into_iter().for_each(|action| self.act(action));
        result
    }

    fn act(self: &Arc<Self>, action: Action) {
        match action {
            Action::Send(id, bytes) => self
                .links
                .lock()
                .get(&id)
                .into_iter()
                .for_each(|link| link.send(&bytes)),
            Action::Close(id) => self
                .links
                .lock()
                .get(&id)
                .into_iter()
                .for_each(|link| link.close()),
            Action::Dial(address) => self.spawn(self.clone().dial(address)),
            Action::Log {
                source,
                warning,
                text,
            } => self.log(source, warning, &text),
        }
    }

    /// Hands a protocol what a connection has read, and returns how much of it was taken.
    fn take(self: &Arc<Self>, protocol: Protocol, id: LinkId, bytes: &[u8]) -> usize {
        let mut actions = Vec::new();
        let routed = self.daemon.feed_shared(&mut actions, |protocols, context| {
            protocol.shared(protocols).read_routes(context, id, bytes)
        });
        actions.into_iter().for_each(|action| self.act(action));
        if !routed.needs_turn {
            return routed.taken;
        }
        routed.taken
            + self.event(|protocols, context| {
                protocol
                    .of(protocols)
                    .received(context, id, &bytes[routed.taken..])
            })
    }

    fn log(&self, source: IpAddr, warning: bool, text: &str) {
        let is_allowed = self.throttle.lock().allows(source);
        match (is_allowed, warning) {
            (true, true) => warn!("{text}"),
            (true, false) => info!("{text}"),
            (false, _) => {}
        }
    }

    fn peer(&self, address: IpAddr) -> Option<Peer> {
        self.daemon.settings().peer_at(address).cloned()
    }

    async fn accept(self: Arc<Self>, protocol: Protocol, listener: TcpListener) {
        loop {
            let (stream, remote) = match listener.accept().await {
                Ok((stream, remote)) => (stream, remote.ip().to_canonical()),
                Err(error) => {
                    survive_accept_error(error).await;
                    continue;
                }
            };
            let (peer, most) = (
                self.peer(remote).filter(|_| protocol == Protocol::Bgp),
                self.daemon.settings().limits.max_feed_connections,
            );
            // Strangers must not keep a configured peer out. Its own connections are bounded by the speaker.
            let admitted = match peer {
                Some(peer) => {
                    protection::check_accepted(&stream, &peer).map_err(|error| error.to_string())
                }
                None if self.links.lock().len() < most => Ok(()),
                None => {
                    if protocol == Protocol::Bgp {
                        let _ =
                            socket2::SockRef::from(&stream).send(&ingest::bgp::out_of_resources());
                    }
                    Err(format!(
                        "there are {most} connections, which is the limit of --max-feed-connections"
                    ))
                }
            };
            match admitted {
                Ok(()) => self.open(protocol, stream, remote, false),
                Err(cause) => self.log(
                    remote,
                    true,
                    &format!("refused a connection from {remote}: {cause}"),
                ),
            }
        }
    }

    async fn dial(self: Arc<Self>, address: IpAddr) {
        const PATIENCE: Duration = Duration::from_secs(15);
        let connect = async {
            let peer = self.peer(address).ok_or(io::ErrorKind::NotFound)?;
            let socket = if address.is_ipv4() {
                TcpSocket::new_v4()
            } else {
                TcpSocket::new_v6()
            }?;
            // A router knows us by the address that we listen on.
            let listening = self.daemon.settings().bgp_listen.map(|listen| listen.ip());
            let usable = listening.filter(|ip| {
                ip.is_ipv4() == address.is_ipv4() && (address.is_loopback() || !ip.is_loopback())
            });
            peer.local_address
                .or(usable)
                .map(|local| socket.bind((local, 0).into()))
                .transpose()?;
            protection::prepare_outbound(&socket, &peer)?;
            tokio::time::timeout(PATIENCE, socket.connect((address, peer.port).into()))
                .await
                .map_err(|_| {
                    io::Error::other(if peer.password.is_some() {
                        "no answer; is the password the same on both sides?"
                    } else {
                        "no answer"
                    })
                })?
        };
        let connected: io::Result<TcpStream> = connect.await;
        match connected {
            Ok(stream) => self.open(Protocol::Bgp, stream, address, true),
            Err(error) => self.event(|protocols, context| {
                protocols
                    .speaker
                    .dial_failed(context, address, &error.to_string())
            }),
        }
    }

    fn open(
        self: &Arc<Self>,
        protocol: Protocol,
        stream: TcpStream,
        remote: IpAddr,
        outbound: bool,
    ) {
        let (id, link) = (
            LinkId(self.next_link.fetch_add(1, Ordering::Relaxed)),
            Arc::new(Link::new(stream)),
        );
        let ends = link.endpoints(remote, outbound);
        self.links.lock().insert(id, link.clone());
        self.event(|protocols, context| protocol.of(protocols).connected(context, id, ends));
        let feeds = self.clone();
        self.spawn(async move {
            match link.read(|bytes| feeds.take(protocol, id, bytes)).await {
                Some((cause, unread)) => feeds.event(|protocols, context| {
                    protocol
                        .of(protocols)
                        .disconnected(context, id, &cause, unread)
                }),
                None => link.linger().await,
            }
            feeds.links.lock().remove(&id);
        });
    }
}
