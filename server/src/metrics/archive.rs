//! The metrics of the archive.

use super::Text;
use crate::daemon::Daemon;

pub fn write(text: &mut Text, daemon: &Daemon) {
    let Some(past) = daemon.past.get() else {
        return;
    };
    let coverage = past.coverage();
    text.metric("archive_bytes", "The size of the archive's files.")
        .sample(&[], coverage.bytes);
    text.metric("archive_files", "How many they are.")
        .sample(&[], coverage.files);
    text.metric(
        "archive_damaged_files",
        "Those that a reader has found damaged.",
    )
    .sample(&[], coverage.damage.len());
    if let Some([first, _]) = coverage.times {
        text.metric("archive_start_time_seconds", "The first time that it has.")
            .sample(&[], first.seconds());
    }
    let Some(status) = past.status() else { return };
    text.metric("archive_recording", "1 while changes are being recorded.")
        .sample(&[], u8::from(status.interruption.is_none()));
    text.metric(
        "archive_cut_short",
        "1 while its size limit keeps less than its age limit would.",
    )
    .sample(&[], u8::from(status.is_cut_short));
    text.metric("archive_changes_total", "Changes that were recorded.")
        .sample(&[], status.changes);
    text.metric("archive_gaps_total", "How often recording was interrupted.")
        .sample(&[], status.gaps);
    text.metric(
        "archive_errors_total",
        "Writes, uploads and removals that failed.",
    )
    .sample(&[], status.errors);
    text.metric(
        "archive_backlog_bytes",
        "Logs, and files that wait for their upload.",
    )
    .sample(&[], status.backlog);
}
