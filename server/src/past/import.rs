//! `ribstream import`: MRT files into an archive.

use ingest::mrt::OpenError;
use std::collections::HashSet;
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::process::ExitCode;
use std::rc::Rc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use archive::past::{Archive, Importer, Input, Outcome};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use ingest::mrt::{MrtReader, Replay};
use tracing::warn;

use crate::cli::ImportOptions;
use crate::load::{self, Remarks};

/// With no more files, each stays open after its first record, which spares decompressing that again.
const MOST_KEPT_OPEN: usize = 8;

fn open(
    source: impl Read + Send + 'static,
    most_record_bytes: usize,
) -> Result<MrtReader<'static>> {
    let mut reader = MrtReader::open(source)?;
    reader.most_record_bytes = most_record_bytes;
    Ok(reader)
}

/// A file, with its size. `None` if it is empty, as a collector's is when nothing has changed.
fn input(
    path: &Path,
    options: &ImportOptions,
    bar: &ProgressBar,
) -> Result<Option<(Input<Replay>, u64)>> {
    ensure!(
        path != Path::new("-"),
        "files are taken in order of their times, which standard input cannot wait for"
    );
    let (metadata, most, stays_open) = (
        path.metadata()?,
        options.max_mrt_record,
        options.files.len() <= MOST_KEPT_OPEN,
    );
    ensure!(
        !metadata.is_dir(),
        "it is a directory; give the files in it, as in {}/*",
        path.display()
    );
    ensure!(
        metadata.is_file() || stays_open,
        "it is a pipe, and with so many files each is opened twice"
    );
    let counted = if stays_open {
        bar.clone()
    } else {
        ProgressBar::hidden()
    };
    let mut reader = match open(counted.wrap_read(File::open(path)?), most) {
        Err(error) if matches!(error.downcast_ref(), Some(OpenError::Empty)) => {
            bar.suspend(|| warn!("{}: skipped, since it is empty", path.display()));
            return Ok(None);
        }
        outcome => outcome?,
    };
    let (glance, kept) = (reader.glance()?, stays_open.then_some(reader));
    let (name, path, bar) = (path.display().to_string(), path.to_owned(), bar.clone());
    let open_again = {
        let path = path.clone();
        let is_file = metadata.is_file();
        move || {
            if !is_file {
                return Err(std::io::Error::other(
                    "it is a pipe, and a file that is played again is read twice",
                ));
            }
            open(File::open(&path)?, most)
                .map_err(std::io::Error::other)
                .and_then(Replay::new)
        }
    };
    let reopen = move || {
        bar.set_message(path.file_name().unwrap_or_default().display().to_string());
        kept.map_or_else(|| open(bar.wrap_read(File::open(&path)?), most), Ok)
            .map_err(std::io::Error::other)
            .and_then(Replay::new)
    };
    Ok(Some((
        Input {
            name,
            glance,
            open: Box::new(reopen),
            open_again: Rc::new(open_again),
        },
        metadata.len(),
    )))
}

/// Every file is looked at before anything is written. Of two that begin alike, the larger is taken.
fn inputs(options: &ImportOptions, bar: &ProgressBar) -> Result<Vec<Input<Replay>>> {
    let look = |path: &std::path::PathBuf| {
        input(path, options, bar).with_context(|| format!("cannot import {}", path.display()))
    };
    let mut sized = options
        .files
        .iter()
        .map(look)
        .filter_map(Result::transpose)
        .collect::<Result<Vec<_>>>()?;
    let mut seen = HashSet::new();
    sized.sort_by_key(|&(_, bytes)| std::cmp::Reverse(bytes));
    for (twin, _) in sized.extract_if(.., |(input, _)| !seen.insert(input.glance.fingerprint)) {
        bar.suspend(|| {
            warn!(
                "{}: skipped, since another of the files begins with the same record",
                twin.name
            )
        });
    }
    bar.set_length(sized.iter().map(|(_, bytes)| bytes).sum());
    Ok(sized.into_iter().map(|(input, _)| input).collect())
}

pub fn run(options: ImportOptions) -> Result<ExitCode> {
    let location = options
        .place
        .archive
        .as_ref()
        .context("give the archive, as in --archive DIR")?;
    let (started, style) = (
        Instant::now(),
        ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes} {eta}")?,
    );
    // It draws only on a terminal.
    let bar = ProgressBar::no_length()
        .with_style(style)
        .with_finish(ProgressFinish::AndClear);
    let (inputs, archive) = (
        inputs(&options, &bar)?,
        Archive::claim(location, &options.place.identity())?,
    );
    let mut importer = Importer::new(&archive, options.local_as, options.router_id)?;
    let mut remarks = Remarks::new();
    let mut known = 0;
    let mut left_out = 0;
    importer.import(inputs, |outcome| {
        let Outcome { name, playback, skipped, is_shut_out } = outcome;
        let (report, damage) = playback.finish();
        bar.suspend(|| load::warn_of_faults(&name, &report, damage.as_ref()));
        load::tally(&report, &mut remarks);
        if is_shut_out {
            bar.suspend(|| {
                warn!(
                    "{name}: left out {skipped} records, since the archive has their time from other files; \
                     to add a dump there, give with it every file of updates between the dumps around it; \
                     another collector needs its own --archive-name"
                )
            });
            left_out += skipped;
        } else {
            known += skipped;
        }
    })?;
    bar.finish_and_clear();
    for [first, last] in archive.unjoined_imports()? {
        warn!(
            "the updates from {first} to {last} were imported before what precedes them, so their tables are incomplete; import their files again to join them up"
        );
    }
    for (records, kind) in [
        (
            left_out,
            "records whose time the archive has from other files",
        ),
        (known, "records that were imported before"),
    ] {
        if records > 0 {
            remarks.insert((false, kind.into()), records);
        }
    }
    let (coverage, mut out) = (archive.coverage(), std::io::stdout());
    let (changes, tables, seconds) = (
        importer.changes,
        importer.tables,
        started.elapsed().as_secs_f64(),
    );
    writeln!(
        out,
        "imported {changes} changes and {tables} whole tables in {seconds:.2} s; {}",
        load::describe_remarks(&remarks)
    )?;
    if let Some([first, last]) = coverage.times {
        writeln!(
            out,
            "{location} reaches from {first} to {last}, in {:.1} MB",
            coverage.bytes as f64 / 1e6
        )?;
    }
    Ok(if left_out > 0 {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    })
}
