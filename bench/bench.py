#!/usr/bin/env python3
"""Time towada beside the fastest peers on the same jobs, and check that all give the same rows.

Needs: pip install duckdb chdb polars datafusion pyarrow numpy. towada is timed as a whole process; the Python
peers without their start-up. The last column is the fastest peer's time over towada's: above 1, towada leads.
"""

import argparse
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path

import duckdb
from generate import generate
from peers import PEERS

HERE = Path(__file__).resolve().parent
JOBS = ["authors.usql", "mentions.usql", "clean.usql", "reports.usql", "join.usql", "ranking.usql"]
# These run only when named. Start-up dominates the first; the others time only the peers, as towada lacks their languages.
OTHER_JOBS = ["small.usql", "words.hql", "words.pig", "words.szl", "access.szl", "import", "paths.sql", "week.hql"]
SAWZALL_INPUT = {"words.szl": "text.txt", "access.szl": "access.log"}


def load_events(towada: str, root: str) -> list[list[str]]:
    return [[towada, "import", "--root", root, "logs.events", "events.jsonl"], [towada, "compact", "--root", root, "logs.events"]]


def commands(job: str, engine: str, binary: str) -> list[list[str]]:
    script = str(HERE / "jobs" / job)
    if engine in PEERS:
        return [[sys.executable, str(HERE / "peers.py"), engine, job.partition(".")[0]]]
    if job in SAWZALL_INPUT:
        return [[binary, *(["szl"] if engine == "towada" else []), "--table_output", "counts", script, SAWZALL_INPUT[job]]]
    return load_events(binary, "out") if job == "import" else [[binary, "run", script]]


def digest(job: str, engine: str, binary: str, data: Path, stdout: bytes) -> tuple[int, int]:
    """The count of result rows and a checksum that ignores their order."""
    if job == "import":
        sql = "SELECT count(*), sum(size), count(DISTINCT name) FROM {}"
        if engine in PEERS:
            rows = ["\t".join(map(str, duckdb.execute(sql.format(f"read_parquet('{data}/out/events.parquet')")).fetchall()[0])).encode()]
        else:
            rows = subprocess.check_output([binary, "run", "--root", data / "out", "-l", "presto", "-e", sql.format("logs.events")]).splitlines()
    elif engine in PEERS or job.endswith((".usql", ".pig")):
        rows = [row for f in (data / "out").rglob("*") if f.is_file() and f.name[0] not in "._" for row in f.read_bytes().splitlines()]
    else:
        rows = re.sub(rb"(?m)^counts\[(.*)\] = ", rb"\1\t", stdout).splitlines()
    return len(rows), sum(map(zlib.crc32, rows))


def once(job: str, engine: str, binary: str, data: Path) -> tuple[float, bytes]:
    shutil.rmtree(data / "out", ignore_errors=True)
    (data / "out").mkdir()
    start = time.perf_counter()
    for command in commands(job, engine, binary):
        stdout = subprocess.run(command, cwd=data, capture_output=True, check=True).stdout
    return float(stdout) if engine in PEERS else time.perf_counter() - start, stdout


def measure(job: str, engines: dict[str, str], data: Path, runs: int) -> dict[str, float | str]:
    """Median seconds for each engine, taken in turns, or why it has none. The first engine's rows are the reference."""
    faults: dict[str, str] = {}
    digests = []
    for engine, binary in engines.items():
        try:
            digests.append(digest(job, engine, binary, data, once(job, engine, binary, data)[1]))
            if digests[-1] != digests[0]:
                faults[engine] = "WRONG"
        except subprocess.CalledProcessError as error:
            faults[engine] = "FAILED"
            print(f"{job} on {engine}: {(error.stderr or b'').decode()[-300:]}", file=sys.stderr)
    turns = [{e: once(job, e, b, data)[0] for e, b in engines.items() if e not in faults} for _ in range(runs)]
    return {e: faults.get(e) or statistics.median(turn[e] for turn in turns) for e in engines}


def data_folder(rows: int, seed: int) -> Path:
    """The folder of inputs, made on first use."""
    data = Path(tempfile.gettempdir(), f"towada-bench-{rows}-{seed}")
    if not (data / "events.parquet").exists():
        generate(data, rows, seed)
        duckdb.sql(f"COPY (FROM '{data}/events.jsonl') TO '{data}/events.parquet' (COMPRESSION zstd)")
    return data


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=JOBS, help=" ".join(JOBS + OTHER_JOBS))
    parser.add_argument("--bin", type=Path, help="an optimised towada; without it only the peers run")
    parser.add_argument("--szl", type=Path, help="Google's szl, as one more peer for the Sawzall jobs")
    parser.add_argument("--peers", default=",".join(PEERS))
    parser.add_argument("--rows", type=int, default=3_000_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--need", type=float, default=0, help="exit 1 when the geometric mean of the leads is lower")
    args = parser.parse_args()

    data = data_folder(args.rows, args.seed)
    if args.bin and {"week.hql", "paths.sql"} & set(args.jobs):
        shutil.rmtree(data / "_towada", ignore_errors=True)
        for command in load_events(str(args.bin.resolve()), "."):
            subprocess.run(command, cwd=data, check=True)

    leads = []
    for job in args.jobs:
        engines = dict.fromkeys(args.peers.split(","), "")
        if args.szl and job in SAWZALL_INPUT:
            engines["szl"] = str(args.szl.resolve())
        if args.bin:
            engines["towada"] = str(args.bin.resolve())
        times = measure(job, engines, data, args.runs)
        line = f"{job:14}" + "".join(f"  {e} {t:>6}" if isinstance(t, str) else f"  {e} {t:6.3f}" for e, t in times.items())
        if args.bin:
            ours = times.pop("towada")
            leads.append(0 if isinstance(ours, str) else min(t for t in times.values() if isinstance(t, float)) / ours)
            line += f"  lead {leads[-1]:.2f}x"
        print(line, flush=True)
    if not args.bin:
        return 0
    mean = statistics.geometric_mean(leads) if all(leads) else 0
    print(f"lead over the fastest peer: geometric mean {mean:.2f}x, worst {min(leads):.2f}x")
    return int(not all(leads) or mean < args.need)


if __name__ == "__main__":
    sys.exit(main())
