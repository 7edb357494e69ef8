"""Each job as a user of DuckDB, ClickHouse (chDB), Polars and plain DataFusion would write it.

Usage, inside the data folder: peers.py PEER JOB. Writes out/*.tsv and prints the seconds that the job took,
without the interpreter's start-up and imports.
"""

import sys
import time
from collections.abc import Callable

WEEK = (1391180400, 1391785200)  # 2014-02-01 00:00 JST, and seven days on
ACCESS = r'^(\S+) \S+ \S+ \[([^\]]+)\] "(\S+) (\S+) [^"]*" (\d+) (\d+)'
TWEETS = {"d": "VARCHAR", "t": "VARCHAR", "author": "VARCHAR", "tweet": "VARCHAR"}
SEARCHES = {"uid": "INT", "ts": "TIMESTAMP", "region": "VARCHAR", "q": "VARCHAR", "duration": "INT", "urls": "VARCHAR"}
TEXT_FILES = {
    "tweets": ("tweets.csv", ",", TWEETS),
    "small": ("small.csv", ",", TWEETS),
    "log": ("searchlog.tsv", "\t", SEARCHES),
    "users": ("users.tsv", "\t", {"id": "INT", "name": "VARCHAR", "age": "INT"}),
    "lines": ("text.txt", "\t", {"line": "VARCHAR"}),
    "access": ("access.log", "\t", {"line": "VARCHAR"}),
}


def queries(job: str, *, words: str, mentions: str, first_url: str, day: str, jst_day: str, access: str) -> list[str]:
    """The job's SQL. The keyword arguments are the fragments that differ between engines."""
    return {
        "authors": ["SELECT author, count(*) AS n FROM {tweets} GROUP BY author ORDER BY n DESC"],
        "small": ["SELECT author, count(*) AS n FROM {small} GROUP BY author ORDER BY n DESC"],
        "mentions": [
            ("SELECT lower(name) AS who, role, count(*) AS n FROM (SELECT author AS name, 'wrote' AS role FROM {tweets} UNION ALL "
             f"SELECT substring(h, 2) AS name, 'named' AS role FROM ({mentions})) GROUP BY who, role ORDER BY n DESC")],
        "clean": [f"SELECT uid, {day}, upper(region), q, duration * 1000, {first_url} FROM {{log}} WHERE duration > 100"],
        "reports": [
            "SELECT region, count(*), sum(duration) FROM {log} GROUP BY region",
            "SELECT extract(hour FROM ts) AS h, max(duration) FROM {log} GROUP BY h",
            "SELECT uid, count(*) FROM {log} WHERE q LIKE '%e%' GROUP BY uid"],
        "join": ["SELECT age, region, sum(duration) FROM {log} AS l JOIN {users} AS u ON l.uid = u.id GROUP BY age, region"],
        "ranking": [
            ("SELECT * FROM (SELECT region, uid, total, rank() OVER (PARTITION BY region ORDER BY total DESC) AS place "
             "FROM (SELECT region, uid, sum(duration) AS total FROM {log} GROUP BY region, uid)) WHERE place <= 1000")],
        "words": [f"SELECT word, count(*) FROM (SELECT {words} AS word FROM {{lines}}) GROUP BY word"],
        "access": [f"SELECT m[4] AS path, sum(CAST(m[6] AS BIGINT)) FROM (SELECT {access} AS m FROM {{access}}) WHERE m[5] = '200' GROUP BY path"],
        "week": [f"SELECT {jst_day} AS d, region, count(*), sum(size) FROM {{events}} WHERE time >= {WEEK[0]} AND time < {WEEK[1]} GROUP BY d, region"],
        "paths": ["SELECT path, count(*), count(DISTINCT host) FROM {events} WHERE code = 200 GROUP BY path"],
    }[job]


