//! What `serve` can be told. A setting is one field, which is a flag and a key of the file.

mod alerts;
mod archive;
mod file;
mod flags;
mod limits;
mod network;
mod peer;
pub mod values;
mod watch;

use std::ffi::OsString;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use self::alerts::{Alerting, AlertsBlock};
use anyhow::{Result, bail, ensure};
pub use archive::{ArchivePlace, ArchiveRules};
use clap::parser::ValueSource;
use clap::{CommandFactory, FromArgMatches, Parser, ValueEnum};
pub use limits::Limits;
pub use peer::Peer;
use rib::Prefix;
pub use values::RpkiSource;
pub use watch::Watch;

pub const DEFAULT_HTTP: &str = "127.0.0.1:8179";

/// What fills the default view at the start.
#[derive(clap::Args, Clone, PartialEq)]
pub struct TableOptions {
    /// Make up a network of three routers, with an Internet table of 1.23 million prefixes
    #[arg(long, conflicts_with = "mrt")]
    pub demo: bool,
    /// Load an MRT file, plain or compressed; '-' is standard input. Repeat it for a dump and its updates
    #[arg(long, value_name = "FILE")]
    pub mrt: Vec<PathBuf>,
    /// The local AS; peers in it are internal
    #[arg(long, value_name = "N", value_parser = values::asn)]
    pub local_as: Option<u32>,
    /// The router id [default: that of an MRT file's collector, or our address on a BGP session]
    #[arg(long, value_name = "A")]
    pub router_id: Option<Ipv4Addr>,
    /// The longest MRT record; a longer one is taken for damage
    #[arg(long, value_name = "SIZE", default_value = "64MiB", value_parser = values::size)]
    pub max_mrt_record: usize,
    /// With a prefix, only the paths whose prefixes contain it are loaded.
    #[arg(skip)]
    pub only_covering: Option<rib::Prefix>,
}

impl Default for TableOptions {
    fn default() -> TableOptions {
        Settings::default().table
    }
}

impl TableOptions {
    fn has_two_sources(&self) -> bool {
        self.demo && !self.mrt.is_empty()
    }

    pub fn has_files(&self) -> bool {
        self.demo || !self.mrt.is_empty()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Parser, Clone, PartialEq)]
