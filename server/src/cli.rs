//! The command line. The flags of `serve` are the [`Settings`].

use std::net::Ipv4Addr;
use std::path::PathBuf;

use clap::{ArgGroup, Args, CommandFactory, Parser};
use rib::Family;

use crate::client::remote::Address;
use crate::params::{DiffFlags, HistoryFlags, IncidentFlags, ListFlags, LookupFlags};
use crate::settings::{ArchivePlace, DEFAULT_HTTP, Settings, TableOptions, values};

/// A read replica for BGP: it holds very large tables and streams them as FRR would print them.
#[derive(Parser)]
#[command(name = "ribstream", version)]
pub enum Cli {
    /// Hold a table, and answer questions about it
    Serve(Box<Settings>),
    /// Run one command against the daemon, a file or an archive
    #[command(after_help = "Examples:
  ribstream show bgp summary
  ribstream show --mrt rib.bz2 bgp ipv4 8.8.8.8
  ribstream show --mrt rib.bz2 --origin-as 13335 --format ndjson
  ribstream show --at -1h bgp ipv4 8.8.8.8
  ribstream show --prefix @ours.txt --match longer --origin-as '!64500'
  ribstream show --group-by originAs --limit 10
  ribstream show --peer 192.0.2.1 --against-peer 192.0.2.2 --format text
  ribstream show ip route 8.8.8.8
  ribstream show bgp ipv4 '?'

Exit status: 0 success, 1 failure, 2 bad flags, 3 the reply was cut short.")]
    Show(ShowOptions),
    /// An interactive prompt, with history, completion and help on '?'
    Shell(ShellOptions),
    /// List what happened to a prefix, from the daemon's archive or another
    #[command(after_help = "Examples:
  ribstream history 8.8.8.0/24 --from -1h
  ribstream history --archive DIR 8.8.8.8
  ribstream history --origin-as 13335 --format csv")]
    History(HistoryOptions),
    /// List hijacks, leaks and outages
    #[command(after_help = "Examples:
  ribstream incidents --open
  ribstream incidents --from -1d --kind leak
  ribstream incidents --archive DIR --config ribstream.toml")]
    Incidents(IncidentsOptions),
    /// Look up many addresses or prefixes, as lines or in a column of CSV
    #[command(after_help = "Examples:
  ribstream lookup --best --fields prefix,originAs < addresses.txt
  ribstream lookup --mrt rib.bz2 --column client --best --format csv < log.csv")]
    Lookup(LookupOptions),
    /// Compare the best paths of two MRT files
    #[command(after_help = "Examples:
  ribstream diff before.mrt after.mrt
  ribstream diff before.mrt after.mrt --peer 192.0.2.1 --fields asPath,nextHop,communities

A line with < is of the first file, and one with > of the second. `ribstream show --against-peer`, --against-view
and --against-at compare within a daemon.

Exit status: 0 no difference, 1 some, 2 trouble, such as a file that is cut short.")]
    Diff(DiffOptions),
    /// Put MRT dumps and updates into an archive, at their own times
    Import(ImportOptions),
    /// Check a configuration file, and name the line of a mistake
    CheckConfig(CheckOptions),
    /// Print a script that completes these commands in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the manual page
    Man,
}

/// Whom a client asks.
#[derive(Args)]
#[command(group = ArgGroup::new("own_table").args(["mrt", "archive"]))]
#[command(group = ArgGroup::new("one_source").args(["demo", "archive"]))]
pub struct SourceOptions {
    #[command(flatten)]
    pub table: TableOptions,
    /// The daemon's address: HOST:PORT, or with TLS `https://HOST:PORT`
    #[arg(long, value_name = "ADDR", env = "RIBSTREAM_HTTP", default_value = DEFAULT_HTTP, value_parser = Address::parse)]
    pub http: Address,
    /// Trust the certificates in this PEM file, the daemon's own or its issuer's [default: those of the system]
    #[arg(long, value_name = "FILE", env = "RIBSTREAM_CA_FILE")]
    pub ca_file: Option<PathBuf>,
    /// Send the first token in this file [default: that in $RIBSTREAM_TOKEN]
    #[arg(long, value_name = "FILE")]
    pub token_file: Option<PathBuf>,
    /// Ask the daemon at DIR/bgpd.vty or DIR/zebra.vty instead
    #[arg(long, value_name = "DIR", conflicts_with_all = ["mrt", "demo", "archive"])]
    pub vty_dir: Option<PathBuf>,
    /// With --mrt or --archive, validate the paths by the ROAs in this JSON file
    #[arg(long = "roas", value_name = "FILE", requires = "own_table")]
    pub roas: Option<PathBuf>,
    /// Keep the expired entries of that file, to look at the past
    #[arg(long, requires = "roas")]
    pub rpki_keep_expired: bool,
    #[command(flatten)]
    pub place: ArchivePlace,
}

#[derive(Args)]
pub struct ShellOptions {
    #[command(flatten)]
    pub source: SourceOptions,
    /// Begin with the table of this time, as after the command 'at'
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    pub at: Option<String>,
}

