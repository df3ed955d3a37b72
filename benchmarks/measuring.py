"""Times commands, and measures the peak memory of their whole process tree."""

import compileall
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import psutil

from daf_pipeline.sql import connect, literal

DAF = [sys.executable, "-m", "daf_pipeline"]
SESSIONIZE = """
    copy (
        select * exclude (pause), sum(coalesce(pause > 1800, true)::integer) over so_far as session_number
        from (
            select *, "timestamp" - lag("timestamp") over (partition by user_id order by "timestamp") as pause
            from {log}
        )
        window so_far as (partition by user_id order by "timestamp" rows unbounded preceding)
    ) to {target}"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float


def daf(folder: Path, *arguments: object, code: Path | None = None) -> Cost:
    """`code` is a checkout to run in place of the installed package."""
    environment = os.environ | ({"PYTHONPATH": str(code)} if code else {})
    os.sync()  # Or the command's first write to disk would wait for the files that were copied for it.
    started, peak, family = time.perf_counter(), 0, []
    with tempfile.TemporaryFile("w+") as output:
        process = psutil.Popen([*DAF, *map(str, arguments)], cwd=folder, env=environment, stdout=output, stderr=output)
        for tick in count():
            with suppress(psutil.Error):
                if not tick % 10:  # Finding them takes the time of the command on a machine with few cores.
                    family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(it.memory_info().rss for it in family))
            with suppress(psutil.TimeoutExpired):
                exit_code = process.wait(0.05)
                break
        seconds = time.perf_counter() - started
        output.seek(0)
        (folder / ".output").write_text(printed := output.read())
    if exit_code:
        sys.exit(printed)
    return Cost(seconds, peak / 1e9)


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def new_project(folder: Path, *init_arguments: object, code: Path | None = None) -> Path:
    daf(emptied(folder), "init", *init_arguments, code=code)
    return folder


def checkout(commit: str, folder: Path) -> Path:
    """The source of an earlier commit, with its bytecode, as an installed package has."""
    if not folder.exists():
        folder.mkdir(parents=True)
        archive = subprocess.check_output(["git", "archive", commit], cwd=Path(__file__).parents[1])
        subprocess.run(["tar", "-x"], cwd=folder, input=archive, check=True)
        compileall.compile_dir(folder / "daf_pipeline", quiet=1)
    return folder


def yardstick(log: Path) -> float:
    """The least that any pipeline must do with a log: parse, sessionize and store it."""
    with tempfile.TemporaryDirectory() as scratch, connect(Path(scratch)) as connection:
        started = time.perf_counter()
        connection.execute(SESSIONIZE.format(log=f"read_csv({literal(log)})", target=literal(f"{scratch}/out.parquet")))
        return time.perf_counter() - started
