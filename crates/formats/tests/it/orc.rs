use fastrand::Rng;
use towada_formats::order;
use towada_ir::{
    Bounds, Codec, Column, ColumnOptions, ColumnarOutput, Comparison, InputFormat, Kind, OutputFormat, Predicate, Test,
    Type, Value,
};
use towada_values::DateTime;

use crate::rowsets::{Maker, Rowset, SCALARS, read};
use crate::support::{INT, columns};

const CODECS: [Codec; 5] = [Codec::Uncompressed, Codec::Snappy, Codec::Gzip, Codec::Lz4, Codec::Zstd];
const ORC: &InputFormat = &InputFormat::Orc;

/// Each seed has a codec, and every third has bloom filters.
fn orc(seed: u64) -> OutputFormat {
    let own = ColumnOptions { codec: CODECS[seed as usize % 5], bloom_filter: seed % 3 == 1, ..Default::default() };
    OutputFormat::Orc(ColumnarOutput { columns: vec![own; 4], ..ColumnarOutput::default() })
}

/// A scalar, two columns of any type, and the row's number.
fn numbered(seed: u64, rows: usize, depth: u32) -> Rowset {
    let mut maker = Maker { rng: Rng::with_seed(seed), exact: false };
    let types = [Type::optional(SCALARS[seed as usize % 18].clone()), maker.ty(0), maker.ty(depth), INT];
    let mut rowset = maker.rowset(&types, rows);
    rowset.rows.iter_mut().zip(0..).for_each(|(row, number)| row[3] = Value::Int(number));
    rowset
}

fn one_column(kind: Kind, values: impl IntoIterator<Item = Value>) -> Rowset {
    Rowset { fields: columns(&[Type::optional(kind)]), rows: values.into_iter().map(|value| vec![value]).collect() }
}

#[track_caller]
fn assert_survives(rowset: &Rowset, seed: u64, task_rows: usize) {
    let rows = read(ORC, &rowset.fields, None, &rowset.write(&orc(seed), task_rows)).unwrap().0;
    assert_eq!(rows.len(), rowset.rows.len(), "seed {seed}");
    assert_eq!(rows.iter().zip(&rowset.rows).find(|(row, expected)| row != expected), None, "seed {seed}");
}

#[test]
fn every_type_survives_every_codec() {
    for seed in 0..180 {
        assert_survives(&numbered(seed, [0, 1, 9, 500][seed as usize % 7 % 4], 3), seed, 200);
    }
}

#[test]
fn integers_survive_in_runs_of_every_form() {
    for seed in 0..130 {
        let (mut rng, mut values) = (Rng::with_seed(seed), Vec::new());
        for _ in 0..12 {
            let number = |rng: &mut Rng| rng.i64(..) >> (rng.u32(..3) + seed as u32 / 2).min(63);
            let (mut last, step, form) = (rng.i64(..) >> rng.u32(..64), number(&mut rng), rng.u8(..5));
            values.extend((0..[1, 2, 3, 11, 40, 513, 700][rng.usize(..7)]).map(|_| {
                let noise = number(&mut rng);
                last = last.wrapping_add(
                    [0, step, noise & i64::MAX, noise | i64::MIN >> (seed.min(126) / 2), 0][form as usize],
                );
                Value::Int(if form == 4 { last.wrapping_add(noise) } else { last })
            }));
        }
        assert_survives(&one_column(Kind::I64, values), seed, 1 << 20);
    }
}

#[test]
fn times_survive_around_1970_and_at_the_ends() {
    let near = (-9..9)
        .flat_map(|quarter| [0, 10, 9990, 10_000].map(|ticks| DateTime::UNIX_EPOCH.0 + quarter * 2_500_000 + ticks));
    assert_survives(&one_column(Kind::DateTime, near.chain([0, 10_010, DateTime::MAX.0 - 9]).map(Value::Int)), 0, 100);
}

/// A test that a random row's value suggests.
fn suggested_test(rng: &mut Rng, rowset: &Rowset, field: usize) -> Predicate {
    let value = rowset.rows[rng.usize(..rowset.rows.len())][field].clone();
    let test = match (order(&value, &value, &rowset.fields[field].ty.kind), rng.u8(..8)) {
        (None, 0..5) => Test::IsNull,
        (None, _) => Test::IsNotNull,
        (_, 0) => Test::Compare(Comparison::Less, value),
        (_, 1) => Test::Compare(Comparison::LessOrEqual, value),
        (_, 2) => Test::Compare(Comparison::Greater, value),
        (_, 3) => Test::Compare(Comparison::GreaterOrEqual, value),
        (_, 4) => Test::Compare(Comparison::NotEqual, value),
        _ => Test::In([value].into()),
    };
    Predicate::Test { field, test }
}

