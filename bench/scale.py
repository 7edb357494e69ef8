#!/usr/bin/env python3
"""Time what must not grow out of bounds: a long script, a large file set of which little is wanted, and opening a large lake."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path


def timed(command: list[str], folder: Path, runs: int = 5) -> float:
    def once() -> float:
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(runs))


def long_script(statements: int) -> str:
    """Each statement reads the last rowset, and most also read an earlier one."""
    forms = [
        "SELECT k, n + {i} AS n FROM @r{last} WHERE n != {i}",
        "SELECT a.k, a.n + b.n AS n FROM @r{last} AS a JOIN @r{old} AS b ON a.k == b.k",
        "SELECT * FROM @r{last} UNION ALL SELECT * FROM @r{old}",
        "SELECT k, (int) MAX(n) % 1000 AS n FROM @r{last} GROUP BY k",
    ]
    lines = [f"@r{i} = {forms[i % 4].format(i=i, last=i - 1, old=i // 8 * 4 + 3 if i > 8 else 0)};" for i in range(1, statements + 1)]
    first = '@r0 = EXTRACT k string, n int FROM "/in.csv" USING Extractors.Csv();'
    return "\n".join([first, *lines, f'OUTPUT @r{statements} TO "/out.csv" USING Outputters.Csv();'])


def script(towada: str, root: Path) -> None:
    (root / "in.csv").write_text("tea,1\n")
    for statements in (500, 2000, 8000, 32000):
        (root / "long.usql").write_text(long_script(statements))
        check, run = (timed([towada, command, "long.usql"], root) for command in ("check", "run"))
        print(f"{statements:6} statements: check {check:.3f} s, run {run:.3f} s")


def file_set(towada: str, root: Path) -> None:
    for day in range(1000):
        (root / f"set/{day}").mkdir(parents=True)
        for shop in range(100):
            (root / f"set/{day}/{shop}.csv").write_text(f"tea,{shop}\n")
    (root / "set.usql").write_text(
        '@t = EXTRACT item string, n int, day int, shop int FROM "/set/{day}/{shop}.csv" USING Extractors.Csv();'
        '@r = SELECT * FROM @t WHERE day % 10 == 3 AND shop == 7; OUTPUT @r TO "/out.csv" USING Outputters.Csv();')
    seconds = timed([towada, "run", "set.usql", "--stats", "stats.json"], root)
    stats = json.loads((root / "stats.json").read_text())
    print(f"file set: {stats['files_read']} read, {stats['files_skipped']} skipped, {seconds:.3f} s")


def lake(towada: str, root: Path) -> None:
    """Each commit adds ten files to one of twenty tables. The query reads another, small table."""
    def usql(text: str) -> list[str]:
        return [towada, "run", "-l", "usql", "-e", text]

    layout = "(n int, INDEX i CLUSTERED(n) DISTRIBUTED BY HASH(n) INTO 10);"
    timed(usql(f"CREATE TABLE small{layout} INSERT INTO small VALUES (1);"), root, 1)
    query = usql('OUTPUT small TO "/out.csv" USING Outputters.Csv();')
    before = timed(query, root, 51)
    rows = "SELECT n FROM (VALUES (0)) AS v(zero) CROSS APPLY EXPLODE(Enumerable.Range(zero, 200)) AS e(n)"
    inserts = [timed(usql(f"CREATE TABLE IF NOT EXISTS t{i % 20}{layout} INSERT INTO t{i % 20} {rows};"), root, 1) for i in range(10_006)]
    files = sum(1 for _ in root.rglob("*.parquet"))
    print(f"lake: a query takes {before * 1000:.1f} ms after 1 commit, and {timed(query, root, 51) * 1000:.1f} ms after "
          f"{len(inserts) + 1} with {files} files; an insert takes {statistics.median(inserts[-100:]) * 1000:.1f} ms")


def main() -> None:
    parts = {"script": script, "file-set": file_set, "lake": lake}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=" ".join(parts))
    parser.add_argument("--bin", type=Path, required=True, help="an optimised towada")
    args = parser.parse_args()
    for part in args.parts:
        with tempfile.TemporaryDirectory() as root:
            parts[part](str(args.bin.resolve()), Path(root))


if __name__ == "__main__":
    main()
