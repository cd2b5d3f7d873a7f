"""Builds or installs the workloads and the peers, each when it is first needed."""

import os
import subprocess
from functools import cache
from pathlib import Path

from scratch import Command

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parent.parent
TARGET = REPOSITORY / os.environ.get("CARGO_TARGET_DIR", "target")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lastgasp-tests"
WORKLOADS = ["c", "numpy", "torch", "julia"]


def call(*command: str | Path) -> None:
    subprocess.run(command, cwd=REPOSITORY, check=True)


def install(*arguments: str) -> None:
    call(HERE.parent / "setup/install.py", *arguments)


@cache
def runtime(name: str) -> Path:
    install(name)
    return CACHE / name / "bin"


@cache
def compiled(name: str, *flags: str) -> Path:
    output = TARGET / "bench" / name
    output.parent.mkdir(parents=True, exist_ok=True)
    call("gcc", "-g", "-O2", "-pthread", "-o", output, *(flags or [HERE / f"workloads/{name}.c"]))
    return output


def empty_library() -> Path:
    return compiled("libempty.so", "-shared", "-x", "c", os.devnull)


def with_exit_clock(*libraries: str | Path) -> dict[str, str]:
    clock = compiled("libexit_clock.so", "-shared", "-fPIC", str(HERE / "workloads/exit_clock.c"))
    return {"LD_PRELOAD": " ".join(map(str, [*libraries, clock]))}


def julia(script: str) -> Command:
    return [runtime("julia1.12") / "julia", HERE / "workloads" / script]


def workload(name: str) -> Command:
    if name == "c":
        return [compiled("small")]
    if name == "julia":
        return julia("jit.jl")
    script = {"numpy": "numpy_threads.py", "torch": "torch_heap.py"}[name]
    return [runtime("bench") / "python", HERE / "workloads" / script]


@cache
def minidump_tools() -> Path:
    """The folder of `minidump-peer`, `libminidump_peer.so` and `minidump-stackwalk`."""
    root = CACHE / "minidump"
    call(
        "cargo", "build", "--quiet", "--release", "--manifest-path", HERE / "minidump/Cargo.toml", "--target-dir", root
    )
    walker = root / "release/minidump-stackwalk"
    if not walker.exists():
        call("cargo", "install", "--locked", "--root", root / "installed", "minidump-stackwalk@0.27.0")
        walker.symlink_to(root / "installed/bin/minidump-stackwalk")
    return root / "release"
