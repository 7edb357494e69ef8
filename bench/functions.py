#!/usr/bin/env python3
"""Time each family of C# functions beside DuckDB's equivalent, on the data of bench.py, and check that both agree.

Each expression is aggregated over a file on one thread. `job` is the processor time of that whole job. `function` is
what the expression adds to a job that only reads its columns, in nanoseconds a row. DuckDB's is taken over a table in
memory. Each figure is the least of its runs.
"""

import argparse
import math
import re
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import duckdb

from bench import data_folder

# Each column's C# type, DuckDB type, and making from the search log and the tweets.
COLUMNS = {
    "uid": ("int", "INT", "uid"),
    "n": ("int", "INT", "duration"),
    "x": ("double", "DOUBLE", "duration / 7"),
    "price": ("decimal", "DECIMAL(18, 2)", "CAST(duration / 4 AS DECIMAL(18, 2))"),
    "ts": ("DateTime", "TIMESTAMP", "ts"),
    "stamp": ("string", "VARCHAR", "ts"),
    "digits": ("string", "VARCHAR", "uid"),
    "real": ("string", "VARCHAR", "duration / 8"),
    "region": ("string", "VARCHAR", "region"),
    "author": ("string", "VARCHAR", "author"),
    "q": ("string", "VARCHAR", "q"),
    "urls": ("string", "VARCHAR", "urls"),
    "tweet": ("string", "VARCHAR", "replace(tweet, '\"', '')"),
}
# The aggregate, the C# and DuckDB's SQL.
FAMILIES = {
    "arithmetic": ("SUM", "(uid % 1000 * 3 + n) / 7", "(uid % 1000 * 3 + n) // 7"),
    "conditions": ("SUM", "n > 1500 && uid % 2 == 0 ? 1 : n < 100 ? 2 : 3", "CASE WHEN n > 1500 AND uid % 2 = 0 THEN 1 WHEN n < 100 THEN 2 ELSE 3 END"),
    "math": ("SUM", "(long)Math.Floor(Math.Sqrt(x) * Math.Log(x + 1))", "CAST(floor(sqrt(x) * ln(x + 1)) AS BIGINT)"),
    "round": ("MAX", "Math.Round(x, 2, MidpointRounding.AwayFromZero)", "round(x, 2)"),
    "decimal": ("MAX", "price * 1.08m + 2.5m", "price * 1.08 + 2.5"),
    "equals": ("SUM", 'region == "ja-jp" || region == "ko-kr" ? 1 : 0', "CASE WHEN region = 'ja-jp' OR region = 'ko-kr' THEN 1 ELSE 0 END"),
    "length": ("SUM", "q.Length", "length(q)"),
    "upper": ("MAX", "region.ToUpperInvariant()", "upper(region)"),
    "lower": ("MAX", "author.ToLowerInvariant()", "lower(author)"),
    "lower-long": ("MAX", "tweet.ToLower()", "lower(tweet)"),
    "substring": ("MAX", "urls.Substring(2, 5)", "substring(urls, 3, 5)"),
    "trim": ("MAX", "q.Trim('e', 't')", "trim(q, 'et')"),
    "pad": ("MAX", "author.PadLeft(16, '0')", "lpad(author, 16, '0')"),
    "replace": ("MAX", 'urls.Replace(".com", ".org")', "replace(urls, '.com', '.org')"),
    "concat": ("MAX", 'region + "/" + author + "/" + uid', "region || '/' || author || '/' || uid"),
    "format": ("MAX", '$"{author}: {n:D5}"', "format('{}: {:05d}', author, n)"),
    "contains": ("SUM", 'q.Contains("e") ? 1 : 0', "CAST(contains(q, 'e') AS INT)"),
    "contains-long": ("SUM", 'tweet.Contains("the") ? 1 : 0', "CAST(contains(tweet, 'the') AS INT)"),
    "starts-with": ("SUM", 'urls.StartsWith("et") ? 1 : 0', "CAST(starts_with(urls, 'et') AS INT)"),
    "index-of": ("SUM", "urls.IndexOf('.')", "instr(urls, '.') - 1"),
    "like": ("SUM", '(urls LIKE "%ta%.com") ? 1 : 0', "CAST(urls LIKE '%ta%.com' AS INT)"),
    "split-part": ("MAX", "urls.Split(';')[0]", "split_part(urls, ';', 1)"),
    "split-count": ("SUM", "tweet.Split(' ').Length", "len(string_split(tweet, ' '))"),
    "split-filter": ("SUM", "tweet.Split(' ').Count(w => w.StartsWith(\"@\"))", "len([w FOR w IN string_split(tweet, ' ') IF starts_with(w, '@')])"),
    "linq-sum": ("SUM", "urls.Split(';').Sum(u => u.Length)", "list_sum([length(u) FOR u IN string_split(urls, ';')])"),
    "linq-distinct": ("SUM", "urls.Split(';').Distinct().Count()", "list_unique(string_split(urls, ';'))"),
    "linq-sort": ("MAX", "string.Join(\",\", urls.Split(';').OrderBy(u => u))", "array_to_string(list_sort(string_split(urls, ';')), ',')"),
    "regex-test": ("SUM", r'Regex.IsMatch(urls, @"^[a-m]\w+\.com;") ? 1 : 0', r"CAST(regexp_matches(urls, '^[a-m]\w+\.com;') AS INT)"),
    "regex-group": ("MAX", 'Regex.Match(tweet, "@([A-Za-z]+)").Groups[1].Value', "regexp_extract(tweet, '@([A-Za-z]+)', 1)"),
    "regex-replace": ("MAX", 'Regex.Replace(q, "[aeiou]+", "_")', "regexp_replace(q, '[aeiou]+', '_', 'g')"),
    "parse-int": ("SUM", "int.Parse(digits)", "CAST(digits AS INT)"),
    "parse-double": ("MAX", "double.Parse(real)", "CAST(real AS DOUBLE)"),
    "print-int": ("MAX", "uid.ToString()", "CAST(uid AS VARCHAR)"),
    "print-double": ("MAX", 'x.ToString("F2")', "printf('%.2f', x)"),
    "hour": ("SUM", "ts.Hour", "hour(ts)"),
    "date-parts": ("SUM", "ts.Year + ts.Month + ts.Day", "year(ts) + month(ts) + day(ts)"),
    "date-add": ("SUM", "ts.AddMonths(1).AddMinutes(n).Day", "day(ts + INTERVAL 1 MONTH + to_minutes(n))"),
    "print-date": ("MAX", 'ts.ToString("yyyy-MM-dd")', "strftime(ts, '%Y-%m-%d')"),
    "parse-date": ("SUM", "DateTime.Parse(stamp).Minute", "minute(CAST(stamp AS TIMESTAMP))"),
    "parse-exact": ("SUM", 'DateTime.ParseExact(stamp, "yyyy-MM-dd HH:mm:ss", null).Minute', "minute(strptime(stamp, '%Y-%m-%d %H:%M:%S'))"),
    "base64": ("MAX", "Convert.ToBase64String(Encoding.UTF8.GetBytes(q))", "to_base64(encode(q))"),
    "uri": ("MAX", "Uri.EscapeDataString(q)", "url_encode(q)"),
}
TSV = "header=false, delim='\t', quote=''"


