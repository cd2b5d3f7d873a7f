#!/usr/bin/env python3
"""Checks the rules of structure that docs/architecture.md states, and prints each place that breaks one."""

import re
import sys
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path

TOP = Path(__file__).resolve().parent.parent
CPU_WORDS = re.compile(
    r"x86|X86|iced|amd64|AMD64|(?i:cpuid|xsave|xcr0)|\b(r[isb]p|r[abcd]x|[fg]s_base)\b|PAGE.* = 4096"
    r"|(?i:aarch64|arm64|tpidr|hwcap|yaxpeax)|\bx(29|30)\b"
)
RUNTIME_WORDS = re.compile(
    r"(?i)python|julia|numba|numpy(?!\.libs)|cython|ctypes|(?<![a-z])gil(?![a-z])|\b_?Py[A-Z_]|\bi?jl_"
)
LITERAL = r"""r(?P<hashes>\#+)".*?"(?P=hashes) | "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])'"""
COMMENT_OR_LITERAL = re.compile(rf"(?P<comment>//[^\n]*) | {LITERAL}", re.DOTALL | re.VERBOSE)
USE = re.compile(r"(pub(?:\([^)]*\))? )?\buse ([^;]+);")

Names = tuple[str, ...]


def code(file: Path, *, literals: bool) -> str:
    """The text before its unit tests, without comments."""
    text = re.split(r"#\[cfg\(test\)\]\nmod \w+ \{", file.read_text())[0]
    return COMMENT_OR_LITERAL.sub(lambda found: found[0] if literals and not found["comment"] else "", text)


def expand(tree: str) -> Iterator[tuple[str, Names]]:
    """The name and the path of each thing that a `use` brings in."""
    while group := re.search(r"([\w:]*)\{([^{}]*)\}", tree):
        members = (group[1] + member.strip() for member in group[2].split(",") if member.strip())
        tree = tree.replace(group[0], ",".join(members))
    for member in tree.split(","):
        path, _, alias = member.strip().partition(" as ")
        names = tuple(path.removesuffix("::self").split("::"))
        yield alias or names[-1], names


@cache
def imports(file: Path) -> list[tuple[str, Names]]:
    return [member for _, tree in USE.findall(code(file, literals=False)) for member in expand(tree)]


def folder_of(module: Path) -> Path:
    """Where the modules are that a file declares."""
    return module.parent if module.stem in ("mod", "lib", "main") else module.with_suffix("")


def module_of(folder: Path) -> Path | None:
    candidates = [folder / "mod.rs", folder.with_suffix(".rs"), folder / "lib.rs", folder / "main.rs"]
    return next((file for file in candidates if file.is_file()), None)


def definition(file: Path, path: Names, depth: int = 0) -> Path | None:
    """The file that defines what `path` means in `file`, through any re-exports. None if it is another crate's."""
    if not path:
        return file
    name, rest = path[0], path[1:]
    source = next(folder for folder in file.parents if folder.name == "src")
    special = {"crate": source, "super": folder_of(file).parent, "self": folder_of(file)}
    if module := module_of(special.get(name, folder_of(file) / name)):
        return definition(module, rest, depth)
    if re.search(rf"\b(fn|struct|enum|trait|type|const|static|mut|macro_rules!) {re.escape(name)}\b", file.read_text()):
        return file
    followed = [target + rest for alias, target in imports(file) if alias == name and target != (name,)]
    followed += [target[:-1] + path for alias, target in imports(file) if alias == "*"]
    return next(filter(None, (definition(file, target, depth + 1) for target in followed if depth < 8)), None)


def used_files(file: Path) -> set[Path]:
    """The files whose definitions its code names. A re-export or a `mod` line uses nothing."""
    text = USE.sub("", code(file, literals=False))
    paths = {tuple(path.split("::")) for path in re.findall(r"(?<![\w:.])\w+(?:::\w+)*", text)}
    items = {alias for alias, target in imports(file)}
    paths = {path for path in paths if len(path) > 1 or path[0] in items}
    found = {(path, definition(file, path)) for path in paths}
    # A variable may have the name of a module.
    return {to for path, to in found if to and (len(path) > 1 or folder_of(to).name != path[0])} - {file}


def circles(files: list[Path]) -> Iterator[str]:
    """The shortest circle through each import that leaves its folder and is part of one."""
    graph = {file: used_files(file) for file in files}
    shown: set[tuple[Path, Path]] = set()
    for start, first in ((file, to) for file in files for to in sorted(graph[file]) if to.parent != file.parent):
        ways = {first: [start, first]}
        queue = [first]
        for file in queue:
            for to in sorted(graph.get(file, set()) - ways.keys()):
                ways[to] = [*ways[file], to]
                queue.append(to)
        if start in ways and (start, first) not in shown:
            shown.update(pairwise(ways[start]))
            yield "a circle of imports crosses a folder: " + " -> ".join(str(f.relative_to(TOP)) for f in ways[start])


def mentions(files: list[Path], words: re.Pattern[str], homes: set[str]) -> Iterator[str]:
    for file in (file.relative_to(TOP) for file in files):
        found = {word[0] for word in words.finditer(code(TOP / file, literals=True))}
        if found and homes.isdisjoint(file.parts):
            yield f"{file} names {', '.join(sorted(found))} outside {' and '.join(sorted(homes))}"


def newer_syntax(files: list[Path]) -> Iterator[str]:
    """Clippy checks only the library against `rust-version`."""
    guard = re.compile(r"(?<!else)(?<=[\w)\]}])[ ]if let [^{;]*(\{[^{};]*\}[^{;]*)?=>|&& let [^{;]*=>")
    for file in (file for file in files if guard.search(code(file, literals=False))):
        yield f"{file.relative_to(TOP)} has `let` in the guard of a match arm, which Rust 1.94 lacks"


def main() -> None:
    files = [file for part in ("agent", "collector") for file in sorted((TOP / part).glob("**/src/**/*.rs"))]
    files = [file for file in files if file.name != "tests.rs"]
    analysis = [file for file in files if file.is_relative_to(TOP / "collector/analysis")]
    faults = [
        *circles(files),
        *newer_syntax(files),
        *mentions(files, CPU_WORDS, {"arch", "cpu"}),
        *mentions(analysis, RUNTIME_WORDS, {"runtimes"}),
    ]
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
