"""Scratch servers on this machine, for the tests and the load benchmark."""

import os
import re
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg

DEPLOYMENT = Path(__file__).parents[2] / "docs" / "tasks" / "deploy.md"


def postgres_programs():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    return found[-1] and Path(found[-1]).parent


def nginx_program():
    return shutil.which("nginx") or shutil.which("/usr/sbin/nginx")


class Postgres:
    """A scratch server that listens only on a socket in its own folder."""

    def __init__(self, programs: Path) -> None:
        self.programs = programs
        self.folder = Path(tempfile.mkdtemp(prefix="shortlist-pg-"))
        self.user = "postgres" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
        if self.user:
            shutil.chown(self.folder, self.user)
        self.run("initdb", "--username=survey", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")

    def run(self, program, *arguments):
        command = [self.programs / program, "--pgdata", self.folder / "data", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        # Off, to show that the store does not rely on the server's setting.
        options = f"-c listen_addresses='' -c synchronous_commit=off -k {self.folder}"
        self.run("pg_ctl", "start", "--wait", "--timeout=300", "--log", self.folder / "log", "-o", options)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)

    def crash(self):
        self.run("pg_ctl", "stop", "--wait", "--timeout=300", "--mode=immediate")

    def new_database(self):
        """An empty schema, which is far quicker to make than a database."""
        url, name = f"postgresql://survey@/postgres?host={self.folder}", f"survey_{secrets.token_hex(6)}"
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute(f"CREATE SCHEMA {name}")
        return f"{url}&options=-csearch_path%3D{name}"


@contextmanager
def behind_nginx(url, folder):
    """The address of nginx with the manual's configuration, on loopback and with a certificate made on the spot."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    site = re.search(r"```nginx\n(.*?)```", DEPLOYMENT.read_text("utf-8"), re.DOTALL)[1]
    upstream = url.removeprefix("http://").rstrip("/")
    for documented, here in {
        "listen 443": f"listen 127.0.0.1:{port}",
        "127.0.0.1:8000": upstream,
        "/etc/ssl/survey": str(folder),
    }.items():
        assert documented in site
        site = site.replace(documented, here)
    scratch = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    # Its workers must be able to enter the folder, which only this user can.
    user = "user root;" if os.geteuid() == 0 else ""
    main = f"{user} daemon off; pid nginx.pid; worker_processes auto; events {{ worker_connections 4096; }}"
    (folder / "nginx.conf").write_text(f"{main} http {{ {scratch} {site} }}")
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=survey -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [*request.split(), "-keyout", "privkey.pem", "-out", "fullchain.pem"],
        cwd=folder,
        check=True,
        capture_output=True,
    )
    with subprocess.Popen([nginx_program(), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
        try:
            while not (folder / "nginx.pid").exists():  # It is written once the port is open.
                assert nginx.poll() is None, "nginx did not start"
                time.sleep(0.02)
            yield f"https://127.0.0.1:{port}/"
        finally:
            nginx.terminate()