def input_file(data: Path, names: list[str]) -> Path:
    """A file of just those columns, made on first use."""
    path = data / f"functions-{'-'.join(names)}.tsv"
    if not path.exists():
        log = f"read_csv('{data}/searchlog.tsv', {TSV}, names=[uid, ts, region, q, duration, urls])"
        tweets = f"read_csv('{data}/tweets.csv', header=false, names=[d, t, author, tweet])"
        columns = ", ".join(COLUMNS[name][2] for name in names)
        duckdb.sql(f"COPY (SELECT {columns} FROM {log} POSITIONAL JOIN {tweets}) TO '{path}' (HEADER false, DELIMITER '\t', QUOTE '')")
    return path


def processor_time() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def least(runs: int, jobs: list[Callable[[], str]]) -> tuple[list[float], list[str]]:
    """Each job's least time, and its answer."""
    times, answers = [math.inf] * len(jobs), [""] * len(jobs)
    for _ in range(runs):
        for index, job in enumerate(jobs):
            start = processor_time()
            answers[index] = job()
            times[index] = min(times[index], processor_time() - start)
    return times, answers


def same(ours: str, theirs: str) -> bool:
    try:
        return math.isclose(float(ours), float(theirs), rel_tol=1e-14)
    except ValueError:
        return ours == theirs


def measure(binary: Path, data: Path, family: str, runs: int) -> tuple[list[float], bool]:
    aggregate, csharp, sql = FAMILIES[family]
    names = [name for name in COLUMNS if re.search(rf"\b{name}\b", csharp)]
    path = input_file(data, names)
    reading = ", ".join(f"MAX({name}) AS {name}" for name in names)

    def towada(select: str) -> str:
        script = (f'@t = EXTRACT {", ".join(f"{name} {COLUMNS[name][0]}" for name in names)} FROM "/{path.name}" USING Extractors.Tsv(quoting: false);'
                  f'@r = SELECT {select} FROM @t; OUTPUT @r TO "/functions.out" USING Outputters.Tsv(quoting: false);')
        subprocess.run([binary, "run", "--threads", "1", "-l", "usql", "-e", script], cwd=data, check=True, capture_output=True)
        return (data / "functions.out").read_text().removesuffix("\n")

    db = duckdb.connect(config={"threads": 1})
    file = f"read_csv('{path}', auto_detect=false, {TSV}, columns={ {name: COLUMNS[name][1] for name in names} })"
    db.sql(f"CREATE TABLE t AS FROM {file}; SET disabled_optimizers = 'statistics_propagation'")

    def duck(select: str, source: str) -> str:
        return str(db.sql(f"SELECT {select} FROM {source}").fetchall()[0][0])

    times, answers = least(runs, [
        lambda: towada(f"{aggregate}({csharp}) AS v"), lambda: towada(reading),
        lambda: duck(f"{aggregate}({sql})", file), lambda: duck(f"{aggregate}({sql})", "t"), lambda: duck(reading, "t")])
    return times, same(answers[0], answers[2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=list(FAMILIES), help=" ".join(FAMILIES))
    parser.add_argument("--bin", type=Path, required=True, help="an optimised towada")
    parser.add_argument("--rows", type=int, default=3_000_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    data, failed = data_folder(args.rows, args.seed), False
    print(f"{'':14} {'job, seconds':^23} {'function, ns':^15}\n{'':14} {'duckdb':>7} {'towada':>7} {'lead':>7} {'duckdb':>7} {'towada':>7}")
    for family in args.families:
        (ours, our_reading, theirs, in_memory, their_reading), agree = measure(args.bin.resolve(), data, family, args.runs)
        added = [max(0, seconds) * 1e9 / args.rows for seconds in (in_memory - their_reading, ours - our_reading)]
        print(f"{family:14} {theirs:7.3f} {ours:7.3f} {theirs / ours:6.1f}x {added[0]:7.1f} {added[1]:7.1f}{'' if agree else '  WRONG'}", flush=True)
        failed |= not agree or ours > theirs
    sys.exit(int(failed))


if __name__ == "__main__":
    main()