#[command(no_binary_name = true)]
pub struct Settings {
    /// Read settings from a TOML file; flags override it
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    #[command(flatten)]
    pub table: TableOptions,
    /// Where HTTP listens
    #[arg(long, value_name = "ADDR", default_value = DEFAULT_HTTP, value_parser = values::socket_address)]
    pub http: SocketAddr,
    /// Answer vtysh and its kin at DIR/bgpd.vty
    #[arg(long, value_name = "DIR")]
    pub vty_dir: Option<PathBuf>,
    /// FRR's own socket folder. Other show commands are passed on to it, and its summary is checked against
    #[arg(long, value_name = "DIR")]
    pub upstream_vty: Option<PathBuf>,
    /// Save the table here, and serve it again after a restart
    #[arg(long, value_name = "DIR")]
    pub state_dir: Option<PathBuf>,
    /// How often a table that has changed is saved
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = values::duration)]
    pub save_interval: Duration,
    /// The folder of the temporary file for slow readers [default: --state-dir, $TMPDIR, /var/tmp or /tmp]
    #[arg(long, value_name = "DIR")]
    pub spill_dir: Option<PathBuf>,
    /// How the log is written
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    pub log_format: LogFormat,

    /// Where BGP listens, as in 0.0.0.0:179
    #[arg(long, value_name = "ADDR", help_heading = "Feeds", value_parser = values::socket_address)]
    pub bgp_listen: Option<SocketAddr>,
    /// Take BGP from any AS in this block, besides the configured peers
    #[arg(long, value_name = "CIDR", help_heading = "Feeds", value_parser = values::block)]
    pub bgp_allow: Vec<Prefix>,
    /// Where BMP listens, as in 0.0.0.0:11019
    #[arg(long, value_name = "ADDR", help_heading = "Feeds", value_parser = values::socket_address)]
    pub bmp_listen: Option<SocketAddr>,
    /// Take BMP from this block, besides loopback
    #[arg(long, value_name = "CIDR", help_heading = "Feeds", value_parser = values::block)]
    pub bmp_allow: Vec<Prefix>,
    /// Take a BMP table without End-of-RIB as whole this long after its first route, even if it still grows
    #[arg(long, value_name = "TIME", help_heading = "Feeds", value_parser = values::duration)]
    pub bmp_load_time: Option<Duration>,
    /// The BMP router or view that 'default' stands for
    #[arg(long, value_name = "NAME", help_heading = "Feeds")]
    pub default_view: Option<String>,
    /// How long the routes of a BMP router or a zebra that is gone, and saved routes, wait to be sent again
    #[arg(long, value_name = "TIME", default_value = "10m", help_heading = "Feeds", value_parser = values::duration_or_zero)]
    pub stale_time: Duration,
    /// Validate origins by a validator's JSON file, or by rtr://HOST:PORT
    #[arg(long, value_name = "SOURCE", help_heading = "Feeds", value_parser = values::rpki_source)]
    pub rpki: Option<RpkiSource>,
    /// Keep the expired entries of that file, to look at the past
    #[arg(long, help_heading = "Feeds")]
    pub rpki_keep_expired: bool,

    /// Mirror this host's routing tables, and answer at DIR/zebra.vty too
    #[arg(long, help_heading = "Kernel")]
    pub kernel: bool,
    /// Mirror a zebra from its FPM stream, which listens here, as in 0.0.0.0:2620
    #[arg(long, value_name = "ADDR", help_heading = "Kernel", value_parser = values::socket_address)]
    pub fpm_listen: Option<SocketAddr>,
    /// Take FPM from this block, besides loopback
    #[arg(long, value_name = "CIDR", help_heading = "Kernel", value_parser = values::block)]
    pub fpm_allow: Vec<Prefix>,
    /// Keep the default view's best paths in the kernel table of this number, or in 'main'. It needs CAP_NET_ADMIN
    #[arg(long, value_name = "TABLE", help_heading = "Kernel", value_parser = values::kernel_table)]
    pub kernel_install: Option<u32>,
    /// How long a change waits before it is installed, so that one that is taken back costs nothing
    #[arg(long, value_name = "TIME", default_value = "500ms", help_heading = "Kernel", value_parser = values::duration_or_zero)]
    pub kernel_install_delay: Duration,
    /// Install a best path with the BLACKHOLE community as a blackhole
    #[arg(long, help_heading = "Kernel")]
    pub kernel_blackhole: bool,

    /// Ask HTTP clients for one of the bearer tokens in this file, one a line. $RIBSTREAM_TOKEN adds one
    #[arg(long, value_name = "FILE", help_heading = "Access")]
    pub token_file: Option<PathBuf>,
    /// Let anyone who can reach HTTP read the table without a token
    #[arg(long, help_heading = "Access")]
    pub public: bool,
    /// Speak HTTPS, with this PEM certificate chain
    #[arg(long, value_name = "FILE", help_heading = "Access")]
    pub tls_cert: Option<PathBuf>,
    /// Its PEM key
    #[arg(long, value_name = "FILE", help_heading = "Access")]
    pub tls_key: Option<PathBuf>,
    /// Let web pages of this origin read replies, as in `https://lg.example.net`
    #[arg(long, value_name = "ORIGIN", help_heading = "Access", value_parser = values::origin)]
    pub cors_origin: Vec<String>,
    /// On loopback with no token, also accept this name in the Host header, as a proxy sends it
    #[arg(long, value_name = "NAME", help_heading = "Access")]
    pub allow_host: Vec<String>,

    #[command(flatten)]
    pub archive: ArchivePlace,
    #[command(flatten)]
    pub archive_rules: ArchiveRules,
    #[command(flatten)]
    pub limits: Limits,
    #[arg(skip)]
    pub peers: Vec<Peer>,
    #[arg(skip)]
    pub watches: Vec<Watch>,
    #[arg(skip)]
    pub alerting: Alerting,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings::parse_from([""; 0])
    }
}

