//! Each module's package, and whose code is blamed.

use lastgasp_tests::{Build, SYSTEM_PYTHON, Sandbox, TestCommand, Value, items, julia, runtime};
use std::fs;
use std::path::{Path, PathBuf};

fn text(package: &Value) -> String {
    ["manager", "name", "version"].map(|field| package[field].as_str().unwrap_or("-")).join(" ")
}

/// Of the first module whose path holds `part`.
#[track_caller]
fn package(report: &Value, part: &str) -> String {
    let module = items(&report["modules"]).iter().find(|module| module["path"].as_str().unwrap().contains(part));
    text(&module.unwrap_or_else(|| panic!("no module {part}"))["package"])
}

fn place_library(sandbox: &Sandbox, path: &str, flags: &str) -> PathBuf {
    let library = Build::c("int crash(int *input) { return *input; }").flags(flags).library("libcodec.so").compile();
    sandbox.write(path, fs::read(library).unwrap())
}

/// The package that is blamed for a crash in `library`, which first runs `meanwhile`.
fn blamed(sandbox: &Sandbox, library: &Path, meanwhile: &str) -> String {
    let source = "#include <dlfcn.h>\n#include <stdlib.h>\nint main(int count, char **words) {
        int (*crash)(int *) = dlsym(dlopen(words[1], RTLD_NOW), \"crash\"); return system(words[2]) || crash(0); }";
    sandbox.run(Build::c(source).compile()).arg(library).arg(meanwhile).finish();
    text(&sandbox.lastgasp(["show", "--json"]).json()["blame"]["package"])
}

#[test]
fn a_wheel_and_its_bundled_library_inside_a_conda_environment() {
    let (sandbox, python) = (Sandbox::new(), runtime("pip-numpy").join("bin/python"));
    let script = "import numpy, os, sys; print(numpy.__version__, sys.version.split()[0], flush=True); os.abort()";
    let outcome = sandbox.run(python).args(["-c", script]).finish();
    let (numpy, python) = outcome.stdout.trim().split_once(' ').unwrap();
    let report = sandbox.report();
    assert_eq!(package(&report, "_multiarray_umath"), format!("pip numpy {numpy}"));
    assert_eq!(package(&report, "numpy.libs/"), format!("pip numpy {numpy}"));
    assert_eq!(package(&report, "bin/python"), format!("conda python {python}"));
}

#[test]
fn the_systems_libraries_have_the_versions_that_dpkg_gives() {
    let sandbox = Sandbox::new();
    sandbox.run(SYSTEM_PYTHON).args(["-c", "import os; os.abort()"]).finish();
    let version = sandbox.command("dpkg-query").args(["-W", "-f=${Version}", "libc6:amd64"]).succeed();
    let report = sandbox.report();
    assert_eq!(package(&report, "/libc.so"), format!("deb libc6 {version}"));
    assert!(package(&report, "/usr/bin/python3").starts_with("deb python3."));
    assert_eq!(package(&report, "liblastgasp"), "- - -");
}

#[test]
fn a_debian_package_is_found_through_a_merged_usr_and_again_after_an_upgrade() {
    let sandbox = Sandbox::new();
    sandbox.write("root/var/lib/dpkg/status", "");
    fs::create_dir_all(sandbox.path().join("root/usr/lib")).unwrap();
    std::os::unix::fs::symlink("usr/lib", sandbox.path().join("root/lib")).unwrap();
    place_library(&sandbox, "package/lib/libcodec.so", "");
    let _daemon = sandbox.daemon();
    for version in ["1.0-1", "2:1.1-1"] {
        let control = format!(
            "Package: libcodec1\nVersion: {version}\nArchitecture: amd64\nMulti-Arch: same\nMaintainer: none\nDescription: none\n"
        );
        sandbox.write("package/DEBIAN/control", control);
        sandbox.command("dpkg-deb").args(["--build", "package", "codec.deb"]).succeed();
        let root = format!("--root={}/root", sandbox.path().display());
        sandbox.command("dpkg").args([&root, "--log=log", "--force-not-root,bad-path", "-i", "codec.deb"]).succeed();
        assert_eq!(blamed(&sandbox, "root/lib/libcodec.so".as_ref(), ""), format!("deb libcodec1 {version}"));
    }
}

fn install_wheel(sandbox: &Sandbox, folder: &str) {
    let info = Path::new(folder).join("fast_codec-1.4.dist-info");
    sandbox.write(info.join("METADATA"), "Metadata-Version: 2.1\nName: fast-codec\nVersion: 1.4\n");
    sandbox.write(info.join("RECORD"), "codec/__init__.py,,\r\n\"codec/a,b.so\",sha256=x,12\r\n");
    sandbox.write(Path::new(folder).join("codec/__init__.py"), "import ctypes\nctypes.string_at(0)\n");
}

#[test]
fn a_wheel_in_any_folder_owns_only_what_it_lists() {
    let sandbox = Sandbox::new();
    install_wheel(&sandbox, "vendor");
    let listed = place_library(&sandbox, "vendor/codec/a,b.so", "");
    assert_eq!(blamed(&sandbox, &listed, ""), "pip fast-codec 1.4");
    assert_eq!(blamed(&sandbox, &place_library(&sandbox, "vendor/codec/other.so", ""), ""), "- - -");
    // The records now describe another file than the one that crashed.
    assert_eq!(blamed(&sandbox, &listed, "cp vendor/codec/other.so new && mv new vendor/codec/a,b.so"), "- - -");
}

#[test]
fn a_packages_python_code_is_blamed_and_the_users_line_named() {
    let sandbox = Sandbox::new();
    install_wheel(&sandbox, "site-packages");
    let script = sandbox.write("job.py", "import codec");
    sandbox.run(SYSTEM_PYTHON).arg(&script).env("PYTHONPATH", sandbox.path().join("site-packages")).finish();
    let report = sandbox.report();
    let file = |role: &str| &report["threads"][0]["frames"][report["blame"][role].as_u64().unwrap() as usize]["file"];
    assert_eq!(text(&report["blame"]["package"]), "pip fast-codec 1.4");
    assert!(file("frame").as_str().unwrap().ends_with("codec/__init__.py"));
    assert_eq!(file("user_frame"), script.to_str().unwrap());
}

#[test]
fn an_elf_note_names_its_package() {
    let sandbox = Sandbox::new();
    let flags = r#"-Xlinker --package-metadata={"type":"rpm","name":"codec","version":"3-1.fc42"}"#;
    assert_eq!(blamed(&sandbox, &place_library(&sandbox, "libcodec.so", flags), ""), "rpm codec 3-1.fc42");
}

#[test]
fn julias_artifacts_and_its_own_libraries() {
    let (sandbox, hash) = (Sandbox::new(), "0123456789".repeat(4));
    sandbox.write("depot/packages/Codec_jll/AbCdE/Project.toml", "name = \"Codec_jll\"\nversion = \"1.2.0+1\"\n");
    sandbox.write("depot/packages/Codec_jll/AbCdE/Artifacts.toml", format!("[[Codec]]\ngit-tree-sha1 = \"{hash}\"\n"));
    let artifact = place_library(&sandbox, &format!("depot/artifacts/{hash}/lib/libcodec.so"), "");
    assert_eq!(blamed(&sandbox, &artifact, ""), "julia Codec_jll 1.2.0+1");

    sandbox.write("release/include/julia/julia_version.h", "#define JULIA_VERSION_STRING \"1.11.2\"\n");
    assert_eq!(
        blamed(&sandbox, &place_library(&sandbox, "release/lib/julia/libcodec.so", ""), ""),
        "julia julia 1.11.2"
    );
}

#[test]
fn a_julia_packages_source_and_compiled_image() {
    let sandbox = Sandbox::new();
    sandbox.write("depot/packages/Codec/AbCdE/Project.toml", "version = \"0.3.1\"\n");
    let source = sandbox.write("depot/packages/Codec/AbCdE/src/Codec.jl", "decode(input) = unsafe_load(input)\n");
    let script =
        format!("using Dates; print(pkgversion(Dates)); flush(stdout); include({source:?}); decode(Ptr{{Int}}(0))");
    let outcome = sandbox.run(julia("1.12")).args(["-e", &script]).finish();
    let report = sandbox.report();
    assert_eq!(text(&report["blame"]["package"]), "julia Codec 0.3.1");
    assert_eq!(package(&report, "/Dates/"), format!("julia Dates {}", outcome.stdout));
}