def duckdb_peer(job: str) -> Callable[[], None]:
    import duckdb

    def run() -> None:
        db = duckdb.connect()
        if job == "import":
            db.sql("COPY (FROM read_json('events.jsonl')) TO 'out/events.parquet' (COMPRESSION zstd)")
            return
        tables = {"events": "'events.parquet'"} | {
            name: f"read_csv('{file}', auto_detect=false, header=false, delim='{sep}', quote='{quote}', escape='{quote}', columns={columns})"
            for name, (file, sep, columns) in TEXT_FILES.items() for quote in ['"' if sep == "," else ""]}
        if job == "reports":
            db.sql(f"CREATE TEMP TABLE log AS SELECT uid, ts, region, q, duration FROM {tables['log']}")
            tables["log"] = "log"
        for i, sql in enumerate(queries(
            job, words="unnest(string_split(line, ' '))", first_url="split_part(urls, ';', 1)", day="CAST(ts AS DATE)",
            mentions="SELECT unnest([w FOR w IN string_split(tweet, ' ') IF starts_with(w, '@')]) AS h FROM {tweets}",
            jst_day="CAST(make_timestamp((time + 32400) * 1000000) AS DATE)",
            access=f"struct_values(regexp_extract(line, '{ACCESS}', ['a', 'b', 'c', 'd', 'e', 'f']))",
        )):
            db.sql(f"COPY ({sql.format(**tables)}) TO 'out/{i}.tsv' (HEADER false, DELIMITER '\t', QUOTE '')")

    return run


def clickhouse_peer(job: str) -> Callable[[], None]:
    import chdb.session

    db = chdb.session.Session()
    db.query("SELECT 1")
    types = {"VARCHAR": "String", "INT": "Int32", "TIMESTAMP": "DateTime"}
    tables = {"events": "file('events.parquet')"} | {
        name: "file('{}', '{}', '{}')".format(
            file, "CSV" if sep == "," else "LineAsString" if len(columns) == 1 else "TSV",
            ", ".join(f"{c} {types[t]}" for c, t in columns.items()))
        for name, (file, sep, columns) in TEXT_FILES.items()}

    def run() -> None:
        if job == "import":
            db.query("INSERT INTO FUNCTION file('out/events.parquet') SELECT * FROM file('events.jsonl', JSONEachRow)")
            return
        if job == "reports":
            db.query(f"CREATE TEMPORARY TABLE log AS SELECT uid, ts, region, q, duration FROM {tables['log']}")
            tables["log"] = "log"
        for i, sql in enumerate(queries(
            job, words="arrayJoin(splitByChar(' ', line))", first_url="substringIndex(urls, ';', 1)", day="toDate(ts)",
            mentions="SELECT arrayJoin(arrayFilter(w -> startsWith(w, '@'), splitByChar(' ', tweet))) AS h FROM {tweets}",
            jst_day="toDate(toDateTime(assumeNotNull(time)), 'Asia/Tokyo')",
            access="extractGroups(line, '{}')".format(ACCESS.replace("\\", "\\\\")),
        )):
            db.query(f"INSERT INTO FUNCTION file('out/{i}.tsv', TSVRaw) {sql.format(**tables)}")

    return run


def datafusion_peer(job: str) -> Callable[[], None]:
    import datafusion

    def run() -> None:
        db = datafusion.SessionContext()
        if job == "import":
            db.read_json("events.jsonl", file_extension=".jsonl").write_parquet("out/events.parquet", compression="zstd")
            return
        statements = queries(
            job, words="unnest(string_to_array(line, ' '))", first_url="split_part(urls, ';', 1)", day="CAST(ts AS DATE)",
            mentions="SELECT h FROM (SELECT unnest(string_to_array(tweet, ' ')) AS h FROM {tweets}) WHERE starts_with(h, '@')",
            jst_day="CAST(to_timestamp_seconds(time + 32400) AS DATE)", access=f"regexp_match(line, '{ACCESS}')")
        if "{events}" in statements[0]:
            db.register_parquet("events", "events.parquet")
        for name, (file, sep, columns) in TEXT_FILES.items():
            if f"{{{name}}}" in statements[0]:
                schema = ", ".join(f"{c} {t}" for c, t in columns.items())
                quote = '"' if sep == "," else "\x01"
                db.sql(f"CREATE EXTERNAL TABLE {name} ({schema}) STORED AS CSV LOCATION '{file}' "
                       f"OPTIONS (has_header false, delimiter '{sep}', quote '{quote}')")
        for i, sql in enumerate(statements):
            sql = sql.format(events="events", **{name: name for name in TEXT_FILES})
            db.sql(f"COPY ({sql}) TO 'out/{i}.tsv' STORED AS CSV OPTIONS (has_header false, delimiter '\t', quote '\x01')").collect()

    return run


