//! The command line. The flags of `serve` are the [`Settings`].

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::{Args, CommandFactory, Parser};

use crate::params::ListFlags;
use crate::settings::{DEFAULT_HTTP, Settings, TableOptions, values};

/// A read replica for BGP: it holds very large tables and streams them as FRR would print them.
#[derive(Parser)]
#[command(name = "ribstream", version)]
pub enum Cli {
    /// Hold a table, and answer questions about it
    Serve(Box<Settings>),
    /// Run one command against the daemon or, with --mrt, a file
    #[command(after_help = "Examples:
  ribstream show bgp summary
  ribstream show --mrt rib.bz2 bgp ipv4 8.8.8.8
  ribstream show --mrt rib.bz2 --origin-as 13335 --format ndjson
  ribstream show ip route 8.8.8.8
  ribstream show bgp ipv4 '?'

Exit status: 0 success, 1 failure, 2 bad flags, 3 the reply was cut short.")]
    Show(ShowOptions),
    /// An interactive prompt, with history, completion and help on '?'
    Shell(SourceOptions),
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
pub struct SourceOptions {
    #[command(flatten)]
    pub table: TableOptions,
    /// The daemon's HTTP address
    #[arg(long, value_name = "ADDR", env = "RIBSTREAM_HTTP", default_value = DEFAULT_HTTP, value_parser = values::socket_address)]
    pub http: SocketAddr,
    /// Send the first token in this file [default: that in $RIBSTREAM_TOKEN]
    #[arg(long, value_name = "FILE")]
    pub token_file: Option<PathBuf>,
    /// Ask the daemon at DIR/bgpd.vty or DIR/zebra.vty instead
    #[arg(long, value_name = "DIR", conflicts_with_all = ["mrt", "demo"])]
    pub vty_dir: Option<PathBuf>,
    /// With --mrt, validate the paths by the ROAs in this JSON file
    #[arg(long = "roas", value_name = "FILE", requires = "mrt")]
    pub roas: Option<PathBuf>,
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
#[group(required = true, multiple = false)]
pub struct CheckOptions {
    /// The file
    file: Option<PathBuf>,
    /// The same, as `serve` takes it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl CheckOptions {
    pub fn path(self) -> PathBuf {
        self.file.or(self.config).unwrap_or_default()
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
            String::from_utf8_lossy(&text).replace(".SH ", ".SS ").replace(".SS DESCRIPTION", &heading).bytes(),
        );
    }
    page.extend(b".SH \"SEE ALSO\"\nThe manual in /usr/share/doc/ribstream.\n");
    Ok(page)
}
