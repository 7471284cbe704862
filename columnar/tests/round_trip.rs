//! What is written, as Apache's reader and our own see it.

use columnar::{Cell, Chunks, Column, Field, Footer, Kind, MAGIC, RowGroup, Values};
use fastrand::Rng;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field as Read;

const KINDS: [Kind; 7] = [
    Kind::Flag,
    Kind::Number,
    Kind::Time,
    Kind::Text,
    Kind::Bytes,
    Kind::Texts,
    Kind::Numbers,
];

/// A value of any kind, as the numbers that it is made from. `None` is null.
type Drawn = Option<Vec<u64>>;

fn draw(rng: &mut Rng, kind: Kind, rows: usize) -> Vec<Drawn> {
    let range = if kind == Kind::Flag {
        rng.u64(1..3)
    } else {
        [1, 2, 3, 11, 200, 3000, 1 << 40][rng.usize(..7)]
    };
    let (nulls, most_items) = (
        [0.0, 0.0, 0.3, 1.0][rng.usize(..4)],
        [0, 1, 5][rng.usize(..3)],
    );
    let value = |_| {
        let count = if matches!(kind, Kind::Texts | Kind::Numbers) {
            rng.usize(..=most_items)
        } else {
            1
        };
        (rng.f32() >= nulls).then(|| (0..count).map(|_| rng.u64(..range)).collect())
    };
    (0..rows).map(value).collect()
}

fn encode(field: &Field, values: &[Drawn], group: &mut RowGroup) {
    let mut column = Column::new(field.kind);
    let text = |column: &mut Column, number: &u64| {
        column.text(|out| out.extend(number.to_string().bytes()))
    };
    // In reverse, so that rows must name their cells.
    for value in values.iter().rev() {
        let cell = value
            .as_ref()
            .map_or(Cell::NULL, |numbers| match field.kind {
                Kind::Flag => Cell::flag(numbers[0] == 1),
                Kind::Number | Kind::Time => column.number(numbers[0]),
                Kind::Text | Kind::Bytes => text(&mut column, &numbers[0]),
                Kind::Texts => column.list_of(numbers.iter(), text),
                Kind::Numbers => column.list_of(numbers.iter().copied(), Column::number),
            });
        column.push(cell);
    }
    group
        .add(
            field,
            &mut column,
            Some(&(0..values.len() as u32).rev().collect::<Vec<_>>()),
        )
        .unwrap();
}

fn parse(text: &[u8]) -> u64 {
    str::from_utf8(text).unwrap().parse().unwrap()
}

fn of_apache(value: &Read) -> Drawn {
    Some(match value {
        Read::Null => return None,
        Read::Bool(flag) => vec![(*flag).into()],
        Read::Long(number) | Read::TimestampMicros(number) => vec![*number as u64],
        Read::Str(text) => vec![parse(text.as_bytes())],
        Read::Bytes(bytes) => vec![parse(bytes.data())],
        Read::ListInternal(list) => list
            .elements()
            .iter()
            .flat_map(|item| of_apache(item).unwrap())
            .collect(),
        other => panic!("{other}"),
    })
}

fn of_ours(values: &Values, kind: Kind, row: usize) -> Vec<u64> {
    let items = values
        .items(row)
        .iter()
        .map(|&item| values.entry(item as usize));
    match kind {
        Kind::Flag => values
            .cell(row)
            .index()
            .map(|_| values.is_set(row).into())
            .into_iter()
            .collect(),
        Kind::Number | Kind::Time => values.number(row).into_iter().collect(),
        Kind::Text | Kind::Bytes => values.bytes(row).map(parse).into_iter().collect(),
        Kind::Texts => items.map(parse).collect(),
        Kind::Numbers => items
            .map(|bytes| u64::from_le_bytes(bytes.try_into().unwrap()))
            .collect(),
    }
}

fn fields() -> Vec<Field> {
    KINDS
        .map(|kind| Field {
            name: format!("{kind:?}"),
            kind,
            has_bounds: matches!(kind, Kind::Time | Kind::Text),
        })
        .into()
}

fn group_of(rng: &mut Rng, rows: usize) -> (RowGroup, [Vec<Drawn>; 7]) {
    let (mut group, columns) = (RowGroup::new(rows), KINDS.map(|kind| draw(rng, kind, rows)));
    fields()
        .iter()
        .zip(&columns)
        .for_each(|(field, values)| encode(field, values, &mut group));
    (group, columns)
}

#[test]
fn both_readers_get_back_what_was_written() {
    for seed in 0..60 {
        let rng = &mut Rng::with_seed(seed);
        let (mut file, mut footer, mut expected) =
            (MAGIC.to_vec(), Footer::new(fields()), Vec::new());
        for _ in 0..seed % 4 {
            let rows = [1, 7, 8, 9, 100, 3000][rng.usize(..6)];
            let (group, columns) = group_of(rng, rows);
            footer.add(&group, file.len() as u64);
            file.extend(group.bytes());
            let chunks = Chunks::find(group.bytes().into(), rows).unwrap();
            for (at, drawn) in columns.iter().enumerate() {
                let values = chunks.read(at, KINDS[at]).unwrap();
                let is_equal = |row: usize| {
                    of_ours(&values, KINDS[at], row) == drawn[row].clone().unwrap_or_default()
                };
                assert!((0..rows).all(is_equal), "seed {seed}, {:?}", KINDS[at]);
            }
            expected.extend((0..rows).map(|row| {
                columns
                    .iter()
                    .map(|column| column[row].clone())
                    .collect::<Vec<_>>()
            }));
        }
        footer.write(&mut file, &[("key", "value")]);
        let reader = SerializedFileReader::new(bytes::Bytes::from(file)).unwrap();
        let rows = reader.get_row_iter(None).unwrap().map(Result::unwrap);
        let read: Vec<Vec<Drawn>> = rows
            .map(|row| {
                row.get_column_iter()
                    .map(|(_, value)| of_apache(value))
                    .collect()
            })
            .collect();
        assert!(read == expected, "seed {seed}");
    }
}

#[test]
fn no_damage_causes_a_panic() {
    let (rng, mut refused) = (&mut Rng::with_seed(1), 0);
    for _ in 0..3000 {
        let mut bytes = group_of(rng, 20).0.bytes().to_vec();
        let at = rng.usize(..bytes.len());
        bytes[at] ^= 1 << rng.u8(..8);
        let Ok(chunks) = Chunks::find(bytes, 20) else {
            continue;
        };
        for (at, kind) in KINDS.into_iter().enumerate() {
            match chunks.read(at, kind) {
                Ok(values) => (0..20)
                    .for_each(|row| _ = (values.bytes(row), values.items(row), values.number(row))),
                Err(_) => refused += 1,
            }
        }
    }
    assert!(refused > 500, "{refused}");
}
