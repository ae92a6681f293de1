"""Makes and serves a throwaway PostgreSQL cluster: `create FOLDER`, or `serve FOLDER`."""

import os
import pwd
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SCALE = "2"  # 200,000 accounts


def program(name: str) -> Path:
    """Debian keeps the server's programs off the PATH."""
    on_path = shutil.which("postgres")
    installed = sorted(
        Path("/usr/lib/postgresql").glob("*/bin/postgres"), key=lambda path: float(path.parts[-3])
    )
    if not on_path and not installed:
        sys.exit("PostgreSQL's server is not installed; see README.md.")
    return Path(on_path or installed[-1]).resolve().with_name(name)


def owner_of(folder: Path) -> dict[str, int]:
    """The server refuses to run as root, so root hands the folder to `nobody`."""
    if os.getuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    for path in (folder, *folder.rglob("*")):
        os.chown(path, nobody.pw_uid, nobody.pw_gid)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid}


def create(destination: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        owner, data = owner_of(Path(folder)), Path(folder, "data")

        def run(name: str, *arguments: str | Path) -> None:
            subprocess.run([program(name), *arguments], cwd=folder, check=True, **owner)

        run("initdb", "--no-sync", "--auth=trust", "--username=bench", "--locale=C", data)
        only_a_socket = f"-c listen_addresses='' -c unix_socket_directories='{folder}' -c fsync=off"
        run("pg_ctl", "start", "-D", data, "-o", f"{only_a_socket} -c wal_level=minimal -c max_wal_senders=0")
        run("pgbench", "--initialize", "--scale", SCALE, "-h", folder, "-U", "bench", "postgres")
        run("pg_ctl", "stop", "-D", data)
        shutil.copytree(data, destination)


def serve(folder: Path) -> None:
    server, data = program("postgres"), folder / "data"
    data.chmod(0o700)
    os.chdir(folder)
    if owner := owner_of(folder):
        os.setgroups([])
        os.setgid(owner["group"])
        os.setuid(owner["user"])
    os.execv(
        server,
        [server, "-D", data, f"--config-file={folder / 'postgresql.conf'}", f"--data-directory={data}"],
    )


if __name__ == "__main__":
    {"create": create, "serve": serve}[sys.argv[1]](Path(sys.argv[2]))
