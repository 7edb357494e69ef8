use std::sync::Arc;

use arrow_array::RecordBatch;
use bytes::Bytes;
use fastrand::Rng;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterVersion};
use towada_formats::order;
use towada_ir::{
    Codec, Column, ColumnOptions, ColumnarOutput, Comparison, InputFormat, Kind, OutputFormat, Predicate, Test, Type,
    Value,
};

use crate::rowsets::{Maker, Rowset, SCALARS, read};
use crate::support::{INT, columns};

const CODECS: [Codec; 6] = [Codec::Uncompressed, Codec::Snappy, Codec::Gzip, Codec::Brotli, Codec::Lz4, Codec::Zstd];

fn parquet(codec: Codec, bloom_filter: bool) -> OutputFormat {
    let columns = vec![ColumnOptions { codec, bloom_filter, ..ColumnOptions::default() }; 8];
    OutputFormat::Parquet(ColumnarOutput { columns, ..ColumnarOutput::default() })
}

fn plain() -> OutputFormat {
    parquet(Codec::Uncompressed, false)
}

fn random_rowset(seed: u64, exact: bool, most_rows: usize) -> Rowset {
    let mut maker = Maker { rng: Rng::with_seed(seed), exact };
    let types = [Type::optional(SCALARS[seed as usize % SCALARS.len()].clone()), maker.ty(1), maker.ty(3)];
    let rows = maker.rng.usize(..=most_rows);
    maker.rowset(&types, rows)
}

/// The same rows, as the `parquet` crate reads and then writes them.
fn rewritten(file: Vec<u8>, properties: WriterProperties) -> Vec<u8> {
    let reader = ParquetRecordBatchReaderBuilder::try_new(Bytes::from(file)).unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), reader.schema().clone(), Some(properties)).unwrap();
    reader.build().unwrap().for_each(|batch| writer.write(&batch.unwrap()).unwrap());
    writer.into_inner().unwrap()
}

fn small_pages(seed: u64) -> WriterProperties {
    WriterProperties::builder()
        .set_writer_version(if seed.is_multiple_of(2) {
            WriterVersion::PARQUET_1_0
        } else {
            WriterVersion::PARQUET_2_0
        })
        .set_dictionary_enabled(!seed.is_multiple_of(5))
        .set_dictionary_page_size_limit(400)
        .set_write_batch_size(7)
        .set_data_page_size_limit(100)
        .set_data_page_row_count_limit(40)
        .set_max_row_group_row_count(Some(250))
        .set_statistics_enabled(EnabledStatistics::Page)
        .set_column_index_truncate_length(Some(5))
        .set_bloom_filter_enabled(true)
        .build()
}

#[track_caller]
fn assert_reads(format: &InputFormat, rowset: &Rowset, file: &[u8], seed: u64) {
    let rows = read(format, &rowset.fields, None, file).unwrap_or_else(|fault| panic!("seed {seed}: {fault}")).0;
    assert_eq!(rows.len(), rowset.rows.len(), "seed {seed}");
    rows.iter()
        .zip(&rowset.rows)
        .for_each(|(row, expected)| assert_eq!(row, expected, "seed {seed}: {:?}", rowset.fields));
}

#[test]
fn a_table_gives_back_every_value_within_its_bounds() {
    for seed in 0..144 {
        let rowset = random_rowset(seed, true, if seed % 48 == 11 { 40_000 } else { 400 });
        let (file, bounds) = rowset
            .try_write(&OutputFormat::Table, [3, 150, 1 << 20][seed as usize % 5 / 2].max(rowset.rows.len() / 20))
            .unwrap();
        assert_reads(&InputFormat::Table, &rowset, &file, seed);
        let kind = &rowset.fields[0].ty.kind;
        for value in rowset.rows.iter().map(|row| &row[0]) {
            let test = if value.is_null() { Test::IsNull } else { Test::In([value.clone()].into()) };
            assert!(test.may_pass(&bounds[0], &|a, b| order(a, b, kind)), "seed {seed}: {value:?} in {bounds:?}");
        }
        rewritten(file, WriterProperties::default());
    }
}

#[test]
fn rows_survive_our_writer_and_the_reference() {
    for seed in 0..144 {
        let rowset = random_rowset(seed, false, 600);
        let file = rowset.write(&parquet(CODECS[seed as usize % 7 % 6], seed % 3 == 0), 400);
        assert_reads(&InputFormat::Parquet, &rowset, &file, seed);
        assert_reads(&InputFormat::Parquet, &rowset, &rewritten(file, small_pages(seed + seed / 18)), seed);
    }
}

