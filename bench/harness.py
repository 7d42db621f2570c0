"""What the benchmarks share: where things are, and timing a command with its peak memory."""
import os
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SHARED = Path(os.environ.get("LACUNA_SHARED", ROOT.parent / "shared"))
LACUNA = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "release" / "lacuna"
MISSED = []

# A child's peak memory starts from its parent's, so a small process starts each command.
LAUNCHER = """
import os, sys
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[2], sys.argv[2:]), 0)
open(sys.argv[1], "w").write(str(usage.ru_maxrss))
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass
class Timing:
    seconds: float
    mebibytes: float | None
    output: str

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.mebibytes:.0f} MiB"


def timed(*command, patience=None):
    """A command that outlasts `patience` is stopped, and counts as having taken that long."""
    # These two pin OpenBLAS to old kernels, which would slow the peers.
    environment = {k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
    with tempfile.NamedTemporaryFile("r") as peak:
        started = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, "-S", "-c", LAUNCHER, peak.name, *map(str, command)],
            env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=patience is not None,
        )
        try:
            output = process.communicate(timeout=patience)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return Timing(patience, None, process.communicate()[0])
        seconds = time.perf_counter() - started
        if process.returncode:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{output}")
        return Timing(seconds, int(peak.read()) / 1024, output)


def lacuna(*arguments):
    return timed(LACUNA, *arguments)


def peer(script, *arguments, **options):
    return timed(sys.executable, SHARED / "peers" / script, *arguments, **options)


def run_sweep(sweep, folder):
    """Runs a sweep with its store and its tables in `folder`."""
    return lacuna("run", sweep, "--store", folder / "store", "--out", folder / "out")


def require(what, value, at_least=float("-inf"), at_most=float("inf")):
    met = at_least <= value <= at_most
    bound = f"at least {at_least:g}" if at_least > float("-inf") else f"at most {at_most:g}"
    print(f"  {what}: {value:.4g} ({bound}){'' if met else '  MISSED'}", flush=True)
    if not met:
        MISSED.append(what)


def main(benchmarks):
    """Runs the benchmarks named on the command line, or else all, each in a fresh folder."""
    known = {benchmark.__name__: benchmark for benchmark in benchmarks}
    for name in sys.argv[1:] or known:
        if name not in known:
            sys.exit(f"choose among {', '.join(known)}")
        print(f"{name}: {known[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            known[name](Path(folder))
    sys.exit(f"missed: {', '.join(MISSED)}" if MISSED else 0)
