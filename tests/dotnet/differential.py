#!/usr/bin/env python3
"""Run seeded C# expressions through towada and through the .NET SDK, and compare their types, values and exceptions.

TOWADA_DOTNET names the `dotnet` program.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from expressions import COLUMNS, generate

KEYWORDS = {"Boolean": "bool", "SByte": "sbyte", "Byte": "byte", "Int16": "short", "UInt16": "ushort", "Int32": "int", "UInt32": "uint",
            "Int64": "long", "UInt64": "ulong", "Single": "float", "Double": "double", "Decimal": "decimal", "Char": "char", "String": "string"}
REAL = '((double?){})?.ToString("E16")'
SHOW = {"string": "{}", "char": "((int?){})?.ToString()", "float": REAL, "double": REAL, "DateTime": '{}.ToString("o")', "TimeSpan": "{}.Ticks.ToString()"}
RENAMED = {"RegexParseException": "ArgumentException"}
GROUP = 40


@dataclass
class Verdict:
    """What .NET made of an expression. `type` is None if it does not compile."""

    expression: str
    type: str | None
    values: dict[int, str | None]
    exceptions: dict[int, str]


def judge(dotnet: Path, folder: Path, expressions: list[str], rows: list[list[str]]) -> list[Verdict]:
    home = dotnet.resolve().parent
    compiler = max(home.glob("sdk/*/Roslyn/bincore/csc.dll"))
    references = [f"-r:{path}" for path in max(home.glob("packs/Microsoft.NETCore.App.Ref/*/ref/net*")).glob("*.dll")]
    environment = os.environ | {"TZ": "UTC", "DOTNET_CLI_TELEMETRY_OPTOUT": "1", "DOTNET_EnableDiagnostics": "0"}
    fields = "".join(f"static {ty} {name}; " for name, (ty, _) in COLUMNS.items())
    loads = "".join(f"case {number}: {''.join(f'{name} = {value}; ' for name, value in zip(COLUMNS, row, strict=True))}break; "
                    for number, row in enumerate(rows))
    head = ("using System; using System.Globalization; using System.IO; using System.Linq; using System.Text; using System.Text.RegularExpressions; "
            f"static partial class Judge {{ const int Rows = {len(rows)}; {fields} static void Load(int row) {{ switch (row) {{ {loads} }} }} "
            "static void RunAll() {")
    lines = [f"Run({number}, row => {{ Load(row); return {text.replace('/*seq*/', '.Opaque()')}; }});" for number, text in enumerate(expressions)]

    # Each expression has a line of its own, and one that the compiler rejects is blanked.
    while True:
        (folder / "Cases.cs").write_text("\n".join([head, *lines, "}}"]), encoding="utf-8")
        options = ["-nologo", "-noconfig", "-nostdlib", "-langversion:7.3", "-warn:0", "-out:Judge.dll"]
        built = subprocess.run([dotnet, compiler, *options, *references, "Cases.cs", Path(__file__).with_name("Judge.cs").resolve()],
                               cwd=folder, env=environment, capture_output=True, text=True, check=False)
        if built.returncode == 0:
            break
        rejected = {int(line) - 2 for line in re.findall(r"^Cases\.cs\((\d+),", built.stdout, re.MULTILINE)} & set(range(len(lines)))
        if not rejected:
            sys.exit(built.stdout + built.stderr)
        lines = ["" if number in rejected else line for number, line in enumerate(lines)]

    runtime = {"framework": {"name": "Microsoft.NETCore.App", "version": "10.0.0"}, "rollForward": "Major"}
    (folder / "Judge.runtimeconfig.json").write_text(json.dumps({"runtimeOptions": runtime}))
    verdicts = [Verdict(text, None, {}, {}) for text in expressions]
    for line in subprocess.check_output([dotnet, "Judge.dll"], cwd=folder, env=environment).splitlines():
        number, name, results = json.loads(line)
        verdict = verdicts[number]
        verdict.type = KEYWORDS.get(name.rstrip("?"), name.rstrip("?")) + "?" * name.endswith("?")
        verdict.values = {row: text for row, (kind, text) in enumerate(results) if kind == "value"}
        verdict.exceptions = {row: RENAMED.get(text, text) for row, (kind, text) in enumerate(results) if kind == "exception"}
    return verdicts


def same(verdict: Verdict, ours: str | None, theirs: str | None) -> bool:
    """Two texts of one real can differ in their seventeenth digit, since .NET 10 and Framework round a tie differently."""
    is_real = (verdict.type or "").rstrip("?") in ("float", "double")
    return ours == theirs or (is_real and ours is not None and theirs is not None and float(ours) == float(theirs))


@dataclass
class Towada:
    binary: Path
    folder: Path
    rows: list[list[str]]

    def call(self, command: list[str], selects: list[tuple[str, list[int]]]) -> tuple[subprocess.CompletedProcess[str], Path]:
        """Runs a script with an output for each expression, on the rows that are given with it."""
        root = Path(tempfile.mkdtemp(dir=self.folder))
        needed = sorted({row for _, rows in selects for row in rows})
        values = ",\n".join(f"({row}, {', '.join(self.rows[row])})" for row in needed)
        script = f"@t = SELECT * FROM (VALUES {values}) AS T(id, {', '.join(COLUMNS)});\n"
        for number, (text, rows) in enumerate(selects):
            script += (f"@r = SELECT id, {text} AS v{number} FROM @t WHERE id IN ({', '.join(map(str, rows))});\n"
                       f'OUTPUT @r TO "/{number}.json" USING Outputters.Json();\n')
        (root / "job.usql").write_text(script, encoding="utf-8")
        environment = os.environ | {"TOWADA_DOTNET": "off"}
        return subprocess.run([self.binary, *command, "job.usql"], cwd=root, env=environment, capture_output=True, text=True, check=False), root

    def describe(self, verdict: Verdict, row: int) -> str:
        names = set(re.findall(r"\w+", verdict.expression))
        return ", ".join(f"{name} = {value}" for name, value in zip(COLUMNS, self.rows[row], strict=True) if name in names)

    def check_values(self, group: list[Verdict]) -> Iterator[str]:
        """Compares the types, and the values on the rows that do not throw. A group that fails is tried in halves."""
        types = [(verdict.type or "").rstrip("?") for verdict in group]
        shown = [SHOW.get(ty, f"(({ty}?){{}})?.ToString()").replace("{}", f"({verdict.expression})") for ty, verdict in zip(types, group, strict=True)]
        done, root = self.call(["run"], [(text, list(verdict.values)) for text, verdict in zip(shown, group, strict=True)])
        if done.returncode != 0 and len(group) > 1:
            yield from self.check_values(group[: len(group) // 2])
            yield from self.check_values(group[len(group) // 2:])
            return
        if done.returncode != 0:
            yield f"{group[0].expression}\n    fails: {done.stderr.strip().splitlines()[0]}"
            return
        for number, verdict in enumerate(group):
            lines = (root / f"{number}.json").read_bytes().splitlines()
            ours = {record["id"]: record.get(f"v{number}") for record in map(json.loads, lines)}
            for row in [row for row, value in verdict.values.items() if not same(verdict, ours.get(row, "no row"), value)][:1]:
                yield f"{verdict.expression}\n    with {self.describe(verdict, row)}\n    .NET {verdict.values[row]!r}, towada {ours.get(row)!r}"
        # A TimeSpan cannot be a column.
        typed = [verdict for verdict in group if verdict.type != "TimeSpan"]
        plan = self.call(["explain", "--format", "json"], [(verdict.expression, [0]) for verdict in typed])[0].stdout if typed else "{}"
        found = {column["name"]: column["type"] for node in json.loads(plan).get("steps", []) for column in node["columns"]}
        for number, verdict in enumerate(typed):
            if found.get(f"v{number}") != verdict.type:
                yield f"{verdict.expression}\n    is {verdict.type} in .NET and {found.get(f'v{number}')} in towada"

    def check_failure(self, verdict: Verdict) -> Iterator[str]:
        """Checks that towada rejects what does not compile, and throws each exception on one row that does."""
        text = f'"" + ({verdict.expression})'
        if verdict.type is None and self.call(["check"], [(text, [0])])[0].returncode != 1:
            yield f"{verdict.expression}\n    does not compile in .NET"
        for name, row in {name: row for row, name in verdict.exceptions.items()}.items():
            done = self.call(["run"], [(text, [row])])[0]
            thrown = re.findall(r"\w+Exception", done.stderr)[:1]
            if done.returncode != 1 or thrown != [name]:
                yield f"{verdict.expression}\n    with {self.describe(verdict, row)}\n    .NET throws {name}, towada {done.stderr.splitlines()[:1]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, required=True, help="towada")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=500, help="expressions to generate")
    parser.add_argument("--rows", type=int, default=40)
    args = parser.parse_args()
    expressions, rows = generate(args.seed, args.count, args.rows)
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(os.cpu_count()) as pool:
        verdicts = judge(Path(os.environ["TOWADA_DOTNET"]), Path(name), expressions, rows)
        towada = Towada(args.bin.resolve(), Path(name), rows)
        working = [verdict for verdict in verdicts if verdict.values]
        checks = [towada.check_values(working[start:start + GROUP]) for start in range(0, len(working), GROUP)]
        checks += map(towada.check_failure, verdicts)
        faults = [fault for found in pool.map(lambda check: [*check], checks) for fault in found]
    values, exceptions = sum(len(verdict.values) for verdict in verdicts), sum(len(set(verdict.exceptions.values())) for verdict in verdicts)
    rejected = sum(verdict.type is None for verdict in verdicts)
    print(*faults, f"seed {args.seed}: {len(verdicts)} expressions, {values} values, {exceptions} exceptions, {rejected} compile errors; "
          f"{len(faults)} differ", sep="\n")
    sys.exit(1 if faults else 0)


if __name__ == "__main__":
    main()
