"""Prints the speed table of docs/performance.md. Start-up and orchestration count.

Usage: python -m benchmarks.speed [--folder FOLDER] [--dodge dodge_the_mud.csv] [CASE...]

All cases take about 15 minutes and 15 GB of disk.
"""

import argparse
import os
import shutil
import signal
import socket
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import tomlkit
from dagster_graphql import DagsterGraphQLClient

from benchmarks import logs
from benchmarks.measuring import DAF, Cost, daf, new_project, yardstick


class Benchmark:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.root: Path = options.folder.resolve()

    def show(self, work: str, cost: Cost, must: float, unit: str = "s", per: float = 1, most_gb: float = 0) -> None:
        """One row. The figure is the seconds over `per`, and must be at most `must`."""
        figure = cost.seconds / per
        holds = figure <= must and (not most_gb or cost.gigabytes <= most_gb)
        limit = f"{must:g} {unit}" + (f", {most_gb:g} GB" if most_gb else "")
        memory = f"{cost.gigabytes:.1f} GB" if cost.gigabytes else ""
        cells = [work, f"{figure:.2f} {unit}", f"{cost.seconds:.1f} s", memory, limit, "yes" if holds else "NO"]
        print(f"| {' | '.join(cells)} |", flush=True)

    def yardstick(self, log: Path) -> float:
        return yardstick(log / "history/interactions.csv", self.options.yardstick)

    def project(self, log: Path) -> Path:
        """A project that reads the log's history, and whatever arrives in its folder `incoming`."""
        project = new_project(self.root / "project", log / "history")
        settings = tomlkit.loads((project / "daf.toml").read_text()).unwrap()
        settings["source"]["paths"].append("incoming")
        (project / "daf.toml").write_text(tomlkit.dumps(settings))
        return project

    def night(self, project: Path, files: Path) -> Cost:
        shutil.copytree(files, project / "incoming")
        return daf(project, "run", "--no-retrain")

    def paper(self) -> None:
        log = logs.simulated(self.root, "paper")
        stick, project = self.yardstick(log), self.project(log)
        first = daf(project, "run")
        self.show("First run, 4.5M plays", first, 10, "yardsticks", stick, most_gb=2)
        study = daf(project, "study", "difficulty", "--models", "gbdt")
        both = Cost(first.seconds + study.seconds, max(first.gigabytes, study.gigabytes))
        self.show("That and `daf study difficulty --models gbdt`", both, 13, "yardsticks", stick)
        for work, arguments, must in [
            ("A run with nothing new", ["run"], stick),
            ("`daf --help`", ["--help"], 0.3),
            (
                "`daf query` on the scores",
                ["query", "from churn_scores order by churn_probability desc limit 20"],
                1,
            ),
        ]:
            self.show(
                work,
                Cost(statistics.median(daf(project, *arguments).seconds for _ in range(5)), 0),
                round(must, 1),
            )
        self.show(
            "The first run from the UI",
            _run_from_the_ui(self.project(log)),
            1.5,
            "command lines",
            first.seconds,
        )

    def large(self) -> None:
        log = logs.simulated(self.root, "large")
        stick, project = self.yardstick(log), self.project(log)
        self.show("First run, 45M plays", daf(project, "run"), 4, "yardsticks", stick, most_gb=4)
        self.show("One more night on it", self.night(project, log / "night"), 0.7, "yardsticks", stick, most_gb=4)

    def small(self) -> None:
        if self.options.dodge:
            self.show(
                "First run, Dodge the Mud",
                daf(new_project(self.root / "project", self.options.dodge.resolve()), "run"),
                30,
            )
        self.show("First run, 7 sparse years", daf(self.project(logs.simulated(self.root, "sparse")), "run"), 30)

    def million(self) -> None:
        cost = daf(self.project(logs.simulated(self.root, "million")), "run")
        self.show("First run, a million players", cost, 180, most_gb=4)

    def shapes(self) -> None:
        for work, log in [
            ("One launch cohort with 80% of the plays", logs.simulated(self.root, "launch")),
            ("One bot with a million plays", logs.altered(self.root, "bot", logs.WITH_A_BOT)),
            ("10,000 levels", logs.altered(self.root, "levels", logs.WITH_10000_LEVELS)),
        ]:
            self.show(work, daf(self.project(log), "run"), 10, "yardsticks", self.yardstick(log), most_gb=2)

    def history(self) -> None:
        late = logs.altered(self.root, "late", logs.LATE_NIGHT) / "history"
        nights = []
        for name, select in [("once", "from plays"), ("tenfold", logs.TEN_TIMES_THE_HISTORY)]:
            project = self.project(logs.altered(self.root, name, select))
            daf(project, "run")
            nights.append(self.night(project, late))
        self.show(
            "A night with late plays on ten times the history",
            nights[1],
            1.5,
            "times",
            nights[0].seconds,
        )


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
    cases = ["paper", "large", "small", "million", "shapes", "history"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"Any of {', '.join(cases)}. By default all.")
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir()) / "daf-benchmarks")
    parser.add_argument("--dodge", type=Path, help="Kim et al.'s log, to time that too.")
    parser.add_argument(
        "--yardstick", type=Path, help="A script that prints a log's yardstick, in place of the built-in one."
    )
    options = parser.parse_args()
    print("| Work | Cost | Time | Peak memory | Limit | Holds |\n|---|---|---|---|---|---|")
    for case in options.cases or cases:
        getattr(Benchmark(options), case)()


if __name__ == "__main__":
    main()
