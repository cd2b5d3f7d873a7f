//! Starts the witness, so that the command that this process then becomes cannot tell that it is there.

use super::command::Command;
use super::watch::{self, Watch};
use super::{child, proc};
use crate::sources::agent::output::SharedLog;
use lastgasp_wire::places;
use memmap2::MmapMut;
use nix::sched::{CloneFlags, clone};
use nix::sys::prctl;
use nix::sys::signal::{SigHandler, SigSet, Signal, signal};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::{ForkResult, Pid, fork, getpid, setsid};
use std::ffi::OsString;
use std::fs::{self, File};
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::Duration;

/// Starts a witness of this process, and gives the variables that the command needs for it. A job can do without a
/// witness, so a failure is silent. The calling thread must be the only one.
pub fn start(
    program: Option<PathBuf>,
    arguments: &[OsString],
    hang_after: Option<Duration>,
) -> Vec<(&'static str, String)> {
    let prepared =
        has_own_view().then(|| SharedLog::new().ok().zip(Command::this_process(program, arguments))).flatten();
    let Some((log, command)) = prepared else { return Vec::new() };
    let pid = std::process::id();
    let witness = detach(|| {
        let kept = [libc::STDERR_FILENO, log.as_fd().as_raw_fd()].into_iter().chain(command.descriptors());
        let_go_of_job(&kept.collect::<Vec<_>>(), command.pid);
        let _stalls = hang_after.and_then(|limit| child::spawn(|it| super::stalls::watch(pid, limit, &it)));
        Watch::new(command, &log).into_iter().for_each(Watch::run);
    });
    let Some(witness) = witness else { return Vec::new() };
    let tracer = proc::is_tracing_restricted().then(|| admit(witness));
    [log.variable(pid, witness.as_raw() as u32)].into_iter().chain(tracer).collect()
}

/// Whether `/proc`, this process and its children all number processes alike. After `unshare --pid`, the witness would
/// be the new namespace's first process, and take the namespace with it.
fn has_own_view() -> bool {
    let link = |path| fs::read_link(path).ok();
    let for_children = "/proc/self/ns/pid_for_children";
    link("/proc/self") == Some(getpid().to_string().into())
        && (link(for_children) == link("/proc/self/ns/pid") || fs::symlink_metadata(for_children).is_err())
}

/// Does `work` in a process that is no child that `wait` would find.
fn detach(work: impl FnOnce()) -> Option<Pid> {
    // An orphan would come back to such a process as an ordinary child. One with no signal for its end is passed over
    // by `wait`, as long as it never calls `exec`.
    let adopts_orphans = getpid().as_raw() == 1 || prctl::get_child_subreaper() == Ok(true);
    let (mut work, mut orphan) = (Some(work), None);
    let in_child = Box::new(|| {
        leave_job();
        // SAFETY: the parent has one thread, which waits.
        match if adopts_orphans { Ok(ForkResult::Child) } else { unsafe { fork() } } {
            Ok(ForkResult::Child) => child::end_after(|| work.take().map(|work| work())),
            Ok(ForkResult::Parent { child }) => orphan = Some(child),
            Err(_) => {}
        }
        0
    });
    // Sharing the memory saves one of two copies of it, which are most of what the witness adds to a start.
    let sharing = if adopts_orphans { CloneFlags::empty() } else { CloneFlags::CLONE_VM | CloneFlags::CLONE_VFORK };
    let mut stack = MmapMut::map_anon(watch::STACK_SIZE).ok()?;
    // SAFETY: the child has a copy of the memory, or else this thread waits until the child has ended.
    let child = unsafe { clone(in_child, &mut stack, sharing | CloneFlags::CLONE_UNTRACED, None) }.ok()?;
    if adopts_orphans {
        return Some(child);
    }
    let _ = waitpid(child, Some(WaitPidFlag::__WCLONE));
    orphan
}

fn leave_job() {
    use Signal::*;
    let _ = setsid();
    // Service managers and schedulers send these to every process of a job, whose end the witness is there to see.
    let ignored = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU];
    let _ = SigSet::from_iter(ignored.into_iter().chain(watch::AWAITED)).thread_block();
}

/// Lets the witness trace this process under Yama's scope 1, and gives the variable by which the agent does the same
/// in each descendant.
fn admit(witness: Pid) -> (&'static str, String) {
    let mark = libc::rlimit { rlim_cur: places::WITNESS_MARK, rlim_max: places::WITNESS_MARK };
    // SAFETY: the kernel only reads `mark`. The choice of a tracer lasts through `exec`.
    unsafe {
        libc::prlimit(witness.as_raw(), libc::RLIMIT_LOCKS, &mark, std::ptr::null_mut());
        libc::prctl(libc::PR_SET_PTRACER, witness.as_raw() as libc::c_ulong);
    }
    (places::TRACER_VARIABLE, format!("{witness}:0000000000"))
}

/// Gives up the job's files, folder and name, and prepares to be small.
fn let_go_of_job(kept: &[RawFd], command: Pid) {
    let open = fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    let open: Vec<RawFd> = open.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|descriptor| !kept.contains(descriptor)) {
        // SAFETY: this process never returns to the code that owns them.
        unsafe { libc::close(descriptor) };
    }
    for _ in [libc::STDIN_FILENO, libc::STDOUT_FILENO] {
        std::mem::forget(File::options().read(true).write(true).open("/dev/null"));
    }
    let _ = std::env::set_current_dir("/");
    rename(&format!("lastgasp: witness of {command}"));
    crate::pipeline::limit_resources();
    let _ = prctl::set_thp_disable(true);
    // SAFETY: neither takes a pointer, and the default action needs no handler.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
        let _ = signal(Signal::SIGCHLD, SigHandler::SigDfl);
    }
}

/// With the job's command line, `pgrep -f` would take the witness for the job.
fn rename(title: &str) -> Option<()> {
    let arguments = proc::stat(getpid())?.arguments;
    let room = (arguments.end.checked_sub(arguments.start)? as usize).checked_sub(1)?;
    let mut title = if title.len() <= room { title } else { "lastgasp" }.as_bytes().to_vec();
    title.resize(room, 0);
    File::options().write(true).open("/proc/self/mem").ok()?.write_all_at(&title, arguments.start).ok()
}
