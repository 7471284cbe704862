//! ROAs and ASPAs from a validator's file, which is read again when it changes.

use std::fs::{File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use ingest::roas::Contents;
use rib::{Aspa, Aspas, Roas, Time, Vrp};
use tracing::info;

use super::{install, install_aspas, note_failure};
use crate::clock::{exactly_now, now};
use crate::daemon::Daemon;
use crate::params::parse_time;

/// For how long after its file was made an entry without `expires` holds. RTR allows no longer (RFC 8210, 6).
const LIFETIME: Duration = Duration::from_secs(2 * 24 * 3600);

/// What tells one content of a file from the next.
type Stamp = (u64, u64, i64, i64);

fn stamp(metadata: &Metadata) -> Stamp {
    (
        metadata.ino(),
        metadata.len(),
        metadata.mtime(),
        metadata.mtime_nsec(),
    )
}

/// What holds of a file.
struct Parsed {
    vrps: Vec<Vrp>,
    aspas: Option<Vec<Aspa>>,
    /// How many VRPs have expired.
    expired: usize,
    /// When it was made, if it says.
    generated: Option<Time>,
}

pub struct RoaFile {
    path: PathBuf,
    /// That of the last attempt. `None` if the file was missing.
    seen: Option<Stamp>,
    keeps_expired: bool,
    /// Those in use.
    aspas: Option<Vec<Aspa>>,
    /// When the present set is next thinned out.
    next_expiry: u32,
}

impl RoaFile {
    pub fn open(daemon: &Daemon, path: &Path) -> Result<RoaFile> {
        let mut file = RoaFile {
            path: path.into(),
            seen: None,
            aspas: None,
            keeps_expired: daemon.settings().rpki_keep_expired,
            next_expiry: u32::MAX,
        };
        file.read(daemon).map(|()| file)
    }

    /// Drops the entries that have expired, and says how many those were.
    fn drop_expired(&self, vrps: &mut Vec<Vrp>) -> usize {
        let (before, now) = (vrps.len(), now());
        vrps.retain(|vrp| self.keeps_expired || vrp.expires > now);
        before - vrps.len()
    }

    /// If all have expired, nothing is known of ASPAs any more.
    fn drop_expired_aspas(&self, aspas: Option<Vec<Aspa>>) -> Option<Vec<Aspa>> {
        let mut aspas = aspas?;
        let had_none = aspas.is_empty();
        let now = now();
        aspas.retain(|aspa| self.keeps_expired || aspa.expires > now);
        (had_none || !aspas.is_empty()).then_some(aspas)
    }

    fn install(&mut self, daemon: &Daemon, vrps: Vec<Vrp>, aspas: Option<Vec<Aspa>>) {
        self.aspas = aspas;
        // A large set has an expiry every few seconds, and is rebuilt at most once a minute.
        let soonest = now().saturating_add((vrps.len() / 10_000).min(60) as u32);
        self.next_expiry = vrps
            .iter()
            .map(|vrp| vrp.expires)
            .chain(self.aspas.iter().flatten().map(|aspa| aspa.expires))
            .min()
            .filter(|_| !self.keeps_expired)
            .map_or(u32::MAX, |first| first.max(soonest));
        install_aspas(daemon, self.aspas.as_ref().map(Aspas::new));
        install(daemon, (!vrps.is_empty()).then(|| Roas::new(vrps)));
    }

    fn parse(&self) -> Result<Parsed> {
        let Contents {
            mut vrps,
            mut aspas,
            generated,
        } = ingest::roas::read(File::open(&self.path)?)?;
        let has_aspas = |aspas: &Option<Vec<Aspa>>| aspas.iter().flatten().next().is_some();
        ensure!(!vrps.is_empty() || has_aspas(&aspas), "it has no ROAs");
        let read_time = |text: String| {
            parse_time(&text, exactly_now())
                .with_context(|| format!("its metadata has {text:?} for a time"))
        };
        // A time in the future would keep the file young for ever.
        let modified = self
            .seen
            .map(|(_, _, modified, _)| Time::of_seconds(modified as u32));
        let believed = |time: Time| modified.filter(|_| time > exactly_now()).unwrap_or(time);
        let generated = generated.map(read_time).transpose()?.map(believed);
        if let Some(time) = generated {
            let of_vrps = vrps.iter_mut().map(|vrp| &mut vrp.expires);
            let of_aspas = aspas.iter_mut().flatten().map(|aspa| &mut aspa.expires);
            for endless in of_vrps.chain(of_aspas).filter(|end| **end == u32::MAX) {
                *endless = (time + LIFETIME).seconds();
            }
        }
        let aspas = self.drop_expired_aspas(aspas);
        let expired = self.drop_expired(&mut vrps);
        let made = generated.map_or(String::new(), |time| format!("it was made at {time}, and "));
        ensure!(
            !vrps.is_empty() || expired == 0 && has_aspas(&aspas),
            "{made}all its {expired} entries have expired; --rpki-keep-expired keeps them"
        );
        Ok(Parsed {
            vrps,
            aspas,
            expired,
            generated,
        })
    }

    fn read(&mut self, daemon: &Daemon) -> Result<()> {
        let (started, name) = (Instant::now(), self.path.display().to_string());
        self.seen = self.path.metadata().ok().as_ref().map(stamp);
        let Parsed {
            vrps,
            aspas,
            expired,
            generated,
        } = self
            .parse()
            .with_context(|| format!("cannot load ROAs from {name}"))?;
        let count = vrps.len();
        self.install(daemon, vrps, aspas);
        let modified = self.seen.map(|(_, _, modified, _)| modified as u32);
        let mut status = daemon.rpki.lock();
        status.updated = generated.map(Time::seconds).or(modified);
        status.expired = expired;
        status.error = None;
        drop(status);
        info!(
            "loaded {count} VRPs from {name} in {:.2} s; dropped {expired} that have expired",
            started.elapsed().as_secs_f64()
        );
        Ok(())
    }

    fn expire(&mut self, daemon: &Daemon) {
        let mut vrps = daemon
            .rib
            .roas()
            .map_or_else(Vec::new, |roas| roas.vrps().to_vec());
        let expired = self.drop_expired(&mut vrps);
        daemon.rpki.lock().expired += expired;
        if vrps.is_empty() && expired > 0 {
            note_failure(
                daemon,
                format!(
                    "all ROAs from {} have expired, so paths have no RPKI state",
                    self.path.display()
                ),
            );
        }
        let aspas = self.aspas.take();
        self.install(daemon, vrps, self.drop_expired_aspas(aspas));
    }

    pub fn follow_for_ever(mut self, daemon: &Daemon) {
        loop {
            std::thread::sleep(Duration::from_millis(500));
            if self.path.metadata().ok().as_ref().map(stamp) != self.seen {
                self.read(daemon).unwrap_or_else(|cause| {
                    note_failure(
                        daemon,
                        format!("{cause:#}; the last good set stays until it expires"),
                    )
                });
            }
            if now() >= self.next_expiry {
                self.expire(daemon);
            }
        }
    }
}
