#!/usr/bin/env python3
"""Time CSV to Parquet, and queries over DuckDB's Parquet, beside DuckDB, ClickHouse and Polars.

The rows that towada gives are checked against those of DuckDB. towada is timed as a whole process, and
the peers without their start-up. Times are the medians of the runs, which the engines take in turns.
"""

import argparse
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import chdb.session
import duckdb
import polars as pl
from peers import TEXT_FILES

from bench import data_folder

Work = Callable[[], object]
USQL_TYPES = {"VARCHAR": "string", "INT": "int", "TIMESTAMP": "DateTime"}
CLICKHOUSE_TYPES = {"VARCHAR": "String", "INT": "Int32", "TIMESTAMP": "DateTime"}
POLARS_TYPES = {"VARCHAR": pl.String(), "INT": pl.Int32(), "TIMESTAMP": pl.Datetime("us")}
CODECS = ["uncompressed", "snappy", "zstd"]
# Each query of the search log: in U-SQL, in SQL, and for Polars.
QUERIES: dict[str, tuple[str, str, Callable[[pl.LazyFrame], pl.LazyFrame]]] = {
    "group": ("SELECT region, SUM(duration) AS n FROM @t GROUP BY region",
              "SELECT region, sum(duration) FROM {} GROUP BY region",
              lambda t: t.group_by("region").agg(pl.col("duration").cast(pl.Int64).sum())),
    "search": ('SELECT region, COUNT(*) AS n FROM @t WHERE urls.Contains("ee") AND q.Contains("a") GROUP BY region',
               "SELECT region, count(*) FROM {} WHERE urls LIKE '%ee%' AND q LIKE '%a%' GROUP BY region",
               lambda t: t.filter(pl.col("urls").str.contains("ee", literal=True), pl.col("q").str.contains("a", literal=True)).group_by("region").len()),
    "day": ("SELECT region, MAX(uid) AS n FROM @t WHERE ts >= new DateTime(2014, 2, 1) AND ts < new DateTime(2014, 2, 2) GROUP BY region",
            "SELECT region, max(uid) FROM {} WHERE ts >= '2014-02-01' AND ts < '2014-02-02' GROUP BY region",
            lambda t: t.filter(pl.col("ts").is_between(pl.datetime(2014, 2, 1), pl.datetime(2014, 2, 2), closed="left")).group_by("region").agg(pl.col("uid").max())),
}


def extract(table: str, path: str, extractor: str) -> str:
    fields = ", ".join(f"{name} {USQL_TYPES[kind]}" for name, kind in TEXT_FILES[table][2].items())
    return f'@t = EXTRACT {fields} FROM "{path}" USING Extractors.{extractor};'


def towada(binary: Path, data: Path, script: str) -> Work:
    return lambda: subprocess.run([binary, "run", "--root", data, "-l", "usql", "-e", script], check=True)


def writers(table: str, codec: str, binary: Path, data: Path, house: chdb.session.Session) -> dict[str, Work]:
    file, separator, columns = TEXT_FILES[table]
    source, is_csv, out = data / file, separator == ",", data / "parquet"
    quote = '"' if is_csv else ""
    read_csv = f"read_csv('{source}', auto_detect=false, header=false, delim='{separator}', quote='{quote}', escape='{quote}', columns={columns})"
    structure = ", ".join(f"{name} {CLICKHOUSE_TYPES[kind]}" for name, kind in columns.items())
    scan = pl.scan_csv(source, has_header=False, separator=separator, quote_char=quote or None, schema={n: POLARS_TYPES[k] for n, k in columns.items()})
    return {
        "duckdb": lambda: duckdb.connect().sql(f"COPY (FROM {read_csv}) TO '{out}/duckdb.parquet' (COMPRESSION {codec})"),
        "clickhouse": lambda: house.query(
            f"INSERT INTO FUNCTION file('{out}/clickhouse.parquet') SELECT * FROM file('{source}', '{'CSV' if is_csv else 'TSV'}', '{structure}') "
            f"SETTINGS output_format_parquet_compression_method = '{codec.replace('uncompressed', 'none')}'"),
        "polars": lambda: scan.sink_parquet(out / "polars.parquet", compression=codec),
        "towada": towada(binary, data, extract(table, file, "Csv()" if is_csv else "Tsv(quoting: false)")
                         + f'OUTPUT @t TO "parquet/towada.parquet" USING Outputters.Parquet(compression: "{codec}");'),
    }


