//! The settings that bound what the daemon takes on. docs/operations.md says what happens past each.

use std::time::Duration;

use super::Settings;
use super::values::{count, duration, size};

const EXTRA_CONNECTIONS: usize = 256;

#[derive(clap::Args, Clone, PartialEq)]
#[command(next_help_heading = "Limits")]
pub struct Limits {
    /// Open connections, of HTTP and of the vty socket each
    #[arg(long, value_name = "N", default_value = "4096", value_parser = count::<usize>)]
    pub max_connections: usize,
    /// How many more are let in for a moment, to be told that we are busy or to be answered what costs nothing.
    #[arg(skip = EXTRA_CONNECTIONS)]
    pub extra_connections: usize,
    /// Open connections of BGP and BMP together
    #[arg(long, value_name = "N", default_value = "4096", value_parser = count::<usize>)]
    pub max_feed_connections: usize,
    /// Long replies under way
    #[arg(long, value_name = "N", default_value = "512", value_parser = count::<usize>)]
    pub max_dumps: usize,
    /// Replies about the past under way, each of which takes tens of megabytes
    #[arg(long, value_name = "N", default_value = "16", value_parser = count::<usize>)]
    pub max_past_replies: usize,
    /// Clients that follow the change feed
    #[arg(long, value_name = "N", default_value = "1024", value_parser = count::<usize>)]
    pub max_followers: usize,
    /// The time for a request's headers, and for which an HTTP connection may be idle
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = duration)]
    pub header_timeout: Duration,
    /// The time for which a client may read nothing of a reply, or take to send a body
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = duration)]
    pub stall_timeout: Duration,
    /// The time for which the router behind --upstream-vty may send nothing of a reply
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = duration)]
    pub upstream_timeout: Duration,
    /// The memory for the changes that slow readers need to see the table as it was; the rest goes to a temporary file
    #[arg(long, value_name = "SIZE", default_value = "64MiB", value_parser = size)]
    pub snapshot_budget: usize,
    /// The size of that file
    #[arg(long, value_name = "SIZE", default_value = "4GiB", value_parser = size)]
    pub max_spill: usize,
    /// The memory of the history behind the change feed
    #[arg(long, value_name = "SIZE", default_value = "32MiB", value_parser = size)]
    pub history_size: usize,
    /// A command is shorter than this, and so is a query string once it is decoded
    #[arg(long, value_name = "SIZE", default_value = "8KiB", value_parser = size)]
    pub max_command: usize,
    /// The AS-path patterns of one request
    #[arg(long, value_name = "SIZE", default_value = "2KiB", value_parser = size)]
    pub max_pattern: usize,
    /// The body of a bulk lookup. All bodies together may take four times this
    #[arg(long, value_name = "SIZE", default_value = "64MiB", value_parser = size)]
    pub max_body: usize,
    /// The lines of a bulk lookup that get an answer
    #[arg(long, value_name = "N", default_value = "1000000", value_parser = count::<usize>)]
    pub max_lookups: usize,
    /// The groups of one group-by, each of about 100 bytes. All together may have twice this
    #[arg(long, value_name = "N", default_value = "2000000", value_parser = count::<u32>)]
    pub max_groups: u32,
    /// A BMP message
    #[arg(long, value_name = "SIZE", default_value = "1MiB", value_parser = size)]
    pub max_bmp_message: usize,
    /// Peers in one view
    #[arg(long, value_name = "N", default_value = "65535", value_parser = count::<u16>)]
    pub max_peers: u16,
    /// Views of BMP routers
    #[arg(long, value_name = "N", default_value = "10000", value_parser = count::<usize>)]
    pub max_views: usize,
    /// The memory of the paths of all views. By default it is most of what the process may use, in its cgroup or on the machine
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub max_table_memory: Option<usize>,
    /// Paths in all views together. By default there may be as many as fit --max-table-memory
    #[arg(long, value_name = "N", value_parser = count::<u64>)]
    pub max_paths: Option<u64>,
}

impl Default for Limits {
    fn default() -> Limits {
        Settings::default().limits
    }
}

impl Limits {
    pub fn table_memory(&self) -> usize {
        self.max_table_memory
            .unwrap_or_else(crate::allowance::for_table)
    }

    /// The routes of one kernel mirror, and its next hops.
    pub fn kernel_routes(&self) -> u64 {
        /// Of a route with next hops of its own.
        const BYTES: usize = 160;
        self.max_paths
            .unwrap_or_else(|| (self.table_memory() / BYTES) as u64)
    }

    pub fn of_table(&self) -> rib::Limits {
        rib::Limits {
            paths: self
                .max_paths
                .unwrap_or(u64::MAX)
                .min(rib::Limits::MOST_PATHS),
            memory: self.table_memory(),
            peers: self.max_peers,
            views: self.max_views,
            history_bytes: self.history_size,
            reader_bytes: self.snapshot_budget,
            names: ["--max-paths", "--max-table-memory"],
        }
    }
}