/// Checks that reading with the predicate loses no row, and gives how many it reads.
fn rows_read(rowset: &Rowset, file: &[u8], predicate: &Predicate) -> usize {
    let meets = |row: &&Vec<Value>| {
        predicate.may_hold(&mut |field, test| {
            let (value, kind) = (&row[field], &rowset.fields[field].ty.kind);
            let (least, greatest) = (Some(value.clone()), Some(value.clone()));
            let own = Bounds { least, greatest, may_have_nulls: value.is_null(), may_have_values: !value.is_null() };
            let is_nan = !value.is_null() && order(value, value, kind).is_none();
            match test {
                Test::In(_) | Test::Compare(..) if is_nan => matches!(test, Test::Compare(Comparison::NotEqual, _)),
                Test::Compare(Comparison::NotEqual, other) => {
                    order(value, other, kind).is_some_and(|order| order.is_ne())
                }
                _ => test.may_pass(&own, &|a, b| order(a, b, kind)),
            }
        })
    };
    let rows = read(ORC, &rowset.fields, Some(predicate), file).unwrap().0;
    assert!(rows.iter().filter(meets).eq(rowset.rows.iter().filter(meets)), "{predicate:?} on {:?}", rowset.fields);
    rows.len()
}

#[test]
fn skipping_stripes_never_loses_a_row() {
    let mut kept = 0;
    for seed in 0..90 {
        let (rowset, mut rng) = (numbered(seed, 400, 1), Rng::with_seed(seed));
        let file = rowset.write(&orc(seed + seed / 18), 40);
        for _ in 0..3 {
            let parts = vec![suggested_test(&mut rng, &rowset, 0), suggested_test(&mut rng, &rowset, 1)];
            let predicates = [parts[0].clone(), Predicate::And(parts.clone()), Predicate::Or(parts)];
            kept += predicates.iter().map(|predicate| rows_read(&rowset, &file, predicate)).sum::<usize>();
        }
    }
    assert!(kept < 90 * 9 * 400 * 9 / 10, "{kept} rows were read");
}

#[test]
fn every_type_can_start_at_any_row_group() {
    let predicate = Predicate::Test { field: 3, test: Test::In([Value::Int(10_000), Value::Int(30_002)].into()) };
    for seed in 0..18 {
        let mut rowset = numbered(seed, 1777, 2);
        rowset.rows = rowset.rows.iter().cycle().take(30_100).cloned().collect();
        rowset.rows.iter_mut().zip(0..).for_each(|(row, number)| row[3] = Value::Int(number));
        let rows = read(ORC, &rowset.fields, Some(&predicate), &rowset.write(&orc(seed), 1 << 20)).unwrap().0;
        assert!(rows == [&rowset.rows[10_000..20_000], &rowset.rows[30_000..]].concat(), "seed {seed}");
    }
}

#[test]
fn filters_and_statistics_skip_row_groups_and_files() {
    let rowset = one_column(Kind::String, (0..35_000).map(|row| Value::string(format!("{:06}", 2 * row))));
    let file = rowset.write(&orc(10), 1 << 20);
    let find = |text: &str| {
        let predicate = Predicate::Test { field: 0, test: Test::In([Value::string(text)].into()) };
        let (rows, counts) = read(ORC, &rowset.fields, Some(&predicate), &file).unwrap();
        (rows.len(), counts.files_skipped)
    };
    assert_eq!([find("030000"), find("030001"), find("1")], [(10_000, 0), (0, 0), (0, 1)]);
}

#[test]
fn long_strings_have_shortened_bounds() {
    let rowset = one_column(Kind::String, ["a", "湖", "b"].map(|letter| Value::string(letter.repeat(2000))));
    let file = rowset.write(&orc(0), 1);
    for row in &rowset.rows {
        assert_eq!(rows_read(&rowset, &file, &Predicate::Test { field: 0, test: Test::In(row[..].into()) }), 1);
    }
}

#[test]
fn only_the_named_field_of_a_struct_is_read() {
    let kind = Kind::Struct([Column::new("id", INT), Column::new("text", Type::STRING)].into());
    let pair = |id: i64| Value::List([Value::Int(id), Value::string(format!("{id:0200}"))].into());
    let file = one_column(kind, (0..5000).map(|id| if id == 1 { Value::Null } else { pair(id) })).write(&orc(0), 5000);
    let is_null = Predicate::Test { field: 0, test: Test::IsNull };
    let (rows, counts) = read(ORC, &[Column::new("a.ID", INT.or_null())], Some(&is_null), &file).unwrap();
    assert_eq!(rows[..3].concat(), [Value::Int(0), Value::Null, Value::Int(2)]);
    assert!(counts.bytes_read < file.len() as u64 / 20, "{counts:?}");
}

#[test]
fn a_value_that_does_not_fit_is_named_by_its_row() {
    let file = one_column(Kind::I64, (0..300).map(Value::Int)).write(&orc(0), 100);
    let fault = read(ORC, &columns(&[Type::required(Kind::U8)]), None, &file).unwrap_err();
    assert!(fault.starts_with("in, row 257, column `a`: 256 does not fit type byte"), "{fault}");
}