fn holds(test: &Test, value: &Value, kind: &Kind) -> bool {
    match test {
        Test::IsNull => value.is_null(),
        _ if value.is_null() => false,
        Test::IsNotNull => true,
        Test::In(values) => values.iter().any(|other| order(value, other, kind).is_some_and(|order| order.is_eq())),
        Test::Compare(comparison, other) => {
            order(value, other, kind).map_or(*comparison == Comparison::NotEqual, |order| match comparison {
                Comparison::Less => order.is_lt(),
                Comparison::LessOrEqual => order.is_le(),
                Comparison::Greater => order.is_gt(),
                Comparison::GreaterOrEqual => order.is_ge(),
                _ => order.is_ne(),
            })
        }
    }
}

fn random_test(rng: &mut Rng, rowset: &Rowset, field: usize) -> Predicate {
    let value = rowset.rows[rng.usize(..rowset.rows.len())][field].clone();
    let comparisons = [
        Comparison::Less,
        Comparison::LessOrEqual,
        Comparison::Greater,
        Comparison::GreaterOrEqual,
        Comparison::NotEqual,
    ];
    let test = match order(&value, &value, &rowset.fields[field].ty.kind) {
        None => [Test::IsNull, Test::IsNotNull][rng.usize(..2)].clone(),
        Some(_) => comparisons
            .get(rng.usize(..8))
            .map_or(Test::In([value.clone()].into()), |&comparison| Test::Compare(comparison, value)),
    };
    Predicate::Test { field, test }
}

#[test]
fn pruning_never_loses_a_row() {
    let (mut kept, mut all) = (0, 0);
    for seed in 0..108 {
        let (way, mut maker) = (seed / 36, Maker { rng: Rng::with_seed(seed), exact: seed < 36 });
        let types = [Type::optional(SCALARS[seed as usize % 18].clone()), maker.ty(0), maker.ty(2), INT];
        let mut rowset = maker.rowset(&types, 600);
        rowset.rows.iter_mut().zip(0..).for_each(|(row, number)| row[3] = Value::Int(number));
        let (format, file) = match way {
            0 => (InputFormat::Table, rowset.write(&OutputFormat::Table, 50)),
            1 => (InputFormat::Parquet, rowset.write(&parquet(Codec::Snappy, true), 50)),
            _ => (InputFormat::Parquet, rewritten(rowset.write(&plain(), 600), small_pages(seed))),
        };
        for _ in 0..6 {
            let parts = vec![random_test(&mut maker.rng, &rowset, 0), random_test(&mut maker.rng, &rowset, 1)];
            let predicate =
                [parts[0].clone(), Predicate::And(parts.clone()), Predicate::Or(parts)][maker.rng.usize(..3)].clone();
            let rows = read(&format, &rowset.fields, Some(&predicate), &file).unwrap().0;
            let passes =
                |row: &&Vec<Value>| predicate.may_hold(&mut |field, test| holds(test, &row[field], &types[field].kind));
            assert!(rows.iter().filter(passes).eq(rowset.rows.iter().filter(passes)), "seed {seed}: {predicate:?}");
            (kept, all) = (kept + rows.len(), all + rowset.rows.len());
        }
    }
    assert!(kept < all * 9 / 10, "{kept} of {all} rows were read");
}

fn numbers(ty: Type, values: impl IntoIterator<Item = i64>) -> Rowset {
    Rowset { fields: columns(&[ty]), rows: values.into_iter().map(|value| vec![Value::Int(value)]).collect() }
}

#[test]
fn pages_filters_and_files_are_skipped() {
    let rowset = numbers(INT, (0..200_000).map(|row| 2 * row));
    let find = |value, file: &[u8]| {
        let predicate = Predicate::Test { field: 0, test: Test::In([Value::Int(value)].into()) };
        let (rows, counts) = read(&InputFormat::Parquet, &rowset.fields, Some(&predicate), file).unwrap();
        (rows.len(), counts.files_skipped)
    };
    let file = rowset.write(&parquet(Codec::Uncompressed, true), 1 << 20);
    assert_eq!([find(100_000, &file), find(100_001, &file), find(-1, &file)], [(32_768, 0), (0, 0), (0, 1)]);
}

