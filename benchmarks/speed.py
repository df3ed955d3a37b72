"""Times whole commands, beside the same commands of release 0.1.0. Start-up and orchestration count.

Usage: python -m benchmarks.speed [--folder FOLDER] [CASE...]

All cases take about 15 minutes and 15 GB of disk.
"""

import argparse
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import tomlkit
from dagster_graphql import DagsterGraphQLClient

from benchmarks import logs
from benchmarks.measuring import DAF, Cost, checkout, daf, new_project, yardstick

RELEASE = "1094a9e"
REPEATS = 3  # The time of a short command is the median of several, each on a copy of the project.


class Project:
    """It reads a log's history, and whatever arrives in its folder `incoming`."""

    def __init__(self, folder: Path, log: Path, code: Path | None) -> None:
        for file in (log / "history").iterdir():  # Or only the first of two releases would wait for the disk.
            with file.open("rb") as source, Path(os.devnull).open("wb") as nowhere:
                shutil.copyfileobj(source, nowhere)
        self.folder = new_project(folder, log / "history", code=code)
        self.daf = partial(daf, folder, code=code)
        settings = tomlkit.loads((folder / "daf.toml").read_text()).unwrap()
        settings["source"]["paths"].append("incoming")
        (folder / "daf.toml").write_text(tomlkit.dumps(settings))

    def repeated(self, *arguments: str, arriving: Path | None = None) -> Cost:
        before, costs = self.folder.with_name("before"), []
        shutil.rmtree(before, ignore_errors=True)
        self.folder.rename(before)
        for _ in range(REPEATS):
            shutil.rmtree(self.folder, ignore_errors=True)
            shutil.copytree(before, self.folder, symlinks=True)
            if arriving:
                shutil.copytree(arriving, self.folder / "incoming")
            costs.append(self.daf(*arguments))
        return sorted(costs, key=lambda cost: cost.seconds)[REPEATS // 2]

    def night(self, files: Path) -> Cost:
        return self.repeated("run", "--no-retrain", arriving=files)


Opener = Callable[[Path], Project]


def paper(root: Path, project: Opener) -> dict[str, Cost]:
    game = project(log := logs.simulated(root, "paper"))
    first, study = game.repeated("run"), game.repeated("study", "difficulty", "--models", "gbdt")
    both = Cost(first.seconds + study.seconds, max(first.gigabytes, study.gigabytes))
    return {
        "First run, 4.5M plays": first,
        "That and `daf study difficulty --models gbdt`": both,
        "A night without training on it": game.night(log / "night"),
        "A run with nothing new": game.daf("run", "--no-retrain"),
    }


def large(root: Path, project: Opener) -> dict[str, Cost]:
    return {"First run, 45M plays": project(logs.simulated(root, "large")).daf("run")}


def history(root: Path, project: Opener) -> dict[str, Cost]:
    late, costs = logs.altered(root, "late", logs.LATE_NIGHT) / "history", {}
    for name, size, select in [("once", "4.5M", "from plays"), ("tenfold", "45M", logs.TEN_TIMES_THE_HISTORY)]:
        game = project(logs.altered(root, name, select))
        game.daf("run")
        costs[f"A night with late plays, on {size} plays of history"] = game.night(late)
    return costs


def shapes(root: Path, project: Opener) -> dict[str, Cost]:
    shaped = {
        "First run, 7 sparse years": logs.simulated(root, "sparse"),
        "First run, one launch cohort with 80% of the plays": logs.simulated(root, "launch"),
        "First run, one bot with a million plays": logs.altered(root, "bot", logs.WITH_A_BOT),
        "First run, 10,000 levels": logs.altered(root, "levels", logs.WITH_10000_LEVELS),
    }
    return {work: project(log).daf("run") for work, log in shaped.items()}


def ui(root: Path, project: Opener) -> dict[str, Cost]:
    return {"First run from the UI, 4.5M plays": _run_from_the_ui(project(logs.simulated(root, "paper")).folder)}


def _run_from_the_ui(project: Path) -> Cost:
    """From the request that the UI's launch button sends, to the end of the run."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*DAF, "ui", "--port", str(port)], cwd=project, start_new_session=True, **quiet) as ui:
        try:
            time.sleep(25)  # The servers are up long before anyone clicks.
            client = DagsterGraphQLClient("127.0.0.1", port)
            started = time.perf_counter()
            run_id = client.submit_job_execution("nightly")
            while (status := client.get_run_status(run_id).value) not in ("SUCCESS", "FAILURE"):
                time.sleep(0.5)
            assert status == "SUCCESS"
            return Cost(time.perf_counter() - started, 0)
        finally:
            os.killpg(ui.pid, signal.SIGINT)


def main() -> None:
    cases = {case.__name__: case for case in (paper, large, history, shapes, ui)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"Any of {', '.join(cases)}. By default all.")
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir()) / "daf-benchmarks")
    options = parser.parse_args()
    root = options.folder.resolve()
    release = checkout(RELEASE, root / RELEASE)
    print("| Work | Seconds | Peak memory | Seconds of 0.1.0 | Share of those |\n|---|---|---|---|---|")
    for name in options.cases or cases:
        now = cases[name](root, partial(Project, root / "project", code=None))
        is_compared = name in ("paper", "large")
        then = cases[name](root, partial(Project, root / "project", code=release)) if is_compared else {}
        for work, cost in now.items():
            memory = f"{cost.gigabytes:.1f} GB" if cost.gigabytes else ""
            beside = f"{then[work].seconds:.1f} | {cost.seconds / then[work].seconds:.2f}" if then else "|"
            print(f"| {work} | {cost.seconds:.1f} | {memory} | {beside} |", flush=True)
        if is_compared:
            seconds = yardstick(logs.simulated(root, name) / "history/interactions.csv")
            print(f"| DuckDB alone: parse, sessionize and store that log | {seconds:.1f} | | | |", flush=True)


if __name__ == "__main__":
    main()
