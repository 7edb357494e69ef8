#!/usr/bin/env python3
"""Run a command, and print the peak of its anonymous resident memory. It reads /proc every millisecond, so it needs Linux."""

import re
import subprocess
import sys
import time
from pathlib import Path


def main() -> int:
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(sys.argv[1:]) as child:
        while child.poll() is None:
            if found := re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text()):
                peak = max(peak, int(found[1]))
            time.sleep(0.001)
    print(f"peak {peak * 1024 / 1e6:.0f} MB in {time.perf_counter() - start:.2f} s")
    return child.returncode


if __name__ == "__main__":
    sys.exit(main())
