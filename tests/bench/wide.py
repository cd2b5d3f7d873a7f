"""Every command on inputs that are large in one way each."""

import shutil
import time
from collections.abc import Callable
from pathlib import Path

import programs
from scratch import Command, Scratch, scratch
from tools import WITH_PEAK, Lastgasp, peak

COMMANDS = {
    "show": ["show"],
    "--full": ["show", "--full"],
    "--json": ["show", "--json"],
    "markdown": ["show", "--format", "markdown"],
    "html": ["show", "--format", "html"],
    "export": ["export", "--format", "minidump", "-o", "crash.dmp"],
    "reanalyze": ["reanalyze"],
}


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


CRASHES: dict[str, Callable[[Scratch], Command]] = {
    "1,000 threads": lambda _: large("threads", "1000"),
    "100,000 C frames": lambda _: large("recursion", "100000"),
    "100,000 Python frames": python_recursion,
    "1,000 libraries": libraries,
    "500 MB of debug info": debug_file,
    "20,000 Julia functions": julia_session,
}


def timed(place: Scratch, binary: Path, arguments: Command) -> tuple[str, str]:
    """Milliseconds and peak MiB, with the output thrown away."""
    start = time.time_ns()
    process = place.run(["sh", "-c", 'exec "$@" >/dev/null', "sh", *WITH_PEAK, binary, *arguments])
    return f"{(place.wait(process) - start) / 1e6:,.0f}", f"{peak(process):,.0f}"


def row(name: str, report: str, place: Scratch, binary: Path) -> list[str]:
    figures = [timed(place, binary, arguments) for arguments in COMMANDS.values()]
    return [name, report, *(milliseconds for milliseconds, _ in figures), figures[-1][1]]


def table(lastgasp: Lastgasp) -> list[list[str]]:
    lines = [["Input, ms", "first crash", *COMMANDS, "its MiB"]]
    for name, prepare in CRASHES.items():
        with scratch() as place:
            sample = lastgasp.first_crash(place, prepare(place))
            lines.append(row(name, f"{sample.report:,.0f}", place, lastgasp.binary))
    with scratch() as place:
        place.wait(place.start(large("heap", "10240"), core=True))
        milliseconds, memory = timed(place, lastgasp.binary, ["import", next(place.path.glob("core*"))])
        lines.append(row("A 10 GiB core", f"import: {milliseconds}, {memory} MiB", place, lastgasp.binary))
    return lines
