//! The machine and the container that a process ran in.

use super::Live;
use crate::files::Root;
use bstr::ByteSlice;
use lastgasp_snapshot::Host;
use std::path::Path;

pub fn describe_host(root: &Root, live: Option<&Live>) -> Host {
    let system = nix::sys::utsname::uname().ok();
    Host {
        name: system.map(|system| system.nodename().to_string_lossy().into_owned()),
        kernel: system.map(|system| format!("Linux {}", system.release().display())),
        os: distribution(root),
        container: live.and_then(container),
        gpu_driver: gpu_driver(),
    }
}

fn distribution(root: &Root) -> Option<String> {
    let release =
        ["/etc/os-release", "/usr/lib/os-release"].into_iter().find_map(|path| root.read(Path::new(path), 64 << 10))?;
    let name = release.lines().find_map(|line| line.strip_prefix(b"PRETTY_NAME="))?;
    Some(name.to_str_lossy().trim().trim_matches(['"', '\'']).to_owned())
}

/// Docker, Podman and Kubernetes name a container's cgroup by its id.
fn container(live: &Live) -> Option<String> {
    let groups = live.contents("cgroup")?;
    let id = groups.rsplit(|byte| !byte.is_ascii_hexdigit()).find(|word| word.len() == 64)?;
    Some(id[..12].to_str_lossy().into_owned())
}

fn gpu_driver() -> Option<String> {
    ["nvidia", "amdgpu"].into_iter().find_map(|driver| {
        let version = std::fs::read_to_string(format!("/sys/module/{driver}/version")).ok()?;
        Some(format!("{driver} {}", version.trim()))
    })
}
