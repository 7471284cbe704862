groups:
  - name: ribstream
    rules:
      - alert: DaemonDown
        expr: up{job="ribstream"} == 0 or absent(up{job="ribstream"})
        for: 2m
      - alert: BgpPeerDown
        expr: ribstream_peer_up == 0
        for: 5m
      # A daemon that restarts forgets the routers that are gone, so this remembers them for a week. Silence the alert of
      # a router that you retire. The last lines excuse a router whose name has become NAME@ADDRESS.
      - alert: RouterGone
        expr: |
          ribstream_bmp_connections == 0
          or (last_over_time(ribstream_bmp_connections[7d]) and on (job, instance) up == 1)
            unless ribstream_bmp_connections
            unless on (job, instance, router) label_replace(
              group by (job, instance, name) (label_replace(ribstream_bmp_connections, "name", "$1", "router", "(.+)@.*")),
              "router", "$1", "name", "(.*)")
        for: 2m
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
      - alert: TableShrank
        expr: ribstream_prefixes < 0.9 * ribstream_prefixes offset 1h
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
  # These are about the watches of watches.toml. A path that came and went between two scrapes fires them for 5 minutes.
  - name: ribstream-watches
    rules:
      - alert: ForeignOrigin
        expr: ribstream_watch_paths{name=~"foreign-origin.*"} > 0
          or increase(ribstream_watch_entered_total{name=~"foreign-origin.*"}[5m]) > 0
      - alert: MoreSpecific
        expr: ribstream_watch_paths{name=~"more-specific.*"} > 0
          or increase(ribstream_watch_entered_total{name=~"more-specific.*"}[5m]) > 0
      - alert: OwnPrefixVanished
        expr: ribstream_watch_prefixes{name=~"announced.*"} < ribstream_watch_listed_prefixes
          and ribstream_watch_synced == 1
        for: 1m
      - alert: OwnPrefixInvalid
        expr: ribstream_watch_paths{name=~"rpki-invalid.*"} > 0
          or increase(ribstream_watch_entered_total{name=~"rpki-invalid.*"}[5m]) > 0
      - alert: WatchNotSynced
        expr: ribstream_watch_synced == 0
        for: 15m