def polars_peer(job: str) -> Callable[[], None]:
    import polars as pl
    from polars import col

    def scan(name: str) -> pl.LazyFrame:
        file, sep, columns = TEXT_FILES[name]
        types = {"VARCHAR": pl.String, "INT": pl.Int32, "TIMESTAMP": pl.Datetime}
        return pl.scan_csv(file, has_header=False, separator=sep, quote_char='"' if sep == "," else None,
                           schema={c: types[t] for c, t in columns.items()})

    def plans() -> list[pl.LazyFrame]:
        log, total = scan("log"), col("duration").cast(pl.Int64).sum()
        match job:
            case "authors" | "small":
                return [scan("tweets" if job == "authors" else job).group_by("author").len().sort("len", descending=True)]
            case "mentions":
                tweets = scan("tweets")
                named = tweets.select(name=col("tweet").str.split(" ")).explode("name").filter(col("name").str.starts_with("@"))
                roles = pl.concat([tweets.select(name="author", role=pl.lit("wrote")),
                                   named.select(col("name").str.slice(1), role=pl.lit("named"))])
                return [roles.group_by(col("name").str.to_lowercase(), "role").len().sort("len", descending=True)]
            case "clean":
                return [log.filter(col("duration") > 100).select(
                    "uid", col("ts").dt.date(), col("region").str.to_uppercase(), "q", col("duration") * 1000,
                    col("urls").str.split(";").list.first())]
            case "reports":
                return [log.group_by("region").agg(pl.len(), total), log.group_by(col("ts").dt.hour()).agg(col("duration").max()),
                        log.filter(col("q").str.contains("e", literal=True)).group_by("uid").len()]
            case "join":
                return [log.join(scan("users"), left_on="uid", right_on="id").group_by("age", "region").agg(total)]
            case "ranking":
                place = col("duration").rank("min", descending=True).over("region")
                return [log.group_by("region", "uid").agg(total).with_columns(place=place).filter(col("place") <= 1000)]
            case "words":
                return [scan("lines").select(col("line").str.split(" ")).explode("line").group_by("line").len()]
            case "access":
                fields = scan("access").select(col("line").str.extract_groups(ACCESS)).unnest("line")
                return [fields.filter(col("5") == "200").group_by("4").agg(col("6").cast(pl.Int64).sum())]
            case "week":
                events = pl.scan_parquet("events.parquet").filter(col("time").is_between(*WEEK, closed="left"))
                return [events.group_by(pl.from_epoch(col("time") + 32400).dt.date(), "region").agg(pl.len(), col("size").sum())]
            case "paths":
                return [pl.scan_parquet("events.parquet").filter(col("code") == 200).group_by("path").agg(pl.len(), col("host").n_unique())]
        raise KeyError(job)

    def run() -> None:
        if job == "import":
            pl.scan_ndjson("events.jsonl").sink_parquet("out/events.parquet")
            return
        pl.collect_all([plan.sink_csv(f"out/{i}.tsv", separator="\t", include_header=False, quote_style="never", lazy=True)
                        for i, plan in enumerate(plans())], engine="streaming")

    return run


PEERS = {"duckdb": duckdb_peer, "clickhouse": clickhouse_peer, "polars": polars_peer, "datafusion": datafusion_peer}

if __name__ == "__main__":
    run = PEERS[sys.argv[1]](sys.argv[2])
    start = time.perf_counter()
    run()
    print(time.perf_counter() - start)
