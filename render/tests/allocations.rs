//! Counts the heap allocations of whole dumps.

use ingest::demo::Demo;
use query::{CHUNK_BYTES, CHUNK_CAPACITY, Families, Format, Progress, Request, Style, Subject};
use rib::{Admission, Batch, Cursor, Family, Filter, Outlet, PathKey, PerAfi, Rib, Scope, Sink};

/// A demo table in which two more peers have every other prefix as well.
fn table(prefixes: usize) -> Rib {
    let rib = Rib::default();
    let mut batch = Batch::default();
    let mut demo = Demo::new(&mut Outlet::new(&rib, &mut batch, 0), PerAfi([prefixes; 2])).unwrap();
    let view = demo.view();
    while demo
        .step(&mut Outlet::new(&rib, &mut batch, 0), 1_800_000_000)
        .unwrap()
    {}
    let add_peer = |address: &str| {
        rib.add_peer(view, address.parse().unwrap(), Admission::New)
            .unwrap()
    };
    let (peers, mut snapshot) = (
        ["192.0.2.1", "2001:db8::2"].map(add_peer),
        rib.snapshot(view),
    );
    for family in Family::ALL {
        let mut cursor = Cursor::new(&snapshot, Scope::all(family), Filter::default());
        while !cursor.is_finished() {
            cursor.step(&mut snapshot).unwrap();
            for (row, peer) in cursor
                .rows()
                .iter()
                .step_by(2)
                .flat_map(|row| peers.map(|peer| (row, peer)))
            {
                let set = batch
                    .add_set(&snapshot.attrs(row.path.attrs).to_wire())
                    .unwrap();
                batch.announce(
                    view,
                    PathKey {
                        peer,
                        ..row.path.key()
                    },
                    set,
                    0,
                );
            }
        }
    }
    rib.apply(&batch);
    rib
}

#[test]
fn no_format_allocates_per_path() {
    let rib = table(30_000);
    let styles = [
        Style::Plain,
        Style::Wide,
        Style::Detail,
        Style::Grouped,
        Style::Brief,
    ];
    for (format, style) in Format::ALL
        .into_iter()
        .flat_map(|format| styles.map(|style| (format, style)))
    {
        let request = Request::new(Families::Every, Subject::Routes(None, style)).in_format(format);
        let mut reply =
            render::respond(&request, request.snapshots(&rib).unwrap(), 1_800_000_000).unwrap();
        let (mut chunk, mut bytes, mut done) = (Vec::with_capacity(CHUNK_CAPACITY), 0, false);
        let counted = allocation_counter::measure(|| {
            while !done {
                done = reply.fill(&mut chunk).unwrap() == Progress::Done;
                bytes += chunk.len();
                chunk.clear();
            }
        });
        // Of 120,000 paths in all. Each family builds its reason, and its cursor's scratch space grows in the first step.
        // Parquet and Arrow allocate for each column of each batch. A row group takes its megabytes only while it is encoded.
        let (most_allocations, most_held, least_sent) = match format {
            Format::Parquet => (60_000, 12_000_000, 200_000),
            Format::Arrow => (1000 * (bytes / CHUNK_BYTES) as u64, 2_000_000, 4_000_000),
            _ => (100, 100_000, 4_000_000),
        };
        let is_within = counted.count_total <= most_allocations && counted.bytes_max < most_held;
        assert!(is_within, "{format:?} {style:?}: {counted:?}");
        assert!(
            bytes > least_sent
                && (chunk.capacity() == CHUNK_CAPACITY
                    || matches!(format, Format::Parquet | Format::Arrow))
        );
    }
}
