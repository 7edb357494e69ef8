#!/usr/bin/env python3
"""Time how compiling grows with a script's length, and what a file set of 100,000 files costs when 100 are wanted."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path


def timed(command: list[str], folder: Path) -> float:
    def once() -> float:
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(5))


def long_script(statements: int) -> str:
    """Each statement reads the last rowset, and most also read an earlier one."""
    forms = [
        "SELECT k, n + {i} AS n FROM @r{last} WHERE n != {i}",
        "SELECT a.k, a.n + b.n AS n FROM @r{last} AS a JOIN @r{old} AS b ON a.k == b.k",
        "SELECT * FROM @r{last} UNION ALL SELECT * FROM @r{old}",
        "SELECT k, (int) MAX(n) % 1000 AS n FROM @r{last} GROUP BY k",
    ]
    lines = [f"@r{i} = {forms[i % 4].format(i=i, last=i - 1, old=i // 8 * 4 + 3 if i > 8 else 0)};" for i in range(1, statements + 1)]
    first = '@r0 = EXTRACT k string, n int FROM "/set/0/0.csv" USING Extractors.Csv();'
    return "\n".join([first, *lines, f'OUTPUT @r{statements} TO "/out.csv" USING Outputters.Csv();'])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, required=True, help="an optimised towada")
    towada = str(parser.parse_args().bin.resolve())
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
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

        for statements in (500, 2000, 8000, 32000):
            (root / "long.usql").write_text(long_script(statements))
            check, run = (timed([towada, command, "long.usql"], root) for command in ("check", "run"))
            print(f"{statements:6} statements: check {check:.3f} s, run {run:.3f} s")


if __name__ == "__main__":
    main()
