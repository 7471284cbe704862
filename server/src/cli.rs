//! The command line.

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;

use clap::{Args, Parser};

const DEFAULT_HTTP: &str = "127.0.0.1:8179";

/// A read replica for BGP: it holds very large tables and streams them as FRR would print them.
#[derive(Parser)]
#[command(name = "ribstream", version)]
pub enum Cli {
    /// Hold a table, and answer questions about it
    Serve(ServeOptions),
    /// Run one command against the daemon or, with --mrt, a file
    #[command(after_help = "Examples:
  ribstream show bgp summary
  ribstream show --mrt rib.bz2 bgp ipv4 8.8.8.8
  ribstream show bgp ipv4 '?'

Exit status: 0 success, 1 failure, 2 bad flags, 3 the reply was cut short.")]
    Show(ShowOptions),
    /// An interactive prompt, with history, completion and help on '?'
    Shell(SourceOptions),
}

/// What fills the default view at the start.
#[derive(Args, Default)]
pub struct TableOptions {
    /// Make up an Internet table of 1.23 million routes
    #[arg(long, conflicts_with = "mrt")]
    pub demo: bool,
    /// Load an MRT file, plain or compressed; '-' is standard input. Repeat it for a dump and its updates
    #[arg(long, value_name = "FILE")]
    pub mrt: Vec<PathBuf>,
    /// The local AS; peers in it are internal
    #[arg(long, value_name = "N", value_parser = parse_asn)]
    pub local_as: Option<u32>,
    /// The router id in replies [default: that of an MRT file's collector]
    #[arg(long, value_name = "A")]
    pub router_id: Option<Ipv4Addr>,
}

#[derive(Args)]
pub struct ServeOptions {
    #[command(flatten)]
    pub table: TableOptions,
    /// Where HTTP listens
    #[arg(long, value_name = "ADDR", default_value = DEFAULT_HTTP, value_parser = parse_socket_address)]
    pub http: SocketAddr,
    /// Answer vtysh and its kin at DIR/bgpd.vty
    #[arg(long, value_name = "DIR")]
    pub vty_dir: Option<PathBuf>,
}

/// Whom a client asks.
#[derive(Args)]
pub struct SourceOptions {
    #[command(flatten)]
    pub table: TableOptions,
    /// The daemon's HTTP address
    #[arg(long, value_name = "ADDR", env = "RIBSTREAM_HTTP", default_value = DEFAULT_HTTP, value_parser = parse_socket_address)]
    pub http: SocketAddr,
    /// Ask the daemon at DIR/bgpd.vty instead
    #[arg(long, value_name = "DIR", conflicts_with_all = ["mrt", "demo"])]
    pub vty_dir: Option<PathBuf>,
}

#[derive(Args)]
pub struct ShowOptions {
    #[command(flatten)]
    pub source: SourceOptions,
    /// The command after 'show', as in vtysh
    #[arg(required = true)]
    pub words: Vec<String>,
}

fn parse_asn(text: &str) -> Result<u32, &'static str> {
    rib::parse_asn(text).filter(|&asn| asn != 0).ok_or("an AS number is from 1 to 4294967295")
}

/// Reads `HOST:PORT`, also as the start of a URL, or a port on loopback.
fn parse_socket_address(text: &str) -> Result<SocketAddr, String> {
    let text = text.trim().trim_start_matches("http://").trim_end_matches('/');
    if let Ok(port) = text.parse::<u16>() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let expected =
        |cause: &dyn std::fmt::Display| format!("{cause}; expected HOST:PORT, as in {DEFAULT_HTTP} or [::1]:8179");
    let addresses = text.to_socket_addrs().map_err(|error| expected(&error))?;
    addresses.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| expected(&"the name has no address"))
}