#[derive(Args)]
pub struct HistoryOptions {
    #[command(flatten)]
    pub source: SourceOptions,
    /// A prefix, an address for all prefixes that hold it, or @FILE for a list [default: all]
    pub prefix: Option<String>,
    /// ipv4, ipv6, ipv4-vpn, ipv6-vpn, ipv4-labeled, ipv6-labeled, evpn or all [default: unicast for one prefix without
    /// --route-target, else all]
    #[arg(long, value_name = "NAME", value_parser = values::families)]
    pub family: Option<query::Families>,
    #[command(flatten)]
    pub list: HistoryFlags,
}

#[derive(Args)]
pub struct IncidentsOptions {
    #[command(flatten)]
    pub source: SourceOptions,
    /// With --archive, the configuration whose rules are run over it
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    #[command(flatten)]
    pub list: IncidentFlags,
}

#[derive(Args)]
pub struct LookupOptions {
    #[command(flatten)]
    pub source: SourceOptions,
    /// The addresses [default: standard input]
    pub file: Option<PathBuf>,
    /// ipv4-vpn, ipv4-labeled or evpn, each for both versions of IP [default: unicast]
    #[arg(long, value_name = "NAME", value_parser = values::family)]
    pub family: Option<Family>,
    #[command(flatten)]
    pub list: LookupFlags,
}

#[derive(Args)]
pub struct DiffOptions {
    /// A dump, plain or compressed; '-' is standard input
    #[arg(value_name = "A.mrt")]
    pub here: PathBuf,
    /// Another
    #[arg(value_name = "B.mrt")]
    pub there: PathBuf,
    /// ipv4, ipv6, ipv4-vpn, ipv6-vpn, ipv4-labeled, ipv6-labeled, evpn or all [default: all]
    #[arg(long, value_name = "NAME", value_parser = values::families)]
    pub family: Option<query::Families>,
    /// The local AS; peers in it are internal
    #[arg(long, value_name = "N", value_parser = values::asn)]
    pub local_as: Option<u32>,
    /// Validate the paths by the ROAs in this JSON file
    #[arg(long, value_name = "FILE")]
    pub roas: Option<PathBuf>,
    /// Keep the expired entries of that file, to look at the past
    #[arg(long, requires = "roas")]
    pub rpki_keep_expired: bool,
    #[command(flatten)]
    pub list: DiffFlags,
}

#[derive(Args)]
pub struct ImportOptions {
    #[command(flatten)]
    pub place: ArchivePlace,
    /// Dumps and updates, plain or compressed, in any order
    #[arg(value_name = "FILE", required = true)]
    pub files: Vec<PathBuf>,
    /// The collector's AS; peers in it are internal
    #[arg(long, value_name = "N", value_parser = values::asn)]
    pub local_as: Option<u32>,
    /// Its router id [default: that of a dump]
    #[arg(long, value_name = "A")]
    pub router_id: Option<Ipv4Addr>,
    /// The longest MRT record; a longer one is taken for damage
    #[arg(long, value_name = "SIZE", default_value = "64MiB", value_parser = values::size)]
    pub max_mrt_record: usize,
}

#[derive(Args)]
pub struct ShowOptions {
    #[command(flatten)]
    pub source: SourceOptions,
    /// The command after 'show', as in vtysh [default with a filter or format: bgp all, or with one of EVPN bgp l2vpn evpn]
    pub words: Vec<String>,
    #[command(flatten)]
    pub list: ListFlags,
}

#[derive(Args)]
#[command(group = ArgGroup::new("path").args(["file", "config"]).required(true))]
pub struct CheckOptions {
    /// The file
    file: Option<PathBuf>,
    /// The same, as `serve` takes it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Also send each receiver of its alerts a made-up incident
    #[arg(long)]
    pub test_page: bool,
}

impl CheckOptions {
    pub fn path(&self) -> PathBuf {
        self.file
            .clone()
            .or(self.config.clone())
            .unwrap_or_default()
    }
}

pub fn completions(shell: clap_complete::Shell) -> Vec<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "ribstream", &mut script);
    script
}

/// One page, with a section for each command.
pub fn manual() -> std::io::Result<Vec<u8>> {
    let (mut cli, mut page) = (Cli::command().disable_help_subcommand(true), Vec::new());
    cli.build();
    let top = clap_mangen::Man::new(cli.clone());
    top.render_title(&mut page)?;
    top.render_name_section(&mut page)?;
    for command in cli.get_subcommands() {
        let (part, mut text) = (clap_mangen::Man::new(command.clone()), Vec::new());
        part.render_description_section(&mut text)?;
        part.render_options_section(&mut text)?;
        let heading = format!(".SH \"ribstream {}\"", command.get_name());
        page.extend(
            String::from_utf8_lossy(&text)
                .replace(".SH ", ".SS ")
                .replace(".SS DESCRIPTION", &heading)
                .bytes(),
        );
    }
    page.extend(b".SH \"SEE ALSO\"\nThe manual in /usr/share/doc/ribstream.\n");
    Ok(page)
}
