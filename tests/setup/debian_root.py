"""Unpacks Debian packages, with all that they depend on, into a folder. It needs no root and runs none of their scripts."""

import platform
import subprocess
import sys
import tempfile
from pathlib import Path

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def apt_get(state: Path, *arguments: str) -> str:
    """Runs apt-get with the machine's settings, but with lists of its own and as if nothing were installed."""
    options = {
        "Dir::State": state,
        "Dir::State::status": "/dev/null",
        "Dir::Cache": state,
        "Dir::Etc::preferencesparts": state / "empty",
        "Debug::NoLocking": "true",
        "APT::Sandbox::User": "root",
    }
    for folder in ["lists/partial", "archives/partial", "empty"]:
        (state / folder).mkdir(parents=True, exist_ok=True)
    command = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in options.items()), *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def mirror(state: Path) -> str:
    """Where this machine gets Debian from."""
    apt_get(state, "update")
    mirrors = apt_get(state, "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    return mirrors[0] if mirrors else sys.exit("None of this machine's apt sources is Debian's archive.")


def unpack(root: Path, suite: str, architecture: str, packages: list[str]) -> None:
    """The suite `host` is this machine's own, whose glibc runs the programs that are built here."""
    if suite == "host":
        suite = platform.freedesktop_os_release()["VERSION_CODENAME"]
    for folder in ["bin", "sbin", "lib", "lib64"]:
        (root / "usr" / folder).mkdir(parents=True)
        (root / folder).symlink_to(f"usr/{folder}")
    with tempfile.TemporaryDirectory() as scratch:
        state = Path(scratch)
        # A mirror's copy of a suite that changes daily may be past its date. Its signature is checked all the same.
        source = f"deb [signed-by={KEYRING} check-valid-until=no] {mirror(state)} {suite} main\n"
        (state / "sources.list").write_text(source)
        options = [
            f"-oDir::Etc::sourcelist={state}/sources.list",
            f"-oDir::Etc::sourceparts={state}/empty",
            f"-oAPT::Architecture={architecture}",
            f"-oAPT::Architectures={architecture}",
        ]
        apt_get(state, *options, "update", "--error-on=any")
        apt_get(state, *options, "install", "--download-only", "--no-install-recommends", *packages)
        for package in sorted((state / "archives").glob("*.deb")):
            files = subprocess.run(["dpkg-deb", "--fsys-tarfile", package], check=True, stdout=subprocess.PIPE).stdout
            subprocess.run(["tar", "--extract", "--keep-directory-symlink", "-C", root], check=True, input=files)
