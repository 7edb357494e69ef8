"""Other tools read a table through its Delta mirror."""

from datetime import UTC, datetime
from decimal import Decimal

import deltalake
import polars
import pyarrow
import pytest
from jobs import run


def rows(root, table):
    path = str(root / "_towada/tables/master/dbo" / table)
    by_delta = sorted(deltalake.DeltaTable(path).to_pyarrow_table(engine="datafusion").to_pylist(), key=lambda row: row["id"])
    assert polars.read_delta(path).sort("id").to_arrow().to_pylist() == by_delta
    return by_delta


def test_the_mirror_follows_every_change(tmp_path):
    run(tmp_path, "CREATE TABLE t(id int, name string, INDEX i CLUSTERED(id) DISTRIBUTED BY HASH(id) INTO 2);")
    assert rows(tmp_path, "t") == []
    run(tmp_path, 'INSERT INTO t VALUES (1, "elm"), (2, (string) null);')
    run(tmp_path, 'INSERT INTO t VALUES (3, "湖");')
    assert rows(tmp_path, "t") == [{"id": 1, "name": "elm"}, {"id": 2, "name": None}, {"id": 3, "name": "湖"}]
    run(tmp_path, 'TRUNCATE TABLE t; INSERT INTO t VALUES (4, "oak");')
    run(tmp_path, 'ALTER TABLE t ADD COLUMN [unit price] double?; INSERT INTO t VALUES (5, "ash", 1.5);')
    assert rows(tmp_path, "t") == [{"id": 4, "name": "oak", "unit_price": None}, {"id": 5, "name": "ash", "unit_price": 1.5}]
    run(tmp_path, "ALTER TABLE t DROP COLUMN name; ALTER TABLE t ADD COLUMN name long?;")
    assert rows(tmp_path, "t")[1] == {"id": 5, "unit_price": 1.5, "name_2": None}
    run(tmp_path, "DROP TABLE t; CREATE TABLE t(INDEX i CLUSTERED(id) DISTRIBUTED BY ROUND ROBIN) AS SELECT * FROM (VALUES (6L)) AS v(id);")
    assert rows(tmp_path, "t") == [{"id": 6}]


def test_outside_readers_see_ordinary_types(tmp_path):
    run(tmp_path, """CREATE TABLE t(INDEX i CLUSTERED(id) DISTRIBUTED BY ROUND ROBIN) AS
        SELECT id, (byte) 200 AS small, ulong.MaxValue AS big, 12.50m AS price, new DateTime(2024, 2, 29, 1, 2, 3).AddTicks(45) AS at,
               'é' AS letter, Guid.Empty AS token, new SQL.ARRAY<int?> { 1, null } AS list, new byte[] { 1, 2 } AS raw
        FROM (VALUES (1)) AS v(id);""")
    assert rows(tmp_path, "t") == [{
        "id": 1, "small": 200, "big": 2**64 - 1, "price": Decimal("12.5"), "at": datetime(2024, 2, 29, 1, 2, 3, 4, UTC),
        "letter": "é", "token": "00000000-0000-0000-0000-000000000000", "list": [1, None], "raw": b"\x01\x02"}]


def test_outside_writers_are_turned_away(tmp_path):
    run(tmp_path, "CREATE TABLE t(id int, INDEX i CLUSTERED(id) DISTRIBUTED BY HASH(id));")
    with pytest.raises(Exception, match="towadaMirror"):
        deltalake.write_deltalake(tmp_path / "_towada/tables/master/dbo/t", pyarrow.table({"id": pyarrow.array([1], "int32")}), mode="append")
