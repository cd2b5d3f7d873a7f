//! The failures that are known only from the agent's copy of the output, or from a stored report.

use super::*;
use nix::libc::{PR_SET_PDEATHSIG, SIGKILL};

/// Samples the script under `lastgasp run` until its report has the first text.
#[track_caller]
fn assert_told(interpreter: std::path::PathBuf, name: &str, script: &str, parts: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    let ready = if name.ends_with(".jl") { "println(\"ready\"); flush(stdout)" } else { "print('ready', flush=True)" };
    sandbox.write(name, format!("{ready}; {script}"));
    let mut process = sandbox.run(interpreter).arg(name).start();
    process.wait_for_output("ready");
    assert_holds(&snap_until(&sandbox, &[&process.pid().to_string()], parts[0]).stdout, parts);
    sandbox
}

#[test]
fn a_workers_crash_is_named_with_its_report() {
    let start = "import ctypes, multiprocessing, os\ncontext = multiprocessing.get_context('fork')\n";
    // The command crashes later, and is no worker.
    let pool = "pool = context.Pool(1)\n[worker] = multiprocessing.active_children()\n\
                result = pool.map_async(ctypes.string_at, [0])\nworker.join()\ndel worker\nos.system('kill -BUS $$')\nresult.get()";
    let child = "rows = context.Queue()\ncontext.Process(target=ctypes.string_at, args=(0,)).start()\nrows.get()";
    for (version, script, subject) in [("3.8", pool, "In the same run, pid"), ("3.14", child, "Its child")] {
        let parts = [subject, "crashed with SIGSEGV in", ", as report "];
        assert_told(python(version), "job.py", &format!("{start}{script}"), &parts);
    }
}

#[test]
fn a_traceback_in_the_output_is_told_for_what_it_is() {
    let thread = |handler: &str| {
        format!(
            "import logging, queue, threading\nrows = queue.Queue()\ndef read():\n try: rows.put({{}}['a'])\n \
             except KeyError: {handler}\nthreading.Thread(target=read, name='reader').start()\nrows.get()"
        )
    };
    let callback = "import asyncio\nasync def main():\n answer = asyncio.Future()\n \
                    asyncio.get_event_loop().call_soon(lambda: answer.set_result({}['a']))\n await answer\nasyncio.run(main())";
    for (script, expected) in [
        (thread("logging.exception('no row')"), "It has printed a traceback of KeyError in read (job.py:4)."),
        (thread("raise OSError('no row')"), "\"reader\" has failed with OSError in read (job.py:5)."),
        (callback.to_owned(), "A callback has failed with KeyError"),
    ] {
        for version in ["3.7", "3.14"] {
            assert_told(python(version), "job.py", &script, &[expected]);
        }
    }
}

#[test]
fn a_julia_workers_failure_is_named() {
    for (call, expected) in
        [("error(\"bad row\")", "A task of its worker 2 has failed"), ("exit(3)", "Its worker 2 has ended")]
    {
        // A worker has a session of its own, and would outlive the test.
        let work = format!("(ccall(:prctl, Cint, (Cint, Culong), {PR_SET_PDEATHSIG}, {SIGKILL}); {call})");
        let script = format!("using Distributed\naddprocs(1)\nremote_do(() -> {work}, 2)\ntake!(RemoteChannel())");
        assert_told(julia("1.12"), "job.jl", &script, &["Next: mend that failure", "a RemoteChannel", expected]);
    }
}

#[test]
fn what_a_child_printed_is_not_exported() {
    let script = "import multiprocessing, os\nos.dup2(os.open('errors.log', os.O_WRONLY | os.O_CREAT), 2)\n\
                  def produce():\n os.write(2, b'%d\\n' % 7**30)\n rows.put({}['row'])\n\
                  context = multiprocessing.get_context('fork')\nrows = context.Queue()\n\
                  child = context.Process(target=produce)\nchild.start()\nrows.get()";
    let sandbox = assert_told(python("3.12"), "job.py", script, &["It raised KeyError in produce"]);
    sandbox.lastgasp(["export", "--format", "core", "-o", "core"]).succeed();
    let printed = 7_u128.pow(30).to_string();
    let is_in = |name| String::from_utf8_lossy(&std::fs::read(sandbox.path().join(name)).unwrap()).contains(&printed);
    assert!(is_in("errors.log") && !is_in("core"));
}
