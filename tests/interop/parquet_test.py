"""pyarrow, DuckDB and Polars read towada's Parquet, and towada reads theirs. $TOWADA names the binary."""

import datetime
import os
import random
import subprocess
import uuid
from decimal import Decimal
from pathlib import Path

import duckdb
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

TOWADA = Path(os.environ["TOWADA"]).resolve()
ROWS = 40_000
CODECS = ["uncompressed", "snappy", "gzip", "brotli", "lz4", "zstd"]
rng = random.Random(1)


def some(make):
    return [None if rng.random() < 0.1 else make(row) for row in range(ROWS)]


def word(_):
    return "".join(rng.choices("ab湖😀", k=rng.choice([0, 3, 9, 70])))


def moment(_):
    return datetime.datetime.min + datetime.timedelta(microseconds=rng.randrange(315 * 10**15))


# Each column's U-SQL type, Arrow type and values.
COLUMNS = {
    "id": ("int", pa.int32(), list(range(ROWS))),
    "flag": ("bool?", pa.bool_(), some(lambda _: rng.random() < 0.5)),
    "late": ("bool", pa.bool_(), [row > 30_000 for row in range(ROWS)]),
    "tiny": ("sbyte?", pa.int8(), some(lambda _: rng.randint(-128, 127))),
    "small": ("ushort?", pa.uint16(), some(lambda _: rng.getrandbits(16))),
    "wide": ("uint?", pa.uint32(), some(lambda _: rng.getrandbits(32))),
    "stride": ("long?", pa.int64(), some(lambda row: row * 2**44 - rng.getrandbits(40))),
    "huge": ("ulong?", pa.uint64(), some(lambda _: rng.getrandbits(64))),
    "single": ("float?", pa.float32(), some(lambda _: rng.randint(-99, 99) / 4)),
    "real": ("double?", pa.float64(), some(lambda _: rng.gauss(0, 1e9))),
    "money": ("decimal?", pa.decimal128(28, 8), some(lambda _: Decimal(rng.randint(-(10**27), 10**27)).scaleb(-8))),
    "text": ("string", pa.string(), some(word)),
    "town": ("string", pa.string(), some(lambda _: rng.choice(["Towada", "", "Hachinohe by the sea"]))),
    "url": ("string", pa.string(), some(lambda row: f"https://example.com/items/{row:08}")),
    "nothing": ("string", pa.string(), [None] * ROWS),
    "blob": ("byte[]", pa.binary(), some(lambda _: rng.randbytes(rng.randrange(20)))),
    "seen": ("DateTime?", pa.timestamp("us"), some(moment)),
    "lists": ("SQL.ARRAY<SQL.ARRAY<int?>>", pa.list_(pa.list_(pa.int32())), some(lambda row: [None, [], [row, None]][: row % 4])),
    "tags": ("SQL.MAP<string, long?>", pa.map_(pa.string(), pa.int64()), some(lambda row: [("a", row), ("b", None)][: row % 3])),
}
WHOLE = pa.table({name: pa.array(values, arrow) for name, (_, arrow, values) in COLUMNS.items()})
EXTRACT = f'@rows = EXTRACT {", ".join(f"[{name}] {kind}" for name, (kind, _, _) in COLUMNS.items())} FROM "/in.parquet" USING Extractors.Parquet();'


def run(folder, script):
    job = subprocess.run([TOWADA, "run", "-l", "usql", "-e", script], cwd=folder, capture_output=True, text=True, check=False)
    assert job.returncode == 0, job.stderr


def copy(folder, options=""):
    run(folder, f'{EXTRACT} OUTPUT @rows TO "/out.parquet" USING Outputters.Parquet({options});')
    return folder / "out.parquet"


def assert_same(table):
    for name in COLUMNS:
        assert table[name].cast(WHOLE[name].type).equals(WHOLE[name]), name


def differences(folder):
    files = [f"FROM '{folder}/{name}.parquet'" for name in ("in", "out")]
    return duckdb.sql(f"({files[0]} EXCEPT ALL {files[1]}) UNION ALL ({files[1]} EXCEPT ALL {files[0]})").fetchall()


@pytest.mark.parametrize("codec", CODECS)
def test_each_codec_goes_both_ways(tmp_path, codec):
    pq.write_table(WHOLE, tmp_path / "in.parquet", compression=codec.replace("uncompressed", "none"), write_page_checksum=True)
    out = copy(tmp_path, f'compression: "{codec}"')
    assert_same(pq.read_table(out, page_checksum_verification=True))
    assert differences(tmp_path) == []
    assert polars.read_parquet(out).equals(polars.read_parquet(tmp_path / "in.parquet"))


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("encodings", [
    {},
    dict.fromkeys(["id", "wide", "stride", "huge", "seen"], "DELTA_BINARY_PACKED") | {"flag": "RLE", "text": "DELTA_LENGTH_BYTE_ARRAY"},
    dict.fromkeys(["text", "url", "blob", "money", "nothing"], "DELTA_BYTE_ARRAY"),
    dict.fromkeys(["id", "stride", "single", "real", "money"], "BYTE_STREAM_SPLIT"),
])
def test_each_encoding_is_read(tmp_path, version, encodings):
    pq.write_table(WHOLE, tmp_path / "in.parquet", use_dictionary=False, column_encoding=encodings or None, data_page_version=version, data_page_size=5000)
    assert_same(pq.read_table(copy(tmp_path)))