#[test]
fn damage_gives_an_error_or_rows_and_never_a_panic() {
    let mut errors = 0;
    for seed in 0..54 {
        let (rowset, mut rng) = (random_rowset(seed, false, 80), Rng::with_seed(seed));
        let ours = rowset.write(&parquet(CODECS[seed as usize % 6], true), 50);
        // The reference writes no checksums, so damage reaches the decoders.
        let file = if seed % 4 == 0 { ours } else { rewritten(ours, small_pages(seed)) };
        let predicate = (seed % 3 == 0 && !rowset.rows.is_empty()).then(|| random_test(&mut rng, &rowset, 0));
        for _ in 0..60 {
            let mut damaged = file.clone();
            (0..rng.u8(1..4)).for_each(|_| damaged[rng.usize(..file.len())] = [0, 255, rng.u8(..)][rng.usize(..3)]);
            errors += usize::from(read(&InputFormat::Parquet, &rowset.fields, predicate.as_ref(), &damaged).is_err());
        }
        let fault = read(&InputFormat::Parquet, &rowset.fields, None, &file[..rng.usize(1..file.len())]).unwrap_err();
        assert!(fault.contains("in is truncated"), "{fault}");
    }
    assert!(errors > 500, "{errors}");
}

#[test]
fn faults_name_the_file_the_column_and_the_row() {
    let mut rowset = numbers(Type::optional(Kind::I64), 0..20_000);
    (rowset.rows[17_000][0], rowset.fields[0].name) = (Value::Null, "region".into());
    let file = rowset.write(&plain(), 9000);
    let fault = |name: &str, ty| read(&InputFormat::Parquet, &[Column::new(name, ty)], None, &file).unwrap_err();
    assert!(
        fault("region", Type::optional(Kind::U8))
            .starts_with("in, row 257, column `region`: 256 does not fit type byte")
    );
    assert!(fault("REGION", INT).starts_with("in, row 17001, column `REGION`: a null does not fit type int"));
    assert!(
        fault("region", Type::STRING).starts_with("column `region` of in holds long, which cannot be read as string")
    );
    assert_eq!(fault("reigon", Type::STRING), "in has no column `reigon`\nhelp: did you mean `region`? it has region");
    assert!(fault("size", INT).ends_with("as `int?` it would be null there; it has region"));
    let lacking = [Column::new("region2", Type::STRING), Column::new("region", Type::optional(Kind::F64))];
    assert_eq!(read(&InputFormat::Parquet, &lacking, None, &file).unwrap().0[3], [Value::Null, Value::real(3.0)]);
}

#[test]
fn a_dotted_name_reads_only_its_leaf() {
    let inner = [Column::new("id", INT), Column::new("text", Type::STRING)];
    let row = |id: i64| {
        if id == 1 {
            Value::Null
        } else {
            Value::List([Value::Int(id), Value::string(format!("{:x}", id * id * 7919).repeat(9))].into())
        }
    };
    let rowset = Rowset {
        fields: columns(&[Type::optional(Kind::Struct(inner.into()))]),
        rows: (0..5000).map(|id| vec![row(id)]).collect(),
    };
    let file = rowset.write(&plain(), 5000);
    let (rows, counts) = read(&InputFormat::Parquet, &[Column::new("a.ID", INT.or_null())], None, &file).unwrap();
    assert_eq!(rows[..3], [[Value::Int(0)], [Value::Null], [Value::Int(2)]]);
    assert!(counts.bytes_read < file.len() as u64 / 20);
    assert!(
        read(&InputFormat::Parquet, &columns(&[Type::STRING]), None, &file).unwrap_err().ends_with("`[a.id] int?`")
    );
}

#[test]
fn the_last_value_of_a_repeated_key_counts() {
    let mut maps = arrow_array::builder::MapBuilder::new(
        None,
        arrow_array::builder::Int32Builder::new(),
        arrow_array::builder::Int32Builder::new(),
    );
    maps.keys().append_slice(&[1, 2, 1]);
    maps.values().append_slice(&[10, 20, 30]);
    maps.append(true).unwrap();
    let batch = RecordBatch::try_from_iter([("a", Arc::new(maps.finish()) as _)]).unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    let fields = columns(&[Type::optional(Kind::Map(INT.into(), INT.into()))]);
    let entry = |key, value| Value::List([Value::Int(key), Value::Int(value)].into());
    let rows = read(&InputFormat::Parquet, &fields, None, &writer.into_inner().unwrap()).unwrap().0;
    assert_eq!(rows, [[Value::List([entry(2, 20), entry(1, 30)].into())]]);
}

