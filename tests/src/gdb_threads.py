"""Run inside gdb: prints every thread's frames as one line of JSON."""

import json
from collections.abc import Iterator

import gdb


def describe(frame: gdb.Frame) -> dict[str, object]:
    location = frame.find_sal()
    return {
        "address": frame.pc(),
        "function": frame.name(),
        "file": location.symtab.filename if location.symtab else None,
        "line": location.line or None,
        "library": gdb.solib_name(frame.pc()),
        "inlined": frame.type() == gdb.INLINE_FRAME,
        "tail_call": frame.type() == gdb.TAILCALL_FRAME,
        "signal_trampoline": frame.type() == gdb.SIGTRAMP_FRAME,
    }


def frames(thread: gdb.InferiorThread) -> Iterator[dict[str, object]]:
    thread.switch()
    frame: gdb.Frame | None = gdb.newest_frame()
    while frame is not None:
        yield describe(frame)
        try:
            frame = frame.older()
        except gdb.error:
            return


gdb.execute("set backtrace past-main on")
threads = sorted(gdb.selected_inferior().threads(), key=lambda thread: thread != gdb.selected_thread())
print("\nthreads=" + json.dumps([{"id": thread.ptid[1], "frames": list(frames(thread))} for thread in threads]))
