//! The settings of the archive. docs/archive.md says how to choose them.

use std::path::PathBuf;
use std::time::Duration;

use archive::past::{Identity, Location, Rules};

use super::{Settings, values};

/// Which archive is meant.
#[derive(clap::Args, Clone, Default, PartialEq)]
pub struct ArchivePlace {
    /// The archive of the past: a folder, or s3://BUCKET/PATH
    #[arg(long, value_name = "DIR", help_heading = "Archive")]
    pub archive: Option<Location>,
    /// Which of those that share it [default: the only one, or 'default'; in a bucket, the host's name]
    #[arg(long, value_name = "NAME", help_heading = "Archive", value_parser = Identity::parse_name)]
    pub archive_name: Option<String>,
    /// Where files wait for a bucket [default: --state-dir, or a folder in /var/tmp]
    #[arg(long, value_name = "DIR", help_heading = "Archive")]
    pub archive_spool: Option<PathBuf>,
}

/// What a daemon keeps there.
#[derive(clap::Args, Clone, PartialEq)]
#[command(next_help_heading = "Archive")]
pub struct ArchiveRules {
    /// What was recorded longer ago is removed
    #[arg(long, value_name = "TIME", default_value = "30d", value_parser = values::age)]
    pub archive_max_age: Duration,
    /// So is the oldest, beyond this size
    #[arg(long, value_name = "SIZE", default_value = "10GiB", value_parser = values::disk_size)]
    pub archive_max_size: u64,
    /// With more that waits to be filed or uploaded, nothing is recorded
    #[arg(long, value_name = "SIZE", default_value = "4GiB", value_parser = values::disk_size)]
    pub archive_max_backlog: u64,
    /// The longest time until a change is in a Parquet file
    #[arg(long, value_name = "TIME", default_value = "1m", value_parser = values::duration)]
    pub archive_file_interval: Duration,
    /// The longest time between two whole tables
    #[arg(long, value_name = "TIME", default_value = "6h", value_parser = values::duration)]
    pub archive_table_interval: Duration,
    /// How long a file that was merged stays for other readers
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = values::duration)]
    pub archive_grace_time: Duration,
}

impl ArchiveRules {
    pub fn rules(&self) -> Rules {
        Rules {
            max_age: self.archive_max_age,
            max_bytes: self.archive_max_size,
            max_backlog: self.archive_max_backlog,
            file_interval: self.archive_file_interval,
            table_interval: self.archive_table_interval,
            grace_time: self.archive_grace_time,
        }
    }
}

impl ArchivePlace {
    pub fn identity(&self) -> Identity {
        let usual_spool = || {
            format!(
                "/var/tmp/ribstream-spool-{}",
                rustix::process::geteuid().as_raw()
            )
            .into()
        };
        Identity {
            name: self.archive_name.clone(),
            host: rustix::system::uname().nodename().to_string_lossy().into(),
            spool: self.archive_spool.clone().unwrap_or_else(usual_spool),
        }
    }
}

impl Settings {
    /// Whether anything fills its tables. Without that, it only reads its archive.
    pub fn has_feed(&self) -> bool {
        self.table.has_files() || self.speaks_bgp() || self.bmp_listen.is_some()
    }

    pub fn archive_identity(&self) -> Identity {
        let spool = self
            .archive
            .archive_spool
            .clone()
            .or(self.state_dir.as_ref().map(|folder| folder.join("spool")));
        ArchivePlace {
            archive_spool: spool,
            ..self.archive.clone()
        }
        .identity()
    }
}
