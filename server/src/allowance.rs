//! How much memory the process may use, and how much of that the table gets.

use std::sync::LazyLock;

use rustix::process::{Resource, getrlimit};
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System};

/// The memory of the machine, or the least limit of the process's cgroups.
fn of_system() -> Option<u64> {
    let mut system = System::new().ok()?;
    let pid = Pid::from_u32(std::process::id());
    system.refresh_memory();
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[pid]),
        false,
        ProcessRefreshKind::nothing(),
    );
    let of_cgroups = system.process(pid).and_then(Process::cgroup_limits);
    let bytes = of_cgroups.map_or(system.total_memory(), |limits| limits.total_memory);
    Some(bytes).filter(|&bytes| bytes > 0)
}

/// The same, within the limits of `ulimit`.
fn of_process() -> u64 {
    let limits = [
        of_system(),
        getrlimit(Resource::As).current,
        getrlimit(Resource::Data).current,
    ];
    limits.into_iter().flatten().min().unwrap_or(u64::MAX)
}

/// The rest is for the allocator's gaps, the history and replies.
fn share_of_table(allowed: u64) -> u64 {
    const LEAST_REST: u64 = 192 << 20;
    let rest = (allowed / 4).max(LEAST_REST);
    allowed - rest.min(allowed / 3 * 2)
}

/// The default of `--max-table-memory`, as of the start.
pub fn for_table() -> usize {
    static BYTES: LazyLock<u64> = LazyLock::new(|| share_of_table(of_process()));
    usize::try_from(*BYTES).unwrap_or(usize::MAX)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_table_gets_three_quarters_of_much_and_a_third_of_little() {
        let share = |mebibytes: u64| super::share_of_table(mebibytes << 20) >> 20;
        assert_eq!([24_000, 512, 150].map(share), [18_000, 320, 50]);
    }
}
