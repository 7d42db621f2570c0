"""What the cluster costs: two workers over TCP beside `lacuna run`, and the coordinator beside Dask."""
import json
import re
import statistics
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from harness import LACUNA, Timing, main, peer, require

DASK_TASKS = 20_000


@contextmanager
def running(*command, **options):
    process = subprocess.Popen([str(word) for word in command], stderr=subprocess.DEVNULL, text=True, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def seconds_of(*command):
    started = time.perf_counter()
    printed = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=True).stdout
    return time.perf_counter() - started, printed.strip()


def peak_mebibytes(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024


def on_two_workers(sweep, folder):
    """From `submit` to `results`, with the memory of the largest of the three servers."""
    access = ["--access", folder / "access.json"]
    with ExitStack() as stack:
        commands = [["coordinator", "--store", folder / "store"], *[["worker", "--cores", 1]] * 2]
        servers = [stack.enter_context(running(LACUNA, *command, *access)) for command in commands]
        while len(json.loads(seconds_of(LACUNA, "workers", "--json", *access)[1])) < 2:
            time.sleep(0.1)
        submitting, job = seconds_of(LACUNA, "submit", sweep, *access)
        waiting, output = seconds_of(LACUNA, "results", job, "--wait", "--out", folder / "out", *access)
        return Timing(submitting + waiting, max(map(peak_mebibytes, servers)), output)


def overhead(folder):
    """the paper-shaped sweep from `submit` to `results`, on two one-core workers; the median of three turns"""
    peer("paper_shape.py", folder)
    sweep, here, there = folder / "sweep.toml", [], []
    for turn in range(3):
        here.append(seconds_of("env", "RAYON_NUM_THREADS=2", LACUNA, "run", sweep, "--store", folder / f"s{turn}", "--out", folder / "out")[0])
        there.append(on_two_workers(sweep, folder / f"cluster{turn}").seconds)
    here, there = statistics.median(here), statistics.median(there)
    print(f"  lacuna run {here:.2f} s, cluster {there:.2f} s")
    require("times as long", there / here, at_most=1.1)


def nothing(_):
    return None


def dask_rate():
    from distributed import Client, LocalCluster, wait

    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster, Client(cluster) as client:
        wait(client.map(nothing, range(-100, 0)))
        started = time.perf_counter()
        wait(client.map(nothing, range(DASK_TASKS)))
        return DASK_TASKS / (time.perf_counter() - started)


def scale(folder):
    """100,000 empty tasks and 500 simulated one-core workers; Dask gets 20,000 tasks, on which it is faster"""
    program, access, waits = LACUNA.parent / "examples/scale", folder / "access.json", []
    with running(program, "coordinator", access) as coordinator, running(program, "workers", access, stdout=subprocess.PIPE) as workers:
        while workers.poll() is None:
            seconds, printed = seconds_of(LACUNA, "status", "--json", "--access", access)
            waits += [seconds for job in json.loads(printed)["jobs"] if job["state"] == "running"]
            time.sleep(0.1)
        peak = peak_mebibytes(coordinator)
        ours = json.loads(workers.stdout.read())
    rate, theirs = ours["tasks"] / ours["seconds"], dask_rate()
    print(f"  lacuna {rate:.0f} tasks a second, Dask {theirs:.0f}")
    require("tasks reported", ours["tasks"], at_least=100_000)
    require("coordinator's peak MiB", peak, at_most=500)
    require(f"slowest of {len(waits)} `lacuna status`, ms", 1000 * max(waits), at_most=200)
    require("times Dask's rate", rate / theirs, at_least=5)


if __name__ == "__main__":
    main([overhead, scale])
