"""Runs the binary that $TOWADA names."""

import os
import subprocess
from pathlib import Path

TOWADA = str(Path(os.environ.get("TOWADA", "target/debug/towada")).resolve())


def start(root, script, *options, env=None):
    command = [TOWADA, "run", "--root", str(root), "-l", "usql", "-e", script, *options]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=env)


def finish(job):
    errors = job.communicate(timeout=120)[1]
    assert job.returncode == 0, errors


def run(root, script, *options, env=None):
    finish(start(root, script, *options, env=env))


def fail(root, script, *options, env=None):
    job = start(root, script, *options, env=env)
    errors = job.communicate(timeout=120)[1]
    assert job.returncode == 1, errors
    return errors


def numbers(first, count):
    """A query with a column `n` of consecutive numbers."""
    return f"SELECT n FROM (VALUES ({first})) AS v(first) CROSS APPLY EXPLODE(Enumerable.Range(first, {count})) AS e(n)"
