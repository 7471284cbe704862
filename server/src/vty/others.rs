//! A socket here for each of FRR's other daemons, so that vtysh finds them all in one folder.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tracing::warn;

use super::own_socket_names;
use super::socket::{self, SocketFile};
use crate::daemon::Daemon;

const INTERVAL: Duration = Duration::from_secs(1);

/// The sockets go when it is dropped.
pub struct OtherSockets {
    daemon: Arc<Daemon>,
    directory: PathBuf,
    upstream: PathBuf,
    /// By name. `None` is one that could not be made, which is said once.
    sockets: BTreeMap<String, Option<SocketFile>>,
}

impl OtherSockets {
    pub fn open(directory: &Path, upstream: &Path, daemon: Arc<Daemon>) -> OtherSockets {
        let mut others = OtherSockets {
            daemon,
            directory: directory.into(),
            upstream: upstream.into(),
            sockets: BTreeMap::new(),
        };
        others.update();
        others
    }

    /// Follows the daemons as they start and stop.
    pub async fn follow_for_ever(mut self) {
        loop {
            tokio::time::sleep(INTERVAL).await;
            self.update();
        }
    }

    fn update(&mut self) {
        let mut names = socket_names(&self.upstream);
        names.retain(|name| !own_socket_names(&self.daemon.settings()).contains(&name.as_str()));
        self.sockets.retain(|name, _| names.contains(name));
        for name in names {
            self.sockets.entry(name).or_insert_with_key(|name| {
                socket::listen(&self.directory, name, self.daemon.clone())
                    .inspect_err(|cause| warn!("{cause:#}"))
                    .ok()
            });
        }
    }
}

fn socket_names(directory: &Path) -> BTreeSet<String> {
    let entries = std::fs::read_dir(directory).into_iter().flatten().flatten();
    let sockets = entries.filter(|entry| {
        entry
            .path()
            .metadata()
            .is_ok_and(|file| file.file_type().is_socket())
    });
    let names = sockets.filter_map(|entry| entry.file_name().into_string().ok());
    names.filter(|name| name.ends_with(".vty")).collect()
}
