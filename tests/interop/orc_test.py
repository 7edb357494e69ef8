"""pyarrow and ClickHouse read towada's ORC, and towada reads pyarrow's."""

import datetime
import json
import math
import random
from decimal import Decimal

import chdb
import jobs
import pyarrow as pa
import pytest
from pyarrow import orc

ROWS = 35_000
START = datetime.datetime(1969, 6, 1)
rng = random.Random(1)


def rising(make):
    """Values that rise with the row, so that each row group has bounds of its own."""
    return [None if row % 11 == 5 else make(row) for row in range(ROWS)]


# Each column's U-SQL type, Arrow type and values.
COLUMNS = {
    "id": ("int", pa.int32(), list(range(ROWS))),
    "flag": ("bool?", pa.bool_(), rising(lambda row: row > 25_000 and rng.random() < 0.5)),
    "tiny": ("sbyte?", pa.int8(), rising(lambda row: row // 200 - 100)),
    "small": ("short?", pa.int16(), rising(lambda row: row - 20_000 + rng.randrange(9))),
    "spiky": ("long?", pa.int64(), rising(lambda row: row - 500 + rng.randrange(99) + (rng.random() < 0.01) * 2**50)),
    "wide": ("long?", pa.int64(), rising(lambda _: rng.getrandbits(64) - 2**63)),
    "single": ("float?", pa.float32(), rising(lambda row: row / 4)),
    "real": ("double?", pa.float64(), rising(lambda row: row - 9.5)),
    "money": ("decimal?", pa.decimal128(28, 8), rising(lambda row: Decimal((row - 900) * 10**19 + row).scaleb(-8))),
    "text": ("string", pa.string(), rising(lambda row: f"{row:06}" + "湖" * rng.randrange(9))),
    "town": ("string", pa.string(), rising(lambda row: f"{row // 3000:02}" + rng.choice(["", " by the eastern sea"]))),
    "nothing": ("string", pa.string(), [None] * ROWS),
    "blob": ("byte[]", pa.binary(), rising(lambda _: rng.randbytes(rng.randrange(20)))),
    "seen": ("DateTime?", pa.timestamp("ns"), rising(lambda row: START + datetime.timedelta(hours=row, microseconds=37 * row, minutes=1))),
    "lists": ("SQL.ARRAY<SQL.ARRAY<int?>>", pa.list_(pa.list_(pa.int32())), rising(lambda row: [None, [], [row, None]][: row % 4])),
    "tags": ("SQL.MAP<string, long?>", pa.map_(pa.string(), pa.int64()), rising(lambda row: [("a", row), ("b", None)][: row % 3])),
}
WHOLE = pa.table({name: pa.array(values, arrow) for name, (_, arrow, values) in COLUMNS.items()})
FIELDS = ", ".join(f"[{name}] {kind}" for name, (kind, _, _) in COLUMNS.items())


def attempt(folder, fields=FIELDS, condition="true", options=""):
    script = f"""@all = EXTRACT {fields} FROM "/in.orc" USING Extractors.Orc();
        @rows = SELECT * FROM @all WHERE {condition};
        OUTPUT @rows TO "/out.orc" USING Outputters.Orc({options});"""
    return jobs.start(folder, script, "--stats", folder / "stats.json")


def copy(folder, **how):
    jobs.finish(attempt(folder, **how))
    return orc.read_table(folder / "out.orc")


def rows_read(folder):
    return json.loads((folder / "stats.json").read_text())["rows_read"]


@pytest.mark.parametrize("version", ["0.11", "0.12"])
@pytest.mark.parametrize("codec", ["uncompressed", "snappy", "zlib", "lz4", "zstd"])
def test_each_codec_and_version_goes_both_ways(tmp_path, codec, version):
    orc.write_table(WHOLE, tmp_path / "in.orc", compression=codec, file_version=version, dictionary_key_size_threshold=0.5)
    assert copy(tmp_path, options=f'compression: "{codec.replace("zlib", "gzip")}"').equals(WHOLE)
    assert orc.ORCFile(tmp_path / "out.orc").compression == codec.upper()


@pytest.mark.parametrize("version", ["0.11", "0.12"])
@pytest.mark.parametrize("codec", ["uncompressed", "zstd"])
def test_their_row_groups_are_skipped(tmp_path, codec, version):
    options = {"compression": codec, "file_version": version, "row_index_stride": 999, "dictionary_key_size_threshold": 0.5}
    orc.write_table(WHOLE, tmp_path / "in.orc", **options)
    row = WHOLE.slice(21_234, 1).to_pylist()[0]
    seen = f'DateTime.Parse("{row["seen"]}")'
    for condition in ("id == 21234", f"real == {row['real']}", f"money == {row['money']}m", f'text == "{row["text"]}"', f"seen == {seen}"):
        assert copy(tmp_path, condition=condition).equals(WHOLE.slice(21_234, 1))
        assert rows_read(tmp_path) == 999, condition


def test_their_bloom_filters_rule_out_only_absent_values(tmp_path):
    numbers = [rng.randrange(-(2**40), 2**40) for _ in range(ROWS)]
    table = pa.table({"n": numbers, "r": [number / 8 for number in numbers], "s": [f"湖{number}" for number in numbers]})
    orc.write_table(table, tmp_path / "in.orc", row_index_stride=1000, bloom_filter_columns=[1, 2, 3], bloom_filter_fpp=0.01)
    for number in numbers[::9000]:
        for condition in (f"n == {number}", f"r == {number / 8}", f's == "湖{number}"'):
            assert copy(tmp_path, fields="n long, r double, s string", condition=condition)["n"].to_pylist() == [number]
            assert rows_read(tmp_path) <= 5000, condition


def test_a_nan_hides_no_row(tmp_path):
    orc.write_table(pa.table({"r": [1.0, 2.0, math.nan, 9.0]}), tmp_path / "in.orc", row_index_stride=2)
    assert copy(tmp_path, fields="r double", condition="r > 5")["r"].to_pylist() == [9.0]


@pytest.mark.parametrize("codec", ["uncompressed", "zstd"])
def test_clickhouse_skips_by_our_indexes_and_filters(tmp_path, codec):
    orc.write_table(WHOLE, tmp_path / "in.orc")
    copy(tmp_path, options=f'compression: "{codec}", bloomFilter: "wide,text,real,money,seen"')
    for row in WHOLE.take([0, 10_000, 29_999, 34_997]).to_pylist():
        for name in ("id", "small", "wide", "real", "money", "text", "town", "seen"):
            value = repr(row[name]) if name in ("id", "small", "wide", "real") else f"'{row[name]}'"
            query = f"SELECT * FROM file('{tmp_path}/out.orc') WHERE {name} = {value} SETTINGS session_timezone = 'UTC'"
            skipping, plain = (chdb.query(f"{query}, input_format_orc_filter_push_down = {on}", "CSV") for on in (1, 0))
            assert skipping.bytes() == plain.bytes() != b"", (name, value)
            assert skipping.storage_rows_read() < ROWS or name in ("money", "seen"), name


def test_types_that_orc_lacks_and_column_options(tmp_path):
    jobs.run(tmp_path, """
        @rows = SELECT * FROM (VALUES (-1.255m, new DateTime(1969, 12, 31, 23, 59, 59).AddTicks(9999999), new DateTime(1, 1, 1, 5, 0, 0),
                                       ulong.MaxValue, (byte)255, Guid.Empty, '湖')) AS T(a, b, c, d, e, f, g);
        OUTPUT @rows TO "/out.orc" USING Outputters.Orc(columnOptions: "0:9.2, 1:milli, 2:days");""")
    time = datetime.datetime(1969, 12, 31, 23, 59, 59, 999000)
    expected = [Decimal("-1.26"), time, datetime.date.min, 2**64 - 1, 255, "00000000-0000-0000-0000-000000000000", "湖"]
    assert list(orc.read_table(tmp_path / "out.orc").to_pylist()[0].values()) == expected


def test_a_union_reads_as_its_tag_and_choices(tmp_path):
    union = pa.UnionArray.from_dense(pa.array([0, 1, 0], pa.int8()), pa.array([0, 0, 1], pa.int32()), [pa.array([7, 8]), pa.array(["x"])])
    orc.write_table(pa.table({"u": union}), tmp_path / "in.orc")
    table = copy(tmp_path, fields="[u.tag] int, [u.field0] long?, [u.field1] string")
    assert list(table.to_pydict().values()) == [[0, 1, 0], [7, None, 8], [None, "x", None]]


def test_no_rows_keep_the_schema(tmp_path):
    orc.write_table(WHOLE.slice(0, 0), tmp_path / "in.orc")
    assert copy(tmp_path).equals(WHOLE.slice(0, 0))


def test_damage_to_the_first_version_gives_rows_or_an_error(tmp_path):
    orc.write_table(WHOLE.slice(0, 40), tmp_path / "in.orc", file_version="0.11", dictionary_key_size_threshold=0.5, row_index_stride=10)
    whole, damage = (tmp_path / "in.orc").read_bytes(), random.Random(2)
    for _ in range(60):
        at = damage.randrange(len(whole))
        (tmp_path / "in.orc").write_bytes(whole[:at] + damage.randbytes(3) + whole[at + 3 :])
        job = attempt(tmp_path, condition="id > 25")
        errors = job.communicate(timeout=120)[1]
        assert job.returncode == 0 or (job.returncode == 1 and ".orc" in errors), errors