def readers(query: str, binary: Path, data: Path, house: chdb.session.Session) -> dict[str, Work]:
    usql, sql, frame = QUERIES[query]
    source, out = data / "parquet" / "log.input", data / "parquet"
    return {
        "duckdb": lambda: duckdb.connect().sql(f"COPY ({sql.format(f'read_parquet({str(source)!r})')}) TO '{out}/duckdb.csv' (HEADER false)"),
        "clickhouse": lambda: house.query(f"INSERT INTO FUNCTION file('{out}/clickhouse.csv', CSV) " + sql.format(f"file('{source}', Parquet)")),
        "polars": lambda: frame(pl.scan_parquet(source)).sink_csv(out / "polars.csv", include_header=False),
        "towada": towada(binary, data, extract("log", "parquet/log.input", "Parquet()") + f'@r = {usql}; OUTPUT @r TO "parquet/towada.csv" USING Outputters.Csv();'),
    }


def race(title: str, engines: dict[str, Work], out: Path, suffix: str, runs: int) -> None:
    """Prints a line of times, and of sizes if the results are Parquet."""
    times: dict[str, list[float]] = {engine: [] for engine in engines}
    for _ in range(runs):
        for engine, work in engines.items():
            (out / f"{engine}.{suffix}").unlink(missing_ok=True)
            start = time.perf_counter()
            work()
            times[engine].append(time.perf_counter() - start)
    rows = "read_parquet('{}')" if suffix == "parquet" else "read_csv('{}', header=false)"
    digests = [duckdb.sql(f"SELECT count(*), sum(hash(t)) FROM {rows.format(out / f'{e}.{suffix}')} AS t").fetchall() for e in ("duckdb", "towada")]
    if digests[0] != digests[1]:
        raise SystemExit(f"{title}: towada's rows differ from DuckDB's")
    medians = {engine: statistics.median(seconds) for engine, seconds in times.items()}
    sizes = {e: f" {(out / f'{e}.parquet').stat().st_size / 1e6:6.1f} MB" if suffix == "parquet" else "" for e in engines}
    line = "".join(f"  {engine} {seconds:6.3f}{sizes[engine]}" for engine, seconds in medians.items())
    ours = medians.pop("towada")
    print(f"{title:26}{line}  lead {min(medians.values()) / ours:.2f}x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, required=True, help="an optimised towada")
    parser.add_argument("--tables", default="log,tweets", help="the files to convert; empty for none")
    parser.add_argument("--queries", default=",".join(QUERIES))
    parser.add_argument("--codecs", default=",".join(CODECS))
    parser.add_argument("--rows", type=int, default=3_000_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    data, house = data_folder(args.rows, args.seed), chdb.session.Session()
    out = data / "parquet"
    out.mkdir(exist_ok=True)
    for codec in args.codecs.split(","):
        for table in filter(None, args.tables.split(",")):
            race(f"write {table} {codec}", writers(table, codec, args.bin, data, house), out, "parquet", args.runs)
        if args.queries:
            writers("log", codec, args.bin, data, house)["duckdb"]()
            (out / "duckdb.parquet").replace(out / "log.input")
            for query in args.queries.split(","):
                race(f"read {query} {codec}", readers(query, args.bin, data, house), out, "csv", args.runs)


if __name__ == "__main__":
    main()
