"""Every command on inputs that are large in one way each."""

import shutil
import time
from collections.abc import Callable
from pathlib import Path

import programs
from pages import Pages
from scratch import Command, Scratch, scratch
from tools import Lastgasp, gdb

# A child of this script would count the script's own memory in its peak.
WITH_PEAK = ["/usr/bin/time", "--format", "peak=%M"]

COMMANDS = [
    "show",
    "show --full",
    "show --json",
    "show --format markdown",
    "show --format html",
    "export --format core -o crash.core",
    "export --format minidump -o crash.dmp",
    "export --format bundle -o crash.bundle",
    "debug -- -batch -ex frame",
    "reanalyze",
]


def large(*arguments: str | Path) -> Command:
    return [programs.compiled("large"), *arguments]


def libraries(place: Scratch) -> Command:
    for number in range(1000):
        shutil.copy(programs.empty_library(), place.path / f"lib{number}.so")
    return large("libraries", "1000")


def debug_file(place: Scratch) -> Command:
    """The standard library's types, over and over."""
    unit, program = place.path / "types.o", place.path / "program"
    (place.path / "types.cpp").write_text("#include <bits/stdc++.h>\nstatic int touch(int n) { return n; }\n")
    keep = ["-fno-eliminate-unused-debug-types", "-fkeep-static-functions"]
    place.run(["g++", "-std=c++20", "-g", *keep, "-c", "types.cpp", "-o", unit])
    source = programs.HERE / "workloads/large.c"
    copies = 1
    while not program.exists() or program.stat().st_size < 500e6:
        copies = int(copies * 520e6 / program.stat().st_size) if program.exists() else 8
        place.run(["gcc", "-g", "-O2", "-pthread", *[unit] * copies, source, "-o", program, "-lstdc++"])
    return [program, "recursion", "1"]


def python_recursion(_: Scratch) -> Command:
    script = """
import ctypes, os, sys, time
def descend(depth):
    if depth:
        return descend(depth - 1)
    os.write(1, b"fault=%d\\n" % time.time_ns())
    ctypes.string_at(0)
sys.setrecursionlimit(200_000)
descend(100_000)"""
    return [programs.runtime("bench") / "python", "-c", script]


def julia_session(_: Scratch) -> Command:
    script = 'for n in 1:20_000; @eval (() -> $n)(); end; include(raw"{}")'
    return [programs.runtime("julia1.12") / "julia", "-O0", "-e", script.format(programs.HERE / "workloads/jit.jl")]


def search_paths(place: Scratch) -> Command:
    """As a module system sets them: one that a report shows, and one that it hides."""
    path = ":".join(f"/opt/spack/linux-x86_64/package-{number}/lib" for number in range(2500))
    place.environment |= {"JULIA_LOAD_PATH": path, "CMAKE_PREFIX_PATH": path}
    return large("recursion", "1")


CRASHES: dict[str, Callable[[Scratch], Command]] = {
    "1,000 threads": lambda _: large("threads", "1000"),
    "100,000 C frames": lambda _: large("recursion", "100000"),
    "100,000 Python frames": python_recursion,
    "1,000 libraries": libraries,
    "500 MB of debug info": debug_file,
    "20,000 Julia functions": julia_session,
    "200 KB of search paths": search_paths,
}


def timed(place: Scratch, binary: Path, command: str, **environment: str) -> str:
    """Milliseconds and peak resident MiB, with the output thrown away."""
    start = time.time_ns()
    process = place.run(["sh", "-c", 'exec "$@" >/dev/null', "sh", *WITH_PEAK, binary, *command.split()], environment)
    return f"{(place.wait(process) - start) / 1e6:,.0f} ({process.number_after(b'peak=') / 1024:,.0f})"


def later_commands(place: Scratch, binary: Path) -> dict[str, str]:
    figures = {command.partition(" -o ")[0]: timed(place, binary, command) for command in COMMANDS}
    figures["import of the bundle"] = timed(place, binary, "import crash.bundle", LASTGASP_STORE="other")
    return figures | {"its web page": f"{Pages(place, binary).load_newest():,.0f}"}


def snap(place: Scratch, binary: Path, crash: Command) -> dict[str, str]:
    """Of the same program, made to wait where it would fault."""
    if crash[0] not in (programs.compiled("large"), place.path / "program"):
        return {}
    waiting = place.start(crash, {"WAIT": "1"})
    place.wait_for(waiting, b"fault=")
    return {"snap": timed(place, binary, f"snap {waiting.child.pid}")}


def table(lastgasp: Lastgasp) -> list[list[str]]:
    columns: dict[str, dict[str, str]] = {}
    for name, prepare in CRASHES.items():
        with scratch() as place:
            crash = prepare(place)
            ours, peer = lastgasp.first_crash(place, crash), gdb(place, crash)
            columns[name] = {
                "first report": f"{ours.report:,.0f}",
                "gdb's, attached": f"{peer.report:,.0f}",
                **later_commands(place, lastgasp.binary),
                **snap(place, lastgasp.binary, crash),
            }
    with scratch() as place:
        place.wait(place.start(large("heap", "10240"), core=True))
        imported = timed(place, lastgasp.binary, f"import {next(place.path.glob('core*')).name}")
        columns["A 10 GiB core"] = {"first report": imported, **later_commands(place, lastgasp.binary)}
    figures = next(iter(columns.values()))
    return [["ms (MiB)", *columns], *([row, *(column.get(row, "") for column in columns.values())] for row in figures)]
