"""Run inside gdb: for each core in $CORES, writes every thread's frames and scalars to CORE.json."""

import json
import os
from collections.abc import Iterator

import gdb

NUMBERS = (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR)
RECORDS = (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION)


def scalar(value: gdb.Value) -> str | None:
    """In the form of a report's `scalar`, or `None` for another kind of value."""
    code = value.type.strip_typedefs().code
    if code in NUMBERS:
        return value.format_string(format="d" if value.type.strip_typedefs().is_signed else "u")
    if code == gdb.TYPE_CODE_PTR:
        return hex(int(value))
    if code == gdb.TYPE_CODE_FLT:
        return str(value)
    if code in (gdb.TYPE_CODE_ENUM, gdb.TYPE_CODE_BOOL):
        return str(int(value)) if "unknown" in str(value) else str(value).split("::")[-1]
    return None


def members(value: gdb.Value) -> Iterator[tuple[str, str]]:
    """The integers and pointers in a C struct and the structs inside it."""
    for field in value.type.strip_typedefs().fields():
        member = value[field]
        code = member.type.strip_typedefs().code
        if code in RECORDS:
            yield from members(member)
        elif field.name and code in (*NUMBERS, gdb.TYPE_CODE_PTR) and not member.is_optimized_out:
            yield field.name, scalar(member) or ""


def variable(symbol: gdb.Symbol, frame: gdb.Frame) -> dict[str, object]:
    try:
        value = symbol.value(frame)
        if value.type.strip_typedefs().code in RECORDS and frame.language() == "c":
            return {"name": symbol.name, "members": list(members(value))}
        if value.is_optimized_out:
            return {"name": symbol.name, "lacking": True}
        return {"name": symbol.name, "scalar": scalar(value)}
    except (gdb.error, RuntimeError):
        return {"name": symbol.name, "lacking": True}


def variables(frame: gdb.Frame) -> list[dict[str, object]]:
    """The arguments, then the locals from the innermost block outwards."""
    try:
        block: gdb.Block | None = frame.block()
    except RuntimeError:
        return []
    symbols: list[gdb.Symbol] = []
    while block is not None and not block.is_static:
        symbols += [it for it in block if it.is_argument or it.is_variable or it.addr_class == gdb.SYMBOL_LOC_CONST]
        block = None if block.function else block.superblock
    return [variable(symbol, frame) for symbol in sorted(symbols, key=lambda symbol: not symbol.is_argument)]


def frames(thread: gdb.InferiorThread) -> Iterator[dict[str, object]]:
    thread.switch()
    frame: gdb.Frame | None = gdb.newest_frame()
    while frame is not None:
        yield {
            "address": frame.pc(),
            "function": frame.name(),
            "line": frame.find_sal().line or None,
            "inlined": frame.type() == gdb.INLINE_FRAME,
            "tail_call": frame.type() == gdb.TAILCALL_FRAME,
            "variables": variables(frame),
        }
        try:
            frame = frame.older()
        except gdb.error:
            return


gdb.execute("set backtrace past-main on")
for core in os.environ["CORES"].split(":"):
    gdb.execute(f"core-file {core}", to_string=True)
    threads = [{"id": thread.ptid[1], "frames": list(frames(thread))} for thread in gdb.selected_inferior().threads()]
    with open(f"{core}.json", "w") as output:
        json.dump(threads, output)