def test_the_files_of_spark_duckdb_and_polars_are_read(tmp_path):
    pq.write_table(WHOLE, tmp_path / "in.parquet", use_deprecated_int96_timestamps=True, use_compliant_nested_type=False)
    assert_same(pq.read_table(copy(tmp_path)))
    for version in ("V1", "V2"):
        duckdb.sql(f"COPY (FROM WHOLE) TO '{tmp_path}/in.parquet' (PARQUET_VERSION {version})")
        assert_same(pq.read_table(copy(tmp_path)))
    polars.DataFrame(WHOLE).write_parquet(tmp_path / "in.parquet")
    assert_same(pq.read_table(copy(tmp_path)))


def test_encodings_follow_the_data_and_statistics_are_true(tmp_path):
    pq.write_table(WHOLE, tmp_path / "in.parquet")
    out = copy(tmp_path, 'rowGroupRows: 25000, bloomFilter: "url,stride,money"')
    file = pq.ParquetFile(out)
    assert [file.metadata.row_group(index).num_rows for index in range(file.num_row_groups)] == [25_000, 15_000]
    chunks = {chunk.path_in_schema: chunk for chunk in map(file.metadata.row_group(0).column, range(file.metadata.num_columns))}
    chosen = {"id": "DELTA_BINARY_PACKED", "town": "RLE_DICTIONARY", "url": "DELTA_BYTE_ARRAY", "real": "PLAIN"}
    assert all(encoding in chunks[name].encodings for name, encoding in chosen.items())
    for name in ("tiny", "wide", "huge", "real", "money", "town", "blob", "flag", "seen"):
        values = [value for value in COLUMNS[name][2][:25_000] if value is not None]
        statistics = chunks[name].statistics
        assert (statistics.min, statistics.max, statistics.null_count) == (min(values), max(values), 25_000 - len(values))
        assert chunks[name].has_column_index and chunks[name].has_offset_index
    url = next(value for value in COLUMNS["url"][2] if value)
    for value, excluded in ((url, [(False,), (True,)]), (url + "x", [(True,), (True,)])):
        assert duckdb.sql(f"SELECT bloom_filter_excludes FROM parquet_bloom_probe('{out}', 'url', '{value}')").fetchall() == excluded


def test_column_options_and_types_that_only_dotnet_has(tmp_path):
    guid = uuid.UUID("0f8fad5b-d9cb-469f-a165-70867728950e")
    run(tmp_path, f"""
        @rows = SELECT * FROM (VALUES (-1.255m, 1.5m, new DateTime(1969, 12, 31, 23, 59, 59).AddTicks(9999999), new DateTime(1, 1, 1, 5, 0, 0),
                                       new Guid("{guid}"), '湖')) AS T(a, b, c, d, e, f);
        OUTPUT @rows TO "/out.parquet" USING Outputters.Parquet(columnOptions: "0:9.2, 1:18.0~gzip, 2:milli, 3:days");""")
    expected = (Decimal("-1.26"), Decimal(2), datetime.datetime(1969, 12, 31, 23, 59, 59, 999000), datetime.date.min, guid, "湖")
    assert duckdb.sql(f"FROM '{tmp_path}/out.parquet'").fetchall() == [expected]
    assert [tuple(row.values()) for row in pq.read_table(tmp_path / "out.parquet").to_pylist()] == [expected]


def test_no_rows_keep_the_schema(tmp_path):
    pq.write_table(WHOLE.slice(0, 0), tmp_path / "in.parquet")
    table = pq.read_table(copy(tmp_path))
    assert (table.num_rows, table.column_names) == (0, list(COLUMNS))
    assert differences(tmp_path) == []


@pytest.mark.parametrize("name", ["a {b} 100%.parquet", "rows.csv", "rows.jsonl"])
def test_the_extract_of_a_preview_runs(tmp_path, name):
    source = WHOLE if name.endswith("parquet") else WHOLE.select(["id", "flag", "stride", "real", "money", "text", "seen"])
    duckdb.from_arrow(source).query("source", f"COPY source TO '{tmp_path / name}'")
    shown = subprocess.run([TOWADA, "preview", name], cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    run(tmp_path, shown[shown.index("@rows = EXTRACT"):] + 'OUTPUT @rows TO "/out.parquet" USING Outputters.Parquet();')
    table = pq.read_table(tmp_path / "out.parquet")
    assert table.column_names == source.column_names
    assert all(table[column].to_pylist() == COLUMNS[column][2] for column in ("id", "flag", "stride", "real", "seen"))


def test_bounds_do_not_hide_nan_from_other_readers(tmp_path):
    run(tmp_path, '@rows = SELECT * FROM (VALUES (1.0), (double.NaN)) AS T(f); OUTPUT @rows TO "/out.parquet" USING Outputters.Parquet();')
    counts = [duckdb.sql(f"SELECT count(*) FROM '{tmp_path}/out.parquet' WHERE {test}").fetchall() for test in ("f = 1", "f > 5")]
    assert counts == [[(1,)], [(1,)]]


@pytest.mark.parametrize("stored", [pa.time32("ms"), pa.time64("us"), pa.time64("ns")])
def test_a_time_of_day_is_read_and_filtered_as_ticks(tmp_path, stored):
    times = pa.array([datetime.time(hour) for hour in range(24)], stored)
    pq.write_table(pa.table({"at": times}), tmp_path / "in.parquet", row_group_size=4)
    run(
        tmp_path,
        """@rows = EXTRACT at long? FROM "/in.parquet" USING Extractors.Parquet();
        OUTPUT (SELECT at FROM @rows WHERE at == 13 * TimeSpan.TicksPerHour) TO "/out.csv" USING Outputters.Csv();""",
    )
    assert (tmp_path / "out.csv").read_text().split() == [str(13 * 3600 * 10**7)]
