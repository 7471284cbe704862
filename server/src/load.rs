//! Fills the default view from MRT files or with the demo, and says how that went.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::net::Ipv4Addr;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use ingest::Fault;
use ingest::bgp::Files;
use ingest::demo::{self, Demo};
use ingest::mrt::{Damage, MrtReader, Report, Tables};
use rib::{Catalog, Family, Sink, Totals, ViewEvent, ViewId};
use tracing::{info, warn};

use crate::clock::now;
use crate::daemon::Daemon;
use crate::narrowing::Covering;
use crate::settings::TableOptions;

fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

fn cannot_load(path: &Path) -> String {
    if is_stdin(path) {
        "cannot load standard input".into()
    } else {
        format!("cannot load {}", path.display())
    }
}

/// A missing file fails here, before the others are read.
pub fn check_files(options: &TableOptions) -> Result<()> {
    ensure!(
        options.mrt.iter().filter(|path| is_stdin(path)).count() < 2,
        "standard input can be read only once"
    );
    for path in options.mrt.iter().filter(|path| !is_stdin(path)) {
        let metadata = path.metadata().with_context(|| cannot_load(path))?;
        ensure!(
            !metadata.is_dir(),
            "{}: it is a directory",
            cannot_load(path)
        );
    }
    Ok(())
}

/// Describes the default view and marks it as loading.
pub fn prepare(daemon: &Daemon, options: &TableOptions) -> Result<()> {
    check_files(options)?;
    let (local_as, router_id) = if options.demo {
        (65_000, Ipv4Addr::new(192, 0, 2, 1))
    } else {
        (0, Ipv4Addr::UNSPECIFIED)
    };
    daemon.feed(|protocols, context| {
        let (local_as, router_id) = (
            options.local_as.or(Some(local_as)),
            options.router_id.or(Some(router_id)),
        );
        context.out.batch().view(
            ViewId::DEFAULT,
            ViewEvent::Identify {
                local_as,
                router_id,
            },
        );
        context
            .out
            .batch()
            .view(ViewId::DEFAULT, ViewEvent::Synthetic(options.demo));
        protocols.speaker.set_files(context, Files::Loading);
    });
    Ok(())
}

fn load_demo(daemon: &Daemon) -> Result<Demo> {
    let now = now() - demo::PAST_SECONDS;
    let mut demo = daemon.write(|out| Demo::new(out, demo::PREFIXES))?;
    while daemon.write(|out| demo.step(out, now))? {}
    let roas = demo.take_roas();
    if daemon.settings().rpki.is_none() {
        crate::rpki::install(daemon, Some(roas));
        crate::rpki::install_aspas(daemon, Some(Demo::aspas()));
    }
    Ok(demo)
}

/// Keeps the demo's table moving until the daemon stops.
pub fn churn(daemon: &Daemon, mut demo: Demo) -> Result<()> {
    while !daemon.is_stopping() {
        std::thread::sleep(Duration::from_millis(200));
        daemon.write(|out| demo.churn(out, now()))?;
    }
    Ok(())
}

/// Loads what [`prepare`] was given, and returns the demo if that was it. Readers get their turn between batches.
pub fn run(daemon: &Daemon, options: &TableOptions) -> Result<Option<Demo>> {
    let started = Instant::now();
    let demo = options.demo.then(|| load_demo(daemon)).transpose()?;
    let mut remarks = BTreeMap::new();
    let mut tables = Tables::default();
    for path in &options.mrt {
        let report =
            load_file(daemon, path, &mut tables, options).with_context(|| cannot_load(path))?;
        tally(&report, &mut remarks);
    }
    if tables.replaced() > 0 {
        remarks.insert(
            (false, "tables that a later dump replaces".into()),
            tables.replaced(),
        );
    }
    if options.has_files() {
        daemon.feed(|protocols, context| protocols.speaker.drop_orphans(context));
        daemon.write(|out| {
            out.batch()
                .view(ViewId::DEFAULT, ViewEvent::Synthetic(options.demo))
        });
        while daemon.rib.catalog().is_sweeping() && daemon.rib.sweep() {}
        let catalog = daemon.rib.catalog();
        let lost = catalog.lost_paths();
        let contents = match options.only_covering {
            None => describe(&catalog),
            Some(target) => format!("only what covers {target}: {}", describe(&catalog)),
        };
        remarks.extend((lost > 0).then(|| {
            (
                (false, format!("paths beyond {}", catalog.limit_reached())),
                lost,
            )
        }));
        info!(
            "loaded {contents} in {:.2} s; {}",
            started.elapsed().as_secs_f64(),
            describe_remarks(&remarks)
        );
    }
    let settings = daemon.settings();
    let awaits_feed =
        !options.has_files() && (settings.speaks_bgp() || settings.bmp_listen.is_some());
    daemon.feed(|protocols, context| {
        protocols.speaker.set_files(
            context,
            if awaits_feed {
                Files::Absent
            } else {
                Files::Loaded
            },
        )
    });
    Ok(demo)
}

