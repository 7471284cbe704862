//! Where a client's commands are answered: by a daemon, or from a table of its own.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use archive::past::Archive;
use query::{CHUNK_CAPACITY, Families, Progress, Reply, ReplyError};
use rib::{Family, Status};

use super::error::{AskError, cut, refused, tell_doubts};
use super::remote::Remote;
use crate::cli::SourceOptions;
use crate::command::{self, Command, Failure};
use crate::daemon::Daemon;
use crate::lookup::BulkLookup;
use crate::params::{AT, COMMAND, Params};
use crate::past::{History, Past};
use crate::replies::Prepared;
use crate::settings::{RpkiSource, Settings, TableOptions};
use crate::{http, load, rpki, vty};

pub enum Source {
    Local(Box<Daemon>),
    /// One that has an archive, and no table of its own.
    Archive(Box<Daemon>),
    Http(Box<Remote>),
    /// The folder of the sockets.
    Vty(PathBuf),
}

impl Source {
    /// Loads the table, if it is the client's own.
    pub fn open(options: &SourceOptions) -> anyhow::Result<Source> {
        let own_daemon = || with_roas(options.roas.as_deref(), options.rpki_keep_expired);
        if options.table.has_files() {
            return Ok(Source::Local(load_table(&options.table, own_daemon()?)?));
        }
        anyhow::ensure!(
            options.table.local_as.is_none() && options.table.router_id.is_none(),
            "--local-as and --router-id need --mrt; a daemon and an archive have their own"
        );
        if let Some(location) = &options.place.archive {
            let past = Past::new(Archive::open(location, &options.place.identity())?)?;
            let daemon = own_daemon()?;
            daemon.past.get_or_init(|| past);
            return Ok(Source::Archive(daemon));
        }
        anyhow::ensure!(
            options.place.archive_name.is_none(),
            "--archive-name needs --archive"
        );
        Ok(match &options.vty_dir {
            Some(directory) => Source::Vty(directory.clone()),
            None => {
                let token = http::read_tokens(options.token_file.as_deref())?
                    .into_iter()
                    .next();
                Source::Http(Box::new(Remote::new(
                    options.http.clone(),
                    options.ca_file.as_deref(),
                    token,
                )?))
            }
        })
    }

    /// Runs a command and passes on its output as it comes.
    pub fn ask(&self, line: &str, out: &mut dyn Write) -> Result<(), AskError> {
        self.ask_with(line, &Params::default(), out)
    }

    /// The same, with filters and a format.
    pub fn ask_with(
        &self,
        line: &str,
        params: &Params<'_>,
        out: &mut dyn Write,
    ) -> Result<(), AskError> {
        match self {
            Source::Archive(daemon) if matches!(command::parse(line), Ok(Command::Ask(_))) => {
                ask_local(daemon, line, &with_last_time(daemon, params)?, out)
            }
            Source::Local(daemon) | Source::Archive(daemon) => ask_local(daemon, line, params, out),
            Source::Http(remote) => remote.ask("/show", &params.with(COMMAND, line), None, out),
            Source::Vty(_) if params.size() > 0 => Err(AskError::Refused(
                "the vty socket takes no filter, format or time; leave out --vty-dir".into(),
            )),
            Source::Vty(directory) => ask_vty(&directory.join(socket_name(line)), line, out),
        }
    }

    /// Passes on the answers to the addresses in `body`.
    pub fn ask_lookups(
        &self,
        family: Family,
        params: &Params<'_>,
        body: Vec<u8>,
        out: &mut dyn Write,
    ) -> Result<(), AskError> {
        let (daemon, params) = match self {
            Source::Local(daemon) => (daemon, params.clone()),
            Source::Archive(daemon) => (daemon, with_last_time(daemon, params)?),
            Source::Http(remote) => {
                return remote.ask(
                    &format!("/bgp/{}/lookup", family.keyword()),
                    params,
                    Some(body),
                    out,
                );
            }
            Source::Vty(_) => {
                return Err(refused(
                    "the vty socket has no bulk lookups; leave out --vty-dir",
                ));
            }
        };
        let lookup =
            BulkLookup::new(&params, family, &daemon.settings().limits).map_err(refused)?;
        let lookups = lookup.read(body, usize::MAX).map_err(refused)?;
        pass_on(
            lookup
                .prepared(&lookup.snapshots(daemon).map_err(refused)?, lookups)
                .map_err(refused)?,
            out,
        )
    }

