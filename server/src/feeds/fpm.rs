//! The connections of zebras.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ingest::LinkId;
use parking_lot::Mutex;
use rib::Prefix;
use tokio::net::{TcpListener, TcpStream};

use super::link::Link;
use super::{Feeds, TICK};
use crate::accept::survive_accept_error;
use crate::kernel::ZebraSession;

const NOT_ALLOWED: &str = "it is not inside --fpm-allow";

impl Feeds {
    fn allows_fpm(&self, remote: IpAddr) -> bool {
        remote.is_loopback()
            || self
                .daemon
                .settings()
                .fpm_allow
                .iter()
                .any(|block| block.contains(Prefix::host(remote)))
    }

    pub(super) async fn accept_fpm(self: Arc<Self>, listener: TcpListener) {
        loop {
            match listener.accept().await {
                Ok((stream, remote)) => self.admit_zebra(stream, remote.ip().to_canonical()),
                Err(error) => survive_accept_error(error).await,
            }
        }
    }

    fn admit_zebra(self: &Arc<Self>, stream: TcpStream, remote: IpAddr) {
        let refuse = |cause: &str| {
            self.log(
                remote,
                true,
                &format!("refused an FPM connection from {remote}: {cause}"),
            )
        };
        if !self.allows_fpm(remote) {
            self.daemon.mirrors.refused.fetch_add(1, Relaxed);
            return refuse(NOT_ALLOWED);
        }
        let most = self.daemon.settings().limits.max_feed_connections;
        if self.links.lock().len() >= most {
            return refuse(&format!(
                "there are {most} connections, which is the limit of --max-feed-connections"
            ));
        }
        let (id, link) = (
            LinkId(self.next_link.fetch_add(1, Relaxed)),
            Arc::new(Link::new(stream)),
        );
        self.links.lock().insert(id, link.clone());
        let feeds = self.clone();
        self.spawn(async move {
            let session = Mutex::new(ZebraSession::new(feeds.daemon.clone(), remote, id.0));
            let cause = tokio::select! {
                cause = feeds.read_zebra(&link, &session) => cause,
                cause = feeds.watch_zebra(remote, &session) => cause,
            };
            session.into_inner().end(&cause);
            feeds.log(
                remote,
                true,
                &format!("the FPM connection from {remote} has ended: {cause}"),
            );
            feeds.links.lock().remove(&id);
        });
    }

    /// Returns why the connection ended.
    async fn read_zebra(&self, link: &Link, session: &Mutex<ZebraSession>) -> String {
        let mut fault = String::new();
        let take = |bytes: &[u8]| {
            session.lock().receive(bytes).unwrap_or_else(|cause| {
                fault = cause;
                link.close();
                0
            })
        };
        match link.read(take).await {
            None => fault,
            Some((cause, 0)) => cause,
            Some((cause, _)) => {
                self.daemon.mirrors.malformed.fetch_add(1, Relaxed);
                format!("{cause}, and its last message is cut short")
            }
        }
    }

    /// Returns why the connection must end.
    async fn watch_zebra(&self, remote: IpAddr, session: &Mutex<ZebraSession>) -> String {
        while self.allows_fpm(remote) {
            tokio::time::sleep(TICK).await;
            if let Err(cause) = session.lock().tick() {
                return cause;
            }
        }
        NOT_ALLOWED.into()
    }

    pub(super) fn forget_zebras(&self) {
        for source in self
            .daemon
            .mirrors
            .expire(self.daemon.settings().stale_time)
        {
            tracing::info!(
                "dropped the routes of the zebra at {source}, which has been gone for --stale-time"
            );
        }
    }
}
