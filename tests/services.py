"""Real servers for the tests. Each listens on loopback only, and ends with its `with` block."""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
HOST = "127.0.0.1"
BUCKET = "games"


def program(name):
    """The path of a program that `.ci/services` installs. Without it a test skips, except in CI."""
    folders = [ROOT / ".services/bin", *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)]
    path = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    if path is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"No {name}. Run .ci/services.")
    return path


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]


def wait_until(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.05)
    return result


@contextmanager
def process(command, log, stop=signal.SIGKILL, **options):
    """Runs a command in a process group of its own, with its output in the file `log`."""
    with log.open("ab") as output:
        child = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=output, start_new_session=True, **options
        )
    try:
        yield child
    finally:
        if child.poll() is None:
            os.killpg(child.pid, stop)
        child.wait()


@contextmanager
def _server(command, folder, probe, errors, **options):
    """Yields once `probe` no longer raises one of `errors`."""
    log = folder / "server.log"

    def is_up():
        assert child.poll() is None, log.read_text()
        with suppress(errors):
            probe()
            return True

    with process(command, log, cwd=folder, **options) as child:
        wait_until(is_up, command[0])
        yield


@contextmanager
def postgres():
    """Yields the URL of an empty database, with a password in it."""
    import psycopg

    initdb, password, (port,) = Path(program("initdb")), secrets.token_hex(12), free_ports(1)
    url = f"postgresql://daf:{password}@{HOST}:{port}/postgres"
    owner = {"user": "nobody"} if os.geteuid() == 0 else {}  # PostgreSQL does not run as root.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "password").write_text(password)
        if owner:
            for path in (folder, folder / "password"):
                shutil.chown(path, **owner)
        options = "-D data -U daf --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync"
        subprocess.run([initdb, *options.split()], cwd=folder, check=True, stdout=subprocess.DEVNULL, **owner)
        command = [initdb.with_name("postgres"), "-D", "data", "-h", HOST, "-p", port, "-k", "", "-F"]
        with _server(
            command,
            folder,
            lambda: psycopg.connect(url).close(),
            psycopg.OperationalError,
            stop=signal.SIGQUIT,
            **owner,
        ):
            yield url


@contextmanager
def redis():
    """Yields the URL of an empty Redis, with a password in it."""
    from redis import Redis, RedisError

    password, (port,) = secrets.token_hex(12), free_ports(1)
    url = f"redis://:{password}@{HOST}:{port}/0"
    command = [
        program("redis-server"),
        "--bind",
        HOST,
        "--port",
        port,
        "--requirepass",
        password,
        "--save",
        "",
    ]
    with (
        tempfile.TemporaryDirectory() as name,
        Redis.from_url(url) as client,
        _server(command, Path(name), client.ping, RedisError),
    ):
        yield url


@contextmanager
def s3():
    """Yields a client's environment for a server with one bucket. It leaves no setting to discovery."""
    weed, key, secret = program("weed"), secrets.token_hex(8), secrets.token_hex(16)
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    environment = {
        "AWS_ACCESS_KEY_ID": key,
        "AWS_SECRET_ACCESS_KEY": secret,
        "AWS_REGION": "us-east-1",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": f"http://{HOST}:{ports['s3.port']}",
        "AWS_ALLOW_HTTP": "true",
        "AWS_EC2_METADATA_DISABLED": "true",
    }

    def probe():
        socket.create_connection((HOST, ports["s3.port"])).close()
        client = s3_client(environment, allow_bucket_creation=True)
        client.create_dir(BUCKET)
        with client.open_output_stream(f"{BUCKET}/ready") as stream:
            stream.write(b"The volume server takes data.")

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        identity = {
            "name": "daf",
            "credentials": [{"accessKey": key, "secretKey": secret}],
            "actions": ["Admin"],
        }
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        command = [
            *(
                weed,
                f"-logdir={folder}",
                "server",
                f"-dir={folder}",
                f"-ip={HOST}",
                f"-ip.bind={HOST}",
                "-master.telemetry=false",
            ),
            *(
                "-master.peers=none",
                "-master.volumeSizeLimitMB=256",
                "-volume.max=32",
                "-volume.minFreeSpace=0",
            ),
            *("-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"),
            *(f"-{part}.localSocket={folder}/{part}.sock" for part in ("filer", "s3")),
            *(f"-{option}={port}" for option, port in ports.items()),
        ]
        with _server(command, folder, probe, OSError):
            yield environment


def s3_client(environment, **options):
    from pyarrow import fs

    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    return fs.S3FileSystem(
        access_key=environment["AWS_ACCESS_KEY_ID"],
        secret_key=environment["AWS_SECRET_ACCESS_KEY"],
        region=environment["AWS_REGION"],
        endpoint_override=environment["AWS_ENDPOINT_URL"],
        **options,
    )