#[test]
fn a_damaged_file_never_panics() {
    let mut faults = 0;
    for seed in 0..90 {
        let (rowset, mut rng) = (numbered(seed, 60, 2), Rng::with_seed(seed));
        // Most are uncompressed, so that the damage reaches the decoders.
        let file = rowset.write(&orc(if seed % 4 == 0 { seed } else { 5 * seed }), 40);
        let predicate = (seed % 2 == 0).then(|| suggested_test(&mut rng, &rowset, 0));
        for _ in 0..80 {
            let (mut damaged, at) = (file.clone(), rng.usize(..file.len()));
            let length = rng.usize(1..=[1, 1, 9][rng.clone().usize(..3)]);
            damaged[at..]
                .iter_mut()
                .take(length)
                .for_each(|byte| *byte = [255, *byte ^ 1 << rng.u8(..8), rng.u8(..)][at % 3]);
            faults += usize::from(read(ORC, &rowset.fields, predicate.as_ref(), &damaged).is_err());
        }
        let fault = read(ORC, &rowset.fields, None, &file[..rng.usize(3..file.len())]).unwrap_err();
        assert!(fault.starts_with("in is truncated"), "seed {seed}: {fault}");
    }
    assert!(faults > 1000, "{faults}");
}

/// A file with no stripes, whose one column is an int inside this many lists.
fn nested_lists(levels: usize, more_postscript: &[u8]) -> Vec<u8> {
    let varint = |number: usize| [number as u8 | 128, (number >> 7) as u8];
    let mut footer = vec![34, 7, 8, 12, 16, 1, 26, 1, b'a'];
    (0..levels).for_each(|level| footer.extend([[34, 5, 8, 10, 16].as_slice(), &varint(level + 2)].concat()));
    footer.extend([34, 2, 8, 3]);
    let postscript = [&[8], &varint(footer.len())[..], more_postscript].concat();
    [b"ORC", &footer[..], &postscript, &[postscript.len() as u8]].concat()
}

#[test]
fn limits_and_unsupported_features_are_refused_by_name() {
    let fault = |file: Vec<u8>| read(ORC, &[], None, &file).err().unwrap_or_default();
    assert_eq!(fault(nested_lists(128, &[])), "");
    assert!(fault(nested_lists(129, &[])).contains("the data-depth limit is 128"));
    assert!(fault(nested_lists(0, &[16, 1, 24, 128, 128, 128, 128, 16])).contains("the decompression limit is 2 GiB"));
    assert!(fault(nested_lists(0, &[16, 6])).contains("ORC with Brotli"));
    assert!(fault(b"id,name\n1,x\n".to_vec()).contains("in is not an ORC file"));
}

#[test]
fn lzo_blocks_are_unpacked_and_checked() {
    // Two int columns: literals, a match of the first int's four bytes, and the end.
    let block = [
        [17 + 18].as_slice(),
        &[34, 12, 8, 12, 16, 1, 16, 2, 26, 1, b'a', 26, 1, b'b', 34, 2, 8, 3],
        &[108, 0, 17, 0, 0],
    ]
    .concat();
    let rows = |block: &[u8]| {
        let file = [b"ORC", &[2 * block.len() as u8, 0, 0], block, &[8, 3 + block.len() as u8, 16, 3, 4]].concat();
        read(ORC, &columns(&[INT, INT]), None, &file).map(|(rows, _)| rows.len())
    };
    assert_eq!(rows(&block), Ok(0));
    for at in [0, 19, 20, 21, 22] {
        for byte in 0..=255 {
            let damaged = [&block[..at], &[byte], &block[at + 1..]].concat();
            assert!(rows(&damaged).err().is_none_or(|fault| fault.contains("in is a corrupt ORC file")));
        }
    }
}

/// The one time that a file of this time gives after some of its bytes are replaced.
fn time_after_edit(seconds: i64, old: &[u8], new: &[u8]) -> Result<i64, String> {
    let rowset = one_column(Kind::DateTime, [Value::Int(DateTime::UNIX_EPOCH.0 + seconds * 10_000_000)]);
    let mut file = rowset.write(&orc(0), 1);
    let at = memchr::memmem::rfind(&file, old).unwrap();
    file[at..][..new.len()].copy_from_slice(new);
    let ticks = read(ORC, &rowset.fields, None, &file)?.0[0][0].as_i64().unwrap();
    Ok((ticks - DateTime::UNIX_EPOCH.0) / 10_000_000)
}

#[test]
fn times_follow_the_writers_clock_and_calendar() {
    const DAY: i64 = 86_400;
    let (january, july) = (16_800 * DAY, 17_000 * DAY);
    assert_eq!(time_after_edit(january, b"GMT", b"PST"), Ok(january));
    assert_eq!(time_after_edit(july, b"GMT", b"PST"), Ok(july + 3600));
    assert!(time_after_edit(july, b"GMT", b"XYZ").unwrap_err().contains("unknown time zone"));
    // The day before 15 October 1582 was called the 4th.
    let hybrid = |day| time_after_edit(day * DAY, &[88, 2, 98], &[88, 1]).unwrap() / DAY;
    assert_eq!([hybrid(-141_427), hybrid(-141_428)], [-141_427, -141_438]);
}