#[test]
fn a_table_has_extra_columns_only_where_needed() {
    let names = |file: Vec<u8>| {
        let reader = ParquetRecordBatchReaderBuilder::try_new(Bytes::from(file)).unwrap();
        reader.schema().fields().iter().map(|field| field.name().clone()).collect::<Vec<_>>()
    };
    let times = |ticks: [i64; 3]| numbers(Type::required(Kind::DateTime), ticks);
    assert_eq!(names(times([10, 20, 30]).write(&OutputFormat::Table, 1)), ["a"]);
    let (rowset, file) = (times([10, 21, 30]), times([10, 21, 30]).write(&OutputFormat::Table, 1));
    assert_reads(&InputFormat::Table, &rowset, &file, 0);
    assert_eq!(names(file), ["a", "a$ticks"]);
}

#[test]
fn a_table_file_lacks_new_columns_and_names_its_version() {
    let mut file = numbers(INT, [7]).write(&OutputFormat::Table, 1);
    let fields = [Column::new("A", INT), Column::new("a", INT), Column::new("b", Type::STRING)];
    assert_eq!(
        read(&InputFormat::Table, &fields, None, &file).unwrap().0,
        [[Value::Int(0), Value::Int(7), Value::Null]]
    );
    let key = memchr::memmem::find(&file, b"towada.table.version").unwrap();
    file[key + 22] = b'2';
    assert!(
        read(&InputFormat::Table, &fields, None, &file).unwrap_err().contains("table format version 2, which is newer")
    );
}

#[test]
fn a_schema_may_be_128_levels_deep() {
    let deep = |levels| {
        let wrap =
            |(ty, value): (Type, Value), _| (Type::optional(Kind::Array(ty.into())), Value::List([value].into()));
        let (ty, value) = (0..levels).fold((INT, Value::Int(1)), wrap);
        Rowset { fields: columns(&[ty]), rows: vec![vec![value]] }
    };
    let check = move || {
        assert_reads(&InputFormat::Parquet, &deep(128), &deep(128).write(&plain(), 1), 0);
        assert!(deep(129).try_write(&plain(), 1).unwrap_err().contains("data-depth limit is 128"));
    };
    std::thread::Builder::new().stack_size(64 << 20).spawn(check).unwrap().join().unwrap();
}

#[test]
fn a_uuid_read_as_a_string_is_its_text() {
    let rowset = Rowset { fields: columns(&[Type::required(Kind::Guid)]), rows: vec![vec![Value::Fixed([0xAB; 16])]] };
    let text = Value::string("abababab-abab-abab-abab-abababababab");
    let predicate = Predicate::Test { field: 0, test: Test::In([text.clone()].into()) };
    let file = rowset.write(&parquet(Codec::Snappy, true), 1);
    assert_eq!(read(&InputFormat::Parquet, &columns(&[Type::STRING]), Some(&predicate), &file).unwrap().0, [[text]]);
}

#[test]
fn a_plan_knows_which_fields_no_file_had() {
    let fields = columns(&[INT.or_null(), INT.or_null(), INT.or_null()]);
    let plan = towada_formats::ReadPlan::new(&InputFormat::Parquet, &fields, &[0, 1, 2], &Default::default()).unwrap();
    let files = [1, 2].map(|width| Rowset { fields: fields[..width].to_vec(), rows: Vec::new() }.write(&plain(), 1));
    let saved = files.map(|bytes| crate::support::save("in", &bytes));
    saved.iter().for_each(|(_, file)| drop(plan.open(file, 0..file.status.length).unwrap()));
    assert_eq!(plan.fields_never_found(), ["c".into()]);
}

#[test]
fn mix_ups_between_formats_name_their_cures() {
    let (rowset, text) = (numbers(INT, [1, 2]), crate::support::Reading::text(crate::support::csv(), &[INT]));
    text.assert_fault(rowset.write(&plain(), 2), &["use Extractors.Parquet()"]);
    assert!(read(&InputFormat::Parquet, &rowset.fields, None, b"").unwrap_err().contains("_SUCCESS"));
    let packed = towada_formats::Encoder::new(&plain(), &rowset.fields, "a.parquet.gz", &Default::default());
    assert!(packed.is_err_and(|fault| fault.message.contains("compressed inside")));
}
