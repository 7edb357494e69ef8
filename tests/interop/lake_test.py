"""Whole jobs against a root on disk, in S3 and in Azure: files, tables, concurrent jobs and kills."""

import gzip
import json
import os
import random
import time

import pytest
import stores
from jobs import fail, finish, numbers, run, start

TABLE = "CREATE TABLE t(n int, INDEX i CLUSTERED(n) DISTRIBUTED BY HASH(n) INTO 2);"
TOTALS = '@r = SELECT COUNT(*) AS rows, SUM(n) AS total FROM t; OUTPUT @r TO "/totals.csv" USING Outputters.Csv();'


@pytest.fixture(scope="module", params=["disk", "s3", "azure"])
def store(request, tmp_path_factory):
    if request.param != "disk":
        with getattr(stores, request.param)() as store:
            store.env["TMPDIR"] = str(tmp_path_factory.mktemp("temp"))
            yield store
        return
    top = tmp_path_factory.mktemp("disk")

    def put(key, data):
        (top / key).parent.mkdir(parents=True, exist_ok=True)
        (top / key).write_bytes(data)

    def keys(prefix):
        return sorted(str(path.relative_to(top)) for path in (top / prefix).rglob("*") if path.is_file())

    yield stores.Store(str(top), {}, put, lambda key: (top / key).read_bytes(), keys)


class Root:
    """A fresh folder of a store."""

    def __init__(self, store):
        self.store, self.prefix = store, os.urandom(6).hex()
        self.url, self.env = f"{store.url}/{self.prefix}", store.env
        self.put("towada.toml", b"")

    def put(self, key, data):
        self.store.put(f"{self.prefix}/{key}", data)

    def text(self, key):
        return self.store.get(f"{self.prefix}/{key}").decode().strip()

    def names(self):
        return [key.removeprefix(f"{self.prefix}/") for key in self.store.keys(self.prefix)]

    def run(self, script, *options):
        run(self.url, script, *options, env=self.env)

    def start(self, script):
        return start(self.url, script, env=self.env)


@pytest.fixture
def root(store):
    return Root(store)


def test_file_sets_are_pruned_and_outputs_appear_together(root, tmp_path):
    root.put("in/2024/a b.csv", b"1\n2\n")
    root.put("in/2024/湖.csv.gz", gzip.compress(b"3\n"))
    root.put("in/2023/damaged.csv", b"no\n")
    script = """@t = EXTRACT n int, year int, name string FROM "/in/{year}/{name}.csv{*}" USING Extractors.Csv();
        @t = SELECT name, n FROM @t WHERE year >= int.Parse(@since);
        OUTPUT @t TO "/out/{name}.csv" USING Outputters.Csv(); OUTPUT @t TO "/all.csv" ORDER BY n USING Outputters.Csv();"""
    before = root.names()
    assert "damaged.csv" in fail(root.url, script, "-p", "since=2023", env=root.env)
    assert root.names() == before
    root.run(script, "-p", "since=2024", "--stats", tmp_path / "stats")
    assert [root.text(key).split() for key in ("out/a b.csv", "out/湖.csv")] == [["1", "2"], ["3"]]
    assert root.text("all.csv").endswith('"湖",3')
    assert json.loads((tmp_path / "stats").read_text()).items() >= {"files_read": 2, "files_skipped": 1}.items()
    assert not [key for key in root.names() if "jobs/" in key]


def test_large_files_go_up_in_parts_and_come_back_in_ranges(root):
    text = b"".join(b'%d,"%s"\r\n' % (n, b"line\nbreak " * 40) for n in range(50_000))
    root.put("in.csv", text)
    root.run("""@t = EXTRACT n int, s string FROM "/in.csv" USING Extractors.Csv();
        OUTPUT @t TO "/copy.csv" USING Outputters.Csv(); OUTPUT @t TO "/t.parquet" USING Outputters.Parquet();""")
    root.run("""@t = EXTRACT n int, s string FROM "/t.parquet" USING Extractors.Parquet(); OUTPUT @t TO "/back.csv" USING Outputters.Csv();""")
    assert root.text("copy.csv") == root.text("back.csv") == text.decode().strip()


def test_a_mount_commits_with_the_root(root, tmp_path):
    script = f'{TABLE} @r = {numbers(1, 3)}; INSERT INTO t SELECT * FROM @r; OUTPUT @r TO "adl://old/r.csv" USING Outputters.Csv();'
    root.put("r.csv", b"old")
    run(tmp_path, script, "--mount", f"adl://old/={root.url}", env=root.env)
    assert (root.text("r.csv").split(), root.names()) == (["1", "2", "3"], ["r.csv", "towada.toml"])
    root.run(script, "--mount", f"adl://old/={tmp_path}")
    root.run(TOTALS)
    assert ((tmp_path / "r.csv").read_text().split(), root.text("totals.csv")) == (["1", "2", "3"], "3,6")


def test_eight_processes_lose_no_row(root):
    def inserts(process):
        return f"CREATE TABLE IF NOT EXISTS {TABLE.removeprefix('CREATE TABLE ')} INSERT INTO t {numbers(100 * process, 100)};"

    for job in [root.start(inserts(process)) for process in range(8)]:
        finish(job)
    root.run(TOTALS)
    assert root.text("totals.csv") == f"800,{sum(range(800))}"
    # Each of these replaces the rows that it read, so those that lose the race run again.
    for job in [root.start("@old = SELECT n + 1 AS n FROM t; TRUNCATE TABLE t; INSERT INTO t SELECT * FROM @old;") for _ in range(4)]:
        finish(job)
    root.run(TOTALS)
    assert root.text("totals.csv") == f"800,{sum(range(4, 804))}"


def test_a_kill_leaves_the_old_state_or_the_new(root):
    def replace(generation):
        rows = f"SELECT {generation} AS n FROM ({numbers(0, 20)}) AS g"
        return f"""@r = {rows}; TRUNCATE TABLE t; INSERT INTO t SELECT * FROM @r; INSERT INTO history VALUES ({generation});
            @one = SELECT DISTINCT n FROM @r; OUTPUT @one TO "/a.csv" USING Outputters.Csv(); OUTPUT @one TO "/b/c.csv" USING Outputters.Csv();"""

    look = """@r = SELECT COUNT(*) AS rows, MIN(n) AS least, MAX(n) AS most FROM t; @h = SELECT MAX(n) AS last FROM history;
        @r = SELECT * FROM @r CROSS JOIN @h; OUTPUT @r TO "/state.csv" USING Outputters.Csv();"""
    root.run(TABLE + TABLE.replace(" t(", " history("))
    started = time.perf_counter()
    root.run(replace(0))
    usual, chance, current = time.perf_counter() - started, random.Random(7), 0
    for generation in range(1, 1 + (25 if root.env else 200)):
        job = root.start(replace(generation))
        time.sleep(chance.uniform(0, 1.3 * usual))
        job.kill()
        job.communicate()
        root.run(look)
        state = int(root.text("a.csv"))
        assert state in ((generation,) if job.returncode == 0 else (current, generation))
        assert (root.text("b/c.csv"), root.text("state.csv")) == (str(state), f"20,{state},{state},{state}")
        current = state