fn load_file(
    daemon: &Daemon,
    path: &Path,
    tables: &mut Tables,
    options: &TableOptions,
) -> Result<Report> {
    let (name, source, size): (_, Box<dyn Read + Send>, _) = if is_stdin(path) {
        ("standard input".into(), Box::new(std::io::stdin()), 0)
    } else {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        (path.display().to_string(), Box::new(file), size)
    };
    // It draws only on a terminal.
    let template = if size == 0 {
        "{msg} {spinner} {bytes}"
    } else {
        "{msg} {wide_bar} {bytes}/{total_bytes} {eta}"
    };
    let bar = ProgressBar::new(size)
        .with_style(ProgressStyle::with_template(template)?)
        .with_message(name.clone());
    let mut reader = MrtReader::open(bar.with_finish(ProgressFinish::AndClear).wrap_read(source))?;
    reader.most_record_bytes = options.max_mrt_record;
    reader.only_covering = options.only_covering;
    let rib = &daemon.rib;
    let (report, damage) = match options.only_covering {
        None => ingest::mrt::load(reader, tables, rib, &now),
        Some(target) => ingest::mrt::load(reader, tables, &Covering { rib, target }, &now),
    };
    warn_of_faults(&name, &report, damage.as_ref());
    if let Some(damage) = damage {
        daemon.write(|out| {
            out.batch()
                .view(ViewId::DEFAULT, ViewEvent::Loss(damage.reason()))
        });
    }
    Ok(report)
}

pub fn warn_of_faults(name: &str, report: &Report, damage: Option<&Damage>) {
    for (offset, fault) in &report.first_faults {
        let action = if matches!(fault, Fault::Withdrawn(_)) {
            "withdrew the routes of"
        } else {
            "skipped"
        };
        warn!(
            "{name}: {action} the record at offset {offset}: {}",
            fault.cause()
        );
    }
    if let Some(damage) = damage {
        warn!(
            "{name}: {damage}; kept the {} whole records before it",
            report.records
        );
    }
}

fn describe(catalog: &Catalog) -> String {
    let filled = catalog
        .views()
        .find(|(_, view)| view.info().synthetic && view.paths() > 0);
    let view = filled.map_or(catalog.view(ViewId::DEFAULT), |(_, view)| view);
    let [paths, prefixes] = [Totals::paths, Totals::prefixes]
        .map(|count| Family::ALL.map(|family| count(view.table(family))));
    let peers = view
        .peers()
        .filter(|(_, peer)| Family::ALL.into_iter().any(|family| peer.paths(family) > 0))
        .count();
    let shown = Family::ALL
        .into_iter()
        .zip(prefixes)
        .filter(|&(family, count)| family.is_unicast() || count > 0);
    let shares: Vec<String> = shown
        .map(|(family, count)| format!("{count} {family}"))
        .collect();
    format!(
        "{} {}paths, {} prefixes ({}) from {peers} {}",
        paths.iter().sum::<u64>(),
        if view.info().synthetic {
            "synthetic "
        } else {
            ""
        },
        prefixes.iter().sum::<u64>(),
        shares.join(", "),
        if peers == 1 { "peer" } else { "peers" },
    )
}

/// Counts by whether the thing was kept, and by its name.
pub type Remarks = BTreeMap<(bool, String), u64>;

pub fn tally(report: &Report, remarks: &mut Remarks) {
    let notes = &report.notes;
    let fixed = [
        (false, "malformed records", report.malformed),
        (
            true,
            "records with a malformed attribute as withdrawals",
            report.withdrawn,
        ),
        (false, "records of other types", report.other_types),
        (false, "messages sent by the collector", report.outgoing),
        (
            false,
            "repeated or malformed attributes",
            notes.dropped_attributes,
        ),
        (
            true,
            "records whose path ids were not as declared",
            notes.guessed_path_ids,
        ),
        (
            true,
            "AS paths whose numbers were not as wide as declared",
            notes.guessed_as_width,
        ),
    ];
    let families = notes
        .other_families
        .iter()
        .map(|(family, &count)| (false, format!("{family} records"), count));
    for (kept, name, count) in fixed
        .into_iter()
        .map(|(kept, name, count)| (kept, name.into(), count))
        .chain(families)
    {
        if count > 0 {
            *remarks.entry((kept, name)).or_default() += count;
        }
    }
}

pub fn describe_remarks(remarks: &Remarks) -> String {
    let [skipped, mended] = [false, true].map(|wanted| {
        let chosen = remarks.iter().filter(|((kept, _), _)| *kept == wanted);
        chosen
            .map(|((_, name), count)| format!("{count} {name}"))
            .collect::<Vec<_>>()
            .join(", ")
    });
    let skipped = if skipped.is_empty() {
        "nothing"
    } else {
        &skipped
    };
    if mended.is_empty() {
        format!("skipped {skipped}")
    } else {
        format!("skipped {skipped}; read {mended}")
    }
}
