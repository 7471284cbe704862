//! The socket file, from its creation to its removal.

use std::fs::{self, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use socket2::{Domain, SockAddr, Socket, Type};
use tokio::net::UnixListener;
use tokio::task::AbortHandle;

use super::{connection, own_socket_names};
use crate::accept::survive_accept_error;
use crate::daemon::Daemon;

/// When dropped, it stops listening and removes the file, unless another has taken its place.
pub struct SocketFile {
    path: PathBuf,
    inode: u64,
    accepting: Option<AbortHandle>,
}

impl Drop for SocketFile {
    fn drop(&mut self) {
        self.accepting.iter().for_each(AbortHandle::abort);
        if fs::symlink_metadata(&self.path).is_ok_and(|metadata| metadata.ino() == self.inode) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// Starts to answer at its own sockets, if the settings name a folder.
pub fn listen_as_daemons(daemon: &Arc<Daemon>) -> Result<Vec<SocketFile>> {
    let settings = daemon.settings();
    let Some(directory) = &settings.vty_dir else {
        return Ok(Vec::new());
    };
    own_socket_names(&settings)
        .iter()
        .map(|name| listen(directory, name, daemon.clone()))
        .collect()
}

/// Starts to answer at the socket of this name in `directory`.
pub fn listen(directory: &Path, name: &str, daemon: Arc<Daemon>) -> Result<SocketFile> {
    let (path, name) = (directory.join(name), Arc::<str>::from(name));
    let (listener, mut file) =
        bind(directory, &path).with_context(|| format!("cannot listen on {}", path.display()))?;
    tracing::info!("vty listens on {}", path.display());
    let accepting = tokio::spawn(async move {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => connection::admit(stream, name.clone(), daemon.clone()),
                Err(error) => survive_accept_error(error).await,
            }
        }
    });
    file.accepting = Some(accepting.abort_handle());
    Ok(file)
}

/// It never blocks, since a busy bgpd may leave a connection unaccepted for many seconds.
fn new_socket() -> std::io::Result<Socket> {
    let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
    socket.set_nonblocking(true)?;
    Ok(socket)
}

fn bind(directory: &Path, path: &Path) -> Result<(UnixListener, SocketFile)> {
    let address = SockAddr::unix(path)
        .ok()
        .context("the path is too long for a Unix socket")?;
    fs::create_dir_all(directory)?;
    if let Ok(metadata) = fs::symlink_metadata(path) {
        ensure!(
            metadata.file_type().is_socket(),
            "a file that is no socket is in the way"
        );
        match new_socket()?.connect(&address) {
            Err(error) if error.kind() == ErrorKind::ConnectionRefused => fs::remove_file(path)?,
            Err(error) if error.kind() != ErrorKind::WouldBlock => {
                return Err(error).context("cannot tell whether it is in use");
            }
            _ => bail!(
                "it is in use by another daemon, perhaps the real FRR; choose another --vty-dir"
            ),
        }
    }
    let socket = new_socket()?;
    socket.bind(&address)?;
    let file = SocketFile {
        path: path.into(),
        inode: fs::symlink_metadata(path)?.ino(),
        accepting: None,
    };
    // Before it listens, so that no stranger gets in first.
    fs::set_permissions(path, Permissions::from_mode(0o660))?;
    socket.listen(1024)?;
    Ok((UnixListener::from_std(socket.into())?, file))
}
