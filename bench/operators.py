#!/usr/bin/env python3
"""Time common shapes of job beside DuckDB, on the data of bench.py, and check that both give the same rows."""

import argparse
import gzip
import shutil
import statistics
import subprocess
import time
import zlib
from pathlib import Path

import duckdb

from bench import data_folder

INPUTS = """
@log = EXTRACT uid int, ts DateTime, region string, q string, duration int, urls string FROM "/searchlog.tsv" USING Extractors.Tsv();
@users = EXTRACT id int, name string, age int FROM "/users.tsv" USING Extractors.Tsv();
@tweets = EXTRACT d string, t string, author string, tweet string FROM "/tweets.csv" USING Extractors.Csv();
@packed = EXTRACT d string, t string, author string, tweet string FROM "/packed/{*}.csv.gz" USING Extractors.Csv();
@shards = EXTRACT d string, t string, author string, tweet string FROM "/shards/{*}.csv" USING Extractors.Csv();
"""
TWEETS = "auto_detect=false, header=false, columns={d: VARCHAR, t: VARCHAR, author: VARCHAR, tweet: VARCHAR}"
TSV = "auto_detect=false, header=false, delim='\t', quote=''"
VIEWS = f"""
CREATE VIEW log AS FROM read_csv('searchlog.tsv', {TSV}, columns={{uid: INT, ts: TIMESTAMP, region: VARCHAR, q: VARCHAR, duration: INT, urls: VARCHAR}});
CREATE VIEW users AS FROM read_csv('users.tsv', {TSV}, columns={{id: INT, name: VARCHAR, age: INT}});
CREATE VIEW tweets AS FROM read_csv('tweets.csv', {TWEETS});
CREATE VIEW packed AS FROM read_csv('packed/*.csv.gz', {TWEETS});
CREATE VIEW shards AS FROM read_csv('shards/*.csv', {TWEETS});
"""
# Each job is a query that means the same in both dialects, but for `@`, `==` and `FETCH`, and its output's order.
JOBS = {
    "sort-numbers": ("SELECT uid, duration, region FROM @log", "ORDER BY duration DESC, uid"),
    "sort-strings": ("SELECT author, tweet FROM @tweets", "ORDER BY tweet"),
    "top-rows": ("SELECT uid, duration, q FROM @log ORDER BY duration DESC, uid, q FETCH 100", ""),
    "distinct": ("SELECT DISTINCT q FROM @log", ""),
    "long-keys": ("SELECT urls, COUNT(*) AS n, MAX(q) AS m FROM @log GROUP BY urls", ""),
    "count-distinct": ("SELECT region, COUNT(DISTINCT uid) AS a, COUNT(DISTINCT q) AS b, SUM(duration) AS c FROM @log GROUP BY region", ""),
    "total": ("SELECT COUNT(*) AS n, SUM(duration) AS a, MIN(uid) AS b, MAX(q) AS c FROM @log", ""),
    "large-join": ("SELECT COUNT(*) AS n, SUM(b.duration) AS s FROM @log AS a JOIN @log AS b ON a.uid == b.uid AND a.ts == b.ts", ""),
    "string-join": (("SELECT u.age, COUNT(*) AS n FROM @tweets AS t JOIN (SELECT name, MIN(age) AS age FROM @users GROUP BY name) AS u "
                    "ON t.author == u.name GROUP BY u.age"), ""),
    "outer-join": ("SELECT u.name, l.duration FROM @users AS u LEFT OUTER JOIN @log AS l ON u.id == l.uid", ""),
    "except": ("SELECT q FROM @log EXCEPT SELECT author FROM @tweets", ""),
    "windows": (("SELECT uid, ROW_NUMBER() OVER (PARTITION BY uid ORDER BY ts, duration) AS n, "
                "SUM(duration) OVER (PARTITION BY uid ORDER BY ts, duration ROWS 3 PRECEDING) AS s FROM @log"), ""),
    "one-window": ("SELECT uid, RANK() OVER (ORDER BY duration DESC, uid) AS n FROM @log", ""),
    "gzip-files": ("SELECT author, COUNT(*) AS n FROM @packed GROUP BY author", ""),
    "small-files": ("SELECT author, COUNT(*) AS n FROM @shards GROUP BY author", ""),
}


def make_file_sets(data: Path) -> None:
    lines = (data / "tweets.csv").read_bytes().splitlines(keepends=True)[:1_000_000]
    for folder, count in (("packed", 8), ("shards", 10_000)):
        (data / folder).mkdir()
        for number in range(count):
            text = b"".join(lines[number::count])
            if folder == "packed":
                (data / folder / f"{number}.csv.gz").write_bytes(gzip.compress(text, 1))
            else:
                (data / folder / f"{number}.csv").write_bytes(text)


def run_towada(binary: Path, data: Path, query: str, order: str, options: list[str]) -> None:
    script = f'{INPUTS} @r = {query}; OUTPUT @r TO "/out/0.tsv" {order} USING Outputters.Tsv(quoting: false);'
    subprocess.run([binary, "run", "-l", "usql", "-e", script, *options], cwd=data, check=True, capture_output=True)


def run_duckdb(data: Path, query: str, order: str) -> None:
    db = duckdb.connect()
    db.execute(f"SET file_search_path = '{data}'; {VIEWS}")
    sql = query.replace("@", "").replace("==", "=").replace("FETCH", "LIMIT")
    db.execute(f"COPY (FROM ({sql}) {order}) TO '{data}/out/0.tsv' (HEADER false, DELIMITER '\t', QUOTE '')")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(JOBS), help=" ".join(JOBS))
    parser.add_argument("--bin", type=Path, required=True, help="an optimised towada")
    parser.add_argument("--memory", help="towada's --memory")
    parser.add_argument("--rows", type=int, default=3_000_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    data = data_folder(args.rows, args.seed)
    if not (data / "shards").exists():
        make_file_sets(data)

    for job in args.jobs:
        times: dict[str, list[float]] = {"duckdb": [], "towada": []}
        digests = set()
        for run in range(args.runs + 1):
            for engine, seconds in times.items():
                shutil.rmtree(data / "out", ignore_errors=True)
                (data / "out").mkdir()
                start = time.perf_counter()
                if engine == "duckdb":
                    run_duckdb(data, *JOBS[job])
                else:
                    run_towada(args.bin.resolve(), data, *JOBS[job], ["--memory", args.memory] if args.memory else [])
                if run > 0:
                    seconds.append(time.perf_counter() - start)
                else:
                    digests.add(sum(map(zlib.crc32, (data / "out/0.tsv").read_bytes().splitlines())))
        theirs, ours = map(statistics.median, times.values())
        print(f"{job:15} duckdb {theirs:6.3f}  towada {ours:6.3f}  lead {theirs / ours:.2f}x{'' if len(digests) == 1 else '  WRONG'}", flush=True)


if __name__ == "__main__":
    main()