impl Settings {
    /// From the arguments after `serve`, and the file that they name.
    pub fn load(arguments: &[OsString]) -> Result<Settings> {
        let mut settings = Settings::try_parse_from(arguments)?;
        if let Some(path) = settings.config {
            settings = file::load(&path)?;
            settings.override_with(arguments)?;
            ensure!(
                !settings.table.has_two_sources(),
                "{}: demo and mrt cannot be used together",
                path.display()
            );
        }
        if settings.table.demo && settings.alerting.network.asns().is_empty() {
            let block = settings.alerting.block;
            settings.alerting = Alerting {
                block,
                ..file::of_demo()?
            };
        }
        let needs_rpki = |watch: &&Watch| {
            let filter = &watch.selection.query.filter;
            watch.alerts && (filter.reads_validity() || filter.reads_aspa())
        };
        if let Some(watch) = settings.watches.iter().find(needs_rpki) {
            let has_rpki = settings.rpki.is_some() || settings.table.demo;
            ensure!(
                has_rpki,
                "the watch {:?} could never alert, since there is no --rpki",
                watch.name
            );
        }
        let is_bgp_asked = settings.speaks_bgp() || !settings.bgp_allow.is_empty();
        ensure!(
            settings.table.local_as.is_some() || !is_bgp_asked,
            "BGP needs our own AS: give --local-as, or local_as in the file"
        );
        let is_waiting =
            !settings.bgp_allow.is_empty() || settings.peers.iter().any(|peer| peer.passive);
        ensure!(
            settings.bgp_listen.is_some() || !is_waiting,
            "passive peers and --bgp-allow need --bgp-listen"
        );
        ensure!(
            settings.bmp_listen.is_some() || settings.bmp_allow.is_empty(),
            "--bmp-allow needs --bmp-listen"
        );
        ensure!(
            settings.fpm_listen.is_some() || settings.fpm_allow.is_empty(),
            "--fpm-allow needs --fpm-listen"
        );
        ensure!(
            settings.kernel_install.is_some() || !settings.kernel_blackhole,
            "--kernel-blackhole needs --kernel-install"
        );
        ensure!(
            settings.archive.archive.is_some() || settings.archive.archive_name.is_none(),
            "--archive-name needs --archive"
        );
        ensure!(
            settings.tls_cert.is_some() == settings.tls_key.is_some(),
            "--tls-cert and --tls-key go together"
        );
        if let (Some(ours), Some(upstream)) = (&settings.vty_dir, &settings.upstream_vty) {
            let real = |path: &PathBuf| path.canonicalize().unwrap_or_else(|_| path.clone());
            ensure!(
                real(ours) != real(upstream),
                "--vty-dir and --upstream-vty are the same folder; the first is ours, the second FRR's"
            );
        }
        if let Some(file) = settings
            .upstream_vty
            .as_ref()
            .filter(|path| path.exists() && !path.is_dir())
        {
            bail!(
                "--upstream-vty takes the folder of FRR's sockets, and {} is no folder",
                file.display()
            );
        }
        let (peers, most) = (settings.peers.len(), settings.limits.max_peers);
        ensure!(
            peers <= most.into(),
            "{peers} peers are configured, and --max-peers is {most}"
        );
        Ok(settings)
    }

    /// Replaces each setting that the command line names.
    fn override_with(&mut self, arguments: &[OsString]) -> Result<()> {
        let command = Settings::command();
        let mut given = command.clone().try_get_matches_from(arguments)?;
        // clap fills in defaults, which must not replace what the file says.
        for flag in command.get_arguments() {
            let id = flag.get_id().as_str();
            if given.value_source(id) == Some(ValueSource::DefaultValue) {
                given.try_clear_id(id)?;
            }
        }
        Ok(self.update_from_arg_matches(&given)?)
    }

    /// Takes each relative path as one in `folder`.
    fn resolve_paths(&mut self, folder: &Path) {
        let mut paths: Vec<&mut PathBuf> = self.table.mrt.iter_mut().collect();
        paths.extend(&mut self.vty_dir);
        paths.extend(&mut self.upstream_vty);
        paths.extend(&mut self.state_dir);
        paths.extend(&mut self.spill_dir);
        paths.extend(&mut self.archive.archive_spool);
        if let Some(::archive::past::Location::Folder(path)) = &mut self.archive.archive {
            paths.push(path);
        }
        paths.extend(&mut self.token_file);
        paths.extend(&mut self.tls_cert);
        paths.extend(&mut self.tls_key);
        if let Some(RpkiSource::File(path)) = &mut self.rpki {
            paths.push(path);
        }
        for path in paths {
            let is_standard_input = path == Path::new("-");
            if !is_standard_input {
                *path = folder.join(&path);
            }
        }
    }