    /// Passes on the changes that some parameters ask for.
    pub fn ask_history(
        &self,
        families: Families,
        params: &Params<'_>,
        out: &mut dyn Write,
    ) -> Result<(), AskError> {
        match self {
            Source::Local(daemon) | Source::Archive(daemon) => {
                let question = params
                    .history(families, &daemon.settings().limits)
                    .map_err(refused)?;
                pass_on(
                    History::find(daemon, question).map_err(refused)?.prepared(),
                    out,
                )
            }
            Source::Http(remote) => {
                let name = if let Families::Bare(family) = families {
                    family.keyword()
                } else {
                    "all"
                };
                remote.ask(&format!("/bgp/{name}/history"), params, None, out)
            }
            Source::Vty(_) => Err(refused(
                "the vty socket has no history; leave out --vty-dir",
            )),
        }
    }
}

/// A daemon that listens nowhere, and has the ROAs of a file if one is given.
pub fn with_roas(roas: Option<&Path>, rpki_keep_expired: bool) -> anyhow::Result<Box<Daemon>> {
    let daemon = Box::new(Daemon::new(Settings {
        rpki_keep_expired,
        ..Settings::default()
    }));
    roas.map(|path| rpki::start(&daemon, &RpkiSource::File(path.into())))
        .transpose()?;
    Ok(daemon)
}

/// Gives such a daemon a table.
pub fn load_table(table: &TableOptions, daemon: Box<Daemon>) -> anyhow::Result<Box<Daemon>> {
    load::prepare(&daemon, table)?;
    load::run(&daemon, table)?;
    Ok(daemon)
}

/// An archive has no present, so a question about BGP that names no time gets its last.
fn with_last_time<'a>(daemon: &Daemon, params: &Params<'a>) -> Result<Params<'a>, AskError> {
    let Some(past) = daemon.past.get().filter(|_| !params.has(AT)) else {
        return Ok(params.clone());
    };
    let time = past.archive.last_time().map_err(refused)?;
    tracing::info!("this is the last table of the archive, of {time}");
    Ok(params.with(AT, time))
}

fn socket_name(line: &str) -> &'static str {
    match command::parse(line) {
        Ok(Command::Kernel(_)) => vty::ZEBRA_SOCKET_NAME,
        _ => vty::SOCKET_NAME,
    }
}

fn ask_local(
    daemon: &Daemon,
    line: &str,
    params: &Params<'_>,
    out: &mut dyn Write,
) -> Result<(), AskError> {
    let prepared = command::execute(daemon, &daemon.settings().limits, line, Some(params));
    pass_on(
        prepared.map_err(|failure| AskError::Refused(failure.message))?,
        out,
    )
}

pub(super) fn pass_on(
    Prepared {
        reply,
        status,
        tells_status,
        ..
    }: Prepared,
    out: &mut dyn Write,
) -> Result<(), AskError> {
    if let Some(Status { state, reason, .. }) = status.filter(|_| !tells_status) {
        tell_doubts(state.name(), &reason.text, &reason.caveats.to_string());
    }
    write_reply(reply, out)
}

pub fn write_reply(mut reply: Box<dyn Reply>, out: &mut dyn Write) -> Result<(), AskError> {
    let mut chunk = Vec::with_capacity(CHUNK_CAPACITY);
    loop {
        let progress = reply.fill(&mut chunk).map_err(|error| match error {
            ReplyError::TooManyGroups(_) => refused(error),
            _ => cut(error),
        })?;
        out.write_all(&chunk)?;
        // Also when there was nothing to write, so that the reader can stop a search.
        out.flush()?;
        chunk.clear();
        if progress == Progress::Done {
            return Ok(());
        }
    }
}

fn ask_vty(path: &Path, line: &str, out: &mut dyn Write) -> Result<(), AskError> {
    let send = || {
        let mut stream = UnixStream::connect(path)?;
        stream
            .write_all(format!("{line}\0").as_bytes())
            .map(|()| stream)
    };
    let stream = send()
        .map_err(|error| AskError::Unreachable(path.display().to_string(), error.to_string()))?;
    let mut stream = BufReader::with_capacity(CHUNK_CAPACITY, stream);
    // The last piece is held until the status tells whether it is output or a message.
    let (mut piece, mut has_output) = (Vec::new(), false);
    while piece.last() != Some(&0) {
        out.write_all(&piece)?;
        has_output |= !piece.is_empty();
        piece.clear();
        if stream
            .by_ref()
            .take(CHUNK_CAPACITY as u64)
            .read_until(0, &mut piece)
            .map_err(cut)?
            == 0
        {
            return Err(cut("the daemon closed the connection"));
        }
    }
    piece.pop();
    let mut end = [0; 3];
    stream.read_exact(&mut end).map_err(cut)?;
    if end[2] == 0 {
        return Ok(out.write_all(&piece)?);
    }
    let text = String::from_utf8_lossy(&piece);
    match text.trim_end().rsplit_once(Failure::CUT) {
        Some((output, cause)) => out
            .write_all(output.as_bytes())
            .map_err(Into::into)
            .and(Err(cut(cause.trim_start_matches(": ")))),
        None if has_output => Err(cut("the daemon gave up")),
        None => Err(AskError::Refused(text.trim_end().into())),
    }
}
