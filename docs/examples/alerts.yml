# These rules are about the daemon itself. Hijacks, leaks and outages are its own incidents: see alerts.md.
groups:
  - name: ribstream
    rules:
      - alert: DaemonDown
        expr: up{job="ribstream"} == 0 or absent(up{job="ribstream"})
        for: 2m
      - alert: PagesNotDelivered
        expr: ribstream_alerts_queued > 0 or increase(ribstream_alerts_dropped_total[30m]) > 0
        for: 2m
      - alert: IncidentsAtRisk
        expr: ribstream_incidents_waiting > 0 or ribstream_incidents_save_failed == 1
        for: 5m
      - alert: ViewNotSynced
        expr: ribstream_view_state{state="synced"} == 0
        for: 15m
      - alert: FamilyNotWhole
        expr: ribstream_view_family_gap == 1 and ribstream_paths offset 1h > 0
        for: 15m
      - alert: TableDiffersFromRouter
        expr: ribstream_view_count_mismatches > 0
        for: 2m
      - alert: UpstreamSilent
        expr: ribstream_upstream_up == 0
        for: 5m
      - alert: KernelMirrorNotSynced
        expr: ribstream_kernel_state{state="synced"} == 0
        for: 5m
      - alert: KernelRefusesRoutes
        expr: ribstream_kernel_refused_routes > 0
        for: 5m
      - alert: RoasAreOld
        expr: ribstream_rpki_age_seconds > 4 * 3600 or increase(ribstream_rpki_failures_total[30m]) > 10
      - alert: ReloadFailed
        expr: ribstream_reload_failed == 1
      - alert: StateNotSaved
        expr: increase(ribstream_state_save_failures_total[30m]) > 0
      - alert: ArchiveHasGap
        expr: ribstream_archive_recording == 0 or increase(ribstream_archive_gaps_total[30m]) > 0
      - alert: ArchiveCutShort
        expr: ribstream_archive_cut_short == 1
      - alert: ArchiveFailing
        expr: increase(ribstream_archive_errors_total[5m]) > 0 or ribstream_archive_damaged_files > 0
        for: 10m
      - alert: WatchNotSynced
        expr: ribstream_watch_synced == 0
        for: 15m
