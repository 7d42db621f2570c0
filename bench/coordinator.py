"""The coordinator at many languages, under a memory limit, and on a distant bucket. Linux only.

    python bench/coordinator.py languages large_domain
    .ci/with-servers python bench/coordinator.py bucket

The corpora are invented and the encoder is a tiny one, since neither changes the coordinator's work.
"""

import asyncio
import contextlib
import os
import random
import subprocess
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness import LACUNA, ROOT, SHARED, lacuna, main, require

NOUNS = [
    "dog", "cat", "horse", "river", "tree", "house", "road", "stone", "bird", "child", "woman", "man", "boat", "knife", "basket",
    "mountain", "village", "garden", "spear", "pig", "snake", "egg", "moon", "star", "king", "sister", "brother", "door", "island", "forest",
]
LIMIT_MEMORY = ["prlimit", f"--as={2 << 30}"]
ROUND_TRIP_SECONDS = 0.030


@dataclass
class CoordinatorUsage:
    """Of the coordinator and its planning process together."""

    cpu_seconds: float
    peak_mebibytes: float


def write_study(directory: Path, language_count: int, word_count: int, token_count: int) -> Path:
    """Each language has `token_count` tokens of a domain of `word_count` nouns, and a lemma for each noun."""
    (directory / "corpora").mkdir(parents=True)
    for language in range(language_count):
        generator = random.Random(language)
        forms = {noun: "".join(generator.choices("abdegiklmnoprstu", k=7)) for noun in NOUNS[:word_count]}
        particles = ["".join(generator.choices("cfhjqvwxyz", k=3)) for _ in range(20)]
        lines = []
        for index in range(token_count):
            noun = NOUNS[index % word_count]
            opening = generator.choice(["It is", "That was", "Here is", "So there was", "And this is"])
            lines.append(f"{generator.choice(particles)} {forms[noun]} ||| {opening} the {noun} in {index}.\n")
        (directory / f"corpora/l{language}.txt").write_text("".join(lines))
    sweep = directory / "sweep.toml"
    sweep.write_text(
        f'study = "lexify"\ncorpora = ["corpora/*.txt"]\nmodel.id = "{ROOT}/tests/models/llama"\n'
        f'[[domains]]\nname = "nouns"\nwords = {NOUNS[:word_count]}\n'
    )
    return sweep


def sum_peak_mebibytes(pid: int) -> float:
    with contextlib.suppress(OSError, IndexError):
        children = [int(child) for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()]
        kibibytes = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])
        return kibibytes / 1024 + sum(map(sum_peak_mebibytes, children))
    return 0.0


def run_on_cluster(sweep: Path) -> CoordinatorUsage:
    """Runs `sweep` on a coordinator and a worker, each with 2 GB of address space."""
    directory = sweep.parent
    access = ["--access", str(directory / "access.json")]
    coordinator = subprocess.Popen([*LIMIT_MEMORY, LACUNA, "coordinator", "--store", directory / "store", *access])
    worker = subprocess.Popen([*LIMIT_MEMORY, LACUNA, "worker", *access])
    try:
        job = subprocess.check_output([LACUNA, "submit", sweep, "--patience", "20s", *access], text=True).strip()
        client = subprocess.Popen([LACUNA, "results", job, "--wait", "--out", directory / "out", *access], stdout=subprocess.DEVNULL)
        peak_mebibytes = 0.0
        while client.poll() is None:
            peak_mebibytes = max(peak_mebibytes, sum_peak_mebibytes(coordinator.pid))
            time.sleep(0.05)
        if client.returncode:
            raise RuntimeError(f"{job} failed")
    finally:
        worker.kill()
        coordinator.terminate()
    usage = os.wait4(coordinator.pid, 0)[2]
    return CoordinatorUsage(usage.ru_utime + usage.ru_stime, peak_mebibytes)


def count_output_rows(directory: Path) -> int:
    row_count = 0
    for path in (directory / "out").glob("*.csv"):
        with path.open("rb") as file:
            row_count += sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 24), b"")) - 1
    return row_count


def languages(directory: Path) -> None:
    """100 and 1,000 corpora, each with 32 tokens of one domain"""
    microseconds_per_row = []
    for language_count in (100, 1000):
        usage = run_on_cluster(write_study(directory / str(language_count), language_count, 3, 32))
        row_count = count_output_rows(directory / str(language_count))
        microseconds_per_row.append(1e6 * usage.cpu_seconds / row_count)
        print(f"  {language_count} corpora: {row_count} rows, {usage.cpu_seconds:.1f} CPU seconds, {microseconds_per_row[-1]:.2f} µs a row")
        require("the coordinator's peak MiB", usage.peak_mebibytes, at_most=500e6 / 2**20)
    require("CPU time a row, at 1,000 over 100", microseconds_per_row[1] / microseconds_per_row[0], at_most=1)


