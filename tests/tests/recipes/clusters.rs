//! MPI, Slurm and Lmod.

use super::*;

#[test]
fn mpi_ranks_with_one_bug_print_one_report() {
    let launchers = runtime("launchers");
    let solver = Build::file(repository().join("tests/programs/recipes/solver.c"))
        .flags(&format!("-I{}/include", launchers.display()))
        .link(&launchers.join("lib/libmpi.so"))
        .named("solver")
        .compile();
    let sandbox = Sandbox::new();
    sandbox.copy(&solver);
    let mut launches = 0;
    let mut launch = |script: &str, ends_ranks: bool| {
        // Open MPI names a launch by its host and pid, which each of these namespaces would repeat.
        launches += 1;
        let mut command = shell(&sandbox, &launchers, &format!("hostname node{launches}\n{script}"));
        command.env("OMPI_ALLOW_RUN_AS_ROOT", "1").env("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
        command.env("PRTE_MCA_state_base_recoverable", if ends_ranks { "0" } else { "1" });
        let before = sandbox.list().len();
        let outcome = command.env("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe").finish();
        assert_eq!(outcome.stderr.contains("Process received signal"), !script.contains("opal_signal"), "{outcome}");
        (outcome.stderr, sandbox.list().len() - before)
    };
    // Every rank crashes if `mpirun` ends none. Each launch prints its own report, though the store knows the bug by then.
    for script in ["lastgasp run -- mpirun -n 4 ./solver", "mpirun -n 4 lastgasp run -- ./solver"] {
        let (printed, stored) = launch(script, false);
        assert_printed_once(&printed, "solver.c:8", 4);
        assert_eq!(stored, 4, "{printed}");
    }
    // By default it kills the others when the first has died: before their fault, as they report, or too late.
    let (printed, stored) = launch(blocks("MPI")[0], true);
    assert_eq!(printed.matches("Null pointer: ").count(), 1, "{printed}");
    assert!((1..=64).contains(&stored), "{printed}");
    let groups = sandbox.lastgasp(["groups", "--json"]).json();
    let counts: Vec<_> = items(&groups).iter().map(|group| &group["count"]).collect();
    assert_eq!(counts, [8 + stored], "{groups}");
}

#[test]
fn each_slurm_job_prints_one_report() {
    if !nix::unistd::geteuid().is_root() {
        assert!(env::var_os("CI").is_none(), "Slurm's daemons need root");
        return eprintln!("skipped: needs root");
    }
    let sandbox = workshop();
    sandbox.copy(&crasher("solver"));
    sandbox.write("job.sh", blocks("Slurm")[0]);
    let outcome =
        shell(&sandbox, Path::new("/usr"), "./with-slurm sh -c 'sbatch job.sh; sbatch --wait job.sh'").finish();
    for job in ["1", "2"] {
        let output = fs::read_to_string(sandbox.path().join(format!("slurm-{job}.out")));
        assert_printed_once(&output.unwrap_or_else(|error| panic!("{error}: {outcome}")), "main", 4);
        let rows = sandbox.lastgasp(["list", "--json", "--job", job]).json();
        let mut ranks: Vec<_> = items(&rows).iter().map(|row| row["rank"].as_u64().unwrap()).collect();
        ranks.sort();
        assert_eq!(ranks, [0, 1, 2, 3]);
    }
}

#[test]
fn an_lmod_module_preloads_until_it_is_unloaded() {
    let sandbox = Sandbox::new();
    let prefix = sandbox.path().join("opt");
    fs::create_dir_all(prefix.join("bin")).unwrap();
    std::os::unix::fs::symlink(binary(), prefix.join("bin/lastgasp")).unwrap();
    sandbox.write("modules/lastgasp.lua", blocks("Lmod")[0].replace("/opt/lastgasp", prefix.to_str().unwrap()));
    let script = r#". "$0/lmod/lmod/init/bash"; module use modules
        module load lastgasp; "$1"; lastgasp show
        module unload lastgasp; "$1"; echo "left: $LD_PRELOAD.""#;
    let outcome = sandbox.command("bash").args(["-c", script]).arg(runtime("launchers")).arg(crasher("job")).finish();
    assert_printed_once(&outcome.stdout, "main", 1);
    assert!(outcome.stdout.ends_with("left: .\n") && !outcome.stderr.contains("lastgasp:"), "{outcome}");
    sandbox.report();
}
