"""Runs clang-tidy on the given sources, from the repository's root.

    tidy.py COMPILE_COMMANDS.json SOURCE...

Most of the time would go on the standard and GoogleTest headers. So those are precompiled, and the
sources of one target and folder are included into one translation unit.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

Flags = tuple[str, ...]

# A program has one main(), and a file of Highway code includes itself.
STANDS_ALONE = ("int main(", "HWY_TARGET_INCLUDE")
COMMON_HEADERS = (
    "algorithm chrono cmath filesystem fstream functional iostream map memory mutex numeric "
    "optional random ranges set span thread unordered_map unordered_set variant fmt/format.h "
    "gmock/gmock.h gtest/gtest.h"
)
# Highway's code is the same for every instruction set, so checking one is enough.
COMMON_FLAGS = ("-std=c++20", "-UNDEBUG", "-DHWY_COMPILE_ONLY_STATIC=")


def parsing_flags(command: str) -> Flags:
    """The flags that decide what the code means; the compiler has already given its warnings."""
    words = shlex.split(command.replace("-isystem ", "-isystem"))
    return tuple(word for word in words if word.startswith(("-I", "-isystem", "-D", "-std=")))


def group(database: Path, sources: list[Path]) -> list[tuple[Flags, list[Path]]]:
    """The translation units to check, largest first."""
    entries = json.loads(database.read_text())
    flags = {Path(entry["file"]).resolve(): parsing_flags(entry["command"]) for entry in entries}
    library_flags = next(f for path, f in flags.items() if path.is_relative_to(Path.cwd() / "src"))

    units = defaultdict(list)
    for source in sources:
        alone = any(mark in source.read_text() for mark in STANDS_ALONE)
        units[flags.get(source, library_flags), source if alone else source.parent].append(source)
    groups = [(key[0], members) for key, members in units.items()]
    return sorted(groups, key=lambda unit: -sum(path.stat().st_size for path in unit[1]))


def precompile(folder: Path) -> Flags:
    """Returns the flags that use the result."""
    header, compiled = folder / "common.h", str(folder / "common.pch")
    header.write_text("".join(f"#include <{name}>\n" for name in COMMON_HEADERS.split()))
    compiler = ["clang++-22", *COMMON_FLAGS, "-fpch-instantiate-templates", "-xc++-header"]
    subprocess.run([*compiler, str(header), "-o", compiled], check=True)
    return ("-include-pch", compiled)


def run_tidy(flags: Flags, source: Path) -> subprocess.CompletedProcess[str]:
    command = ["clang-tidy-22", "--quiet", "--config-file=.clang-tidy", str(source), "--"]
    command += [*flags, *COMMON_FLAGS]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def check(flags: Flags, sources: list[Path]) -> bool:
    """Prints what clang-tidy finds, and returns whether that is nothing."""
    start = time.monotonic()
    with tempfile.NamedTemporaryFile("w", suffix=".cc") as unity:
        unity.writelines(f'#include "{source}"  // NOLINT\n' for source in sources)
        unity.flush()
        done = run_tidy(flags, sources[0] if len(sources) == 1 else Path(unity.name))

    label = os.path.relpath(sources[0]) + (f" and {len(sources) - 1} more" if sources[1:] else "")
    errors = [line for line in done.stdout.splitlines() if "[clang-diagnostic-error]" in line]
    if errors and len(sources) > 1:
        print(f"{label} do not compile as one unit, so they are halved: {errors[0]}", flush=True)
        first, second = check(flags, sources[::2]), check(flags, sources[1::2])
        return first and second
    findings = "\n" + done.stdout + done.stderr if done.returncode else ""
    print(f"{label}: {time.monotonic() - start:.0f} s{findings}", flush=True)
    return done.returncode == 0


def main() -> None:
    units = group(Path(sys.argv[1]), [Path(name).resolve() for name in sys.argv[2:]])
    cores = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(cores) as pool:
        precompiled = precompile(Path(folder))
        passed = list(pool.map(lambda unit: check(unit[0] + precompiled, unit[1]), units))
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