def large_domain(directory: Path) -> None:
    """a domain of 60,000 tokens and 6,000 lemmas, within 2 GB"""
    usage = run_on_cluster(write_study(directory, 200, 30, 300))
    with (directory / "out/map.csv").open() as file:
        require("mapped tokens", sum(1 for _ in file) - 1, at_least=60_000)
    with (directory / "out/alignments.csv").open() as file:
        require("lemmas", len({(cells[0], cells[5]) for cells in (line.split(",") for line in file)}) - 1, at_least=6000)
    require("the coordinator's peak MiB", usage.peak_mebibytes, at_most=500e6 / 2**20)


async def relay_with_delay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Delays every byte by half a round trip, without limiting the bandwidth."""
    loop = asyncio.get_running_loop()
    with contextlib.suppress(ConnectionError):
        while data := await reader.read(1 << 20):
            loop.call_later(ROUND_TRIP_SECONDS / 2, writer.write, data)
    loop.call_later(ROUND_TRIP_SECONDS, writer.close)


@contextlib.contextmanager
def open_delay_proxy(server: str) -> Iterator[int]:
    """Gives the loopback port of a proxy in front of `server`."""
    host, port = server.split(":")

    async def serve_client(client_reader: asyncio.StreamReader, client_writer: asyncio.StreamWriter) -> None:
        server_reader, server_writer = await asyncio.open_connection(host, port)
        await asyncio.gather(relay_with_delay(client_reader, server_writer), relay_with_delay(server_reader, client_writer))

    loop = asyncio.new_event_loop()
    proxy = loop.run_until_complete(asyncio.start_server(serve_client, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    yield proxy.sockets[0].getsockname()[1]
    loop.call_soon_threadsafe(proxy.close)


def write_small_gap_study(directory: Path) -> Path:
    """The starter's lists with two sets of random vectors, in which translations lie close together."""
    example = ROOT / "examples/gaps"
    pairs = [line.split(",") for line in (example / "translations.csv").read_text().splitlines()[1:]]
    meanings = {"en": {}, "es": {spanish: english for english, spanish in pairs}}
    models = ""
    for model in ("first", "second"):
        for code, meaning_of in meanings.items():
            noise = random.Random(model + code)
            with (directory / f"{model}.{code}.vec").open("w") as file:
                for line in (example / f"{code}.csv").read_text().splitlines()[1:]:
                    word = line.split(",")[0]
                    meaning = random.Random(model + meaning_of.get(word, word))
                    print(word, *(f"{meaning.gauss() + noise.gauss():.3f}" for _ in range(64)), file=file)
        models += f'[[models]]\nname = "{model}"\nvectors = {{ en = "{model}.en.vec", es = "{model}.es.vec" }}\n'
    sweep = directory / "small.toml"
    sweep.write_text(
        f'study = "gaps"\ntranslations = "{example}/translations.csv"\npca = [32]\n'
        f'languages = {{ en.words = "{example}/en.csv", es.words = "{example}/es.csv" }}\n{models}'
    )
    return sweep


def bucket(directory: Path) -> None:
    """a small gap study and the EVOKE study, on a directory and on an S3 server 30 ms away"""
    with open_delay_proxy(os.environ["LACUNA_TEST_S3"]) as port:
        os.environ.update(
            AWS_ACCESS_KEY_ID="lacuna-test",
            AWS_SECRET_ACCESS_KEY="lacuna-test-secret",
            AWS_ENDPOINT=f"http://127.0.0.1:{port}",
            AWS_ALLOW_HTTP="true",
        )
        seconds = {}
        for sweep in (write_small_gap_study(directory), SHARED / "sweeps/evoke.toml"):
            # The first run downloads the models and warms the page cache.
            stores = {"warm-up": directory / "warm-up", "directory": directory / "store", "bucket": f"s3://lacuna/{directory.name}"}
            for name, store in stores.items():
                seconds[sweep.stem, name] = lacuna("run", sweep, "--store", store, "--out", directory / sweep.stem).seconds
            print(f"  {sweep.stem}: directory {seconds[sweep.stem, 'directory']:.2f} s, bucket {seconds[sweep.stem, 'bucket']:.2f} s")
    require("more seconds for the small study", seconds["small", "bucket"] - seconds["small", "directory"], at_most=5)
    require("times as long for EVOKE", seconds["evoke", "bucket"] / seconds["evoke", "directory"], at_most=1.5)


if __name__ == "__main__":
    main([languages, large_domain, bucket])