    pub fn peer_at(&self, address: IpAddr) -> Option<&Peer> {
        self.peers.iter().find(|peer| peer.address == address)
    }

    pub fn speaks_bgp(&self) -> bool {
        self.bgp_listen.is_some() || !self.peers.is_empty()
    }

    /// Whether it holds the forwarding tables of this host or of another.
    pub fn mirrors_kernel(&self) -> bool {
        self.kernel || self.fpm_listen.is_some()
    }

    /// Takes over from `old` what a running daemon cannot change, and names those that differed.
    pub fn keep_fixed(&mut self, old: &Settings) -> Vec<&'static str> {
        let mut differing = Vec::new();
        macro_rules! keep {
            ($($name:literal: $($field:ident).+),+) => {$(
                if self.$($field).+ != old.$($field).+ {
                    self.$($field).+.clone_from(&old.$($field).+);
                    differing.push($name);
                }
            )+};
        }
        keep!("demo": table.demo, "mrt": table.mrt, "http": http, "vty_dir": vty_dir, "state_dir": state_dir);
        keep!("log_format": log_format, "bgp_listen": bgp_listen, "bmp_listen": bmp_listen);
        keep!("upstream_vty": upstream_vty, "rpki": rpki, "rpki_keep_expired": rpki_keep_expired, "spill_dir": spill_dir);
        keep!("kernel": kernel, "fpm_listen": fpm_listen, "kernel_install": kernel_install);
        keep!("archive": archive.archive, "archive_name": archive.archive_name, "archive_spool": archive.archive_spool);
        differing
    }

    pub fn speaker(&self) -> ingest::bgp::Config {
        ingest::bgp::Config {
            local_as: self.table.local_as.unwrap_or(0),
            router_id: self.table.router_id,
            peers: self.peers.iter().map(Peer::session).collect(),
            allow: self.bgp_allow.clone(),
        }
    }

    pub fn station(&self) -> ingest::bmp::Config {
        ingest::bmp::Config {
            stale_time: self.stale_time,
            load_time: self.bmp_load_time,
            default_view: self.default_view.clone(),
            has_own_view: self.speaks_bgp() || self.table.has_files(),
            allow: self.bmp_allow.clone(),
            most_message_bytes: self.limits.max_bmp_message,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    pub fn assert_is_documented(key: &str, default: &str) {
        let docs = [
            include_str!("../../../docs/configuration.md"),
            include_str!("../../../docs/operations.md"),
            include_str!("../../../docs/archive.md"),
            include_str!("../../../docs/alerts.md"),
        ]
        .concat();
        let key = format!("`{key}`");
        let is_its_row = |row: &str| {
            row.split('|')
                .nth(1)
                .is_some_and(|cell| cell.contains(&key))
                && row.contains(default)
        };
        assert!(docs.lines().any(is_its_row), "{key} {default}");
    }

    #[test]
    fn every_setting_has_a_row_in_the_docs_with_its_default() {
        for flag in Settings::command()
            .get_arguments()
            .filter(|flag| flag.get_id() != "config")
        {
            let default = flag
                .get_default_values()
                .first()
                .map_or("", |value| value.to_str().unwrap());
            assert_is_documented(&flag.get_long().unwrap().replace('-', "_"), default);
        }
    }

    #[test]
    fn a_flag_replaces_its_own_key_and_no_other() {
        let mut settings = Settings::parse_from([
            "--public",
            "--max-dumps=7",
            "--max-views=8",
            "--mrt=a",
            "--mrt=b",
        ]);
        settings
            .override_with(&["--max-views=10000".into(), "--mrt=c".into()])
            .unwrap();
        assert!(settings == Settings::parse_from(["--public", "--max-dumps=7", "--mrt=c"]));
    }
}
