"""Every feature through each interface, at a tenth of its usual size, that size, and ten times it.

    python bench/all.py [NAME ...]

It prints a Markdown table. A peer that takes over a minute, and several times as long as Lacuna, is stopped, and its ratio is then a lower bound.
"""
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import inputs
from cluster import on_two_workers
from harness import ROOT, Timing, lacuna, peer, run_sweep, timed

PATIENCE = 60
MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def with_report(name, ran, sweep, folder):
    """The stage that makes the tables and the report, opening that report, and running the sweep again."""
    yield f"{name}: tables and report", Timing(float(re.search(r"^tables .* ([\d.]+) s$", ran.output, re.M)[1]), None, ""), None
    if shutil.which("chromium"):
        options = "--headless --disable-gpu --disable-background-networking --disable-component-update --disable-sync --no-first-run --disable-quic"
        options += " --no-sandbox" * (os.geteuid() == 0)
        opened = timed(shutil.which("chromium"), *options.split(), "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={folder}/chromium",
                       f"--screenshot={folder}/page.png", f"file://{folder}/out/report.html")
        yield f"{name}: starting Chromium on the report", Timing(opened.seconds, None, ""), None
    yield f"{name}: `run` again", run_sweep(sweep, folder), None


def replication(folder, words):
    """words"""
    sweep = inputs.word_lists(folder, 2, words, models=2, width=768, is_labelled=True, keys="seeds = 20")
    ours = run_sweep(sweep, folder)
    theirs = peer("gaps.py", sweep, "--out", folder / "peer", patience=max(PATIENCE, 4 * ours.seconds))
    yield "Replication: `run`", ours, theirs
    yield "Replication: a cluster", on_two_workers(sweep, folder / "cluster"), theirs


def discovery(folder, words):
    """words"""
    sweep = inputs.word_lists(folder, 2, words, models=1, width=768)
    theirs = timed(sys.executable, ROOT / "bench/discovery.py", "--peer", "numpy", folder, "m0.l0", "m0.l1", patience=PATIENCE)
    yield "Discovery: `run`", (ran := run_sweep(sweep, folder)), theirs
    yield from with_report("Discovery", ran, sweep, folder)


def pairs(folder, total):
    """pairs"""
    languages = round((1 + (1 + 8 * total) ** 0.5) / 2)
    yield "Many languages: `run`", run_sweep(inputs.word_lists(folder, languages, 300, models=1, width=256), folder), None


def lexify_sweep(folder, keys):
    (folder / "sweep.toml").write_text(f'study = "lexify"\ncorpora = ["corpora/*"]\n{keys}\n')
    return folder / "sweep.toml"


def alignment(folder, utterances):
    """utterances"""
    theirs = peer("lexify.py", "align", *inputs.corpora(folder, 4, utterances // 4), "--out", folder / "peer.csv", patience=PATIENCE)
    for aligner in ("conceptualizer", "competition"):
        sweep = lexify_sweep(folder, f'seed_words = "seeds"\naligner = "{aligner}"\nclassifiers = []')
        yield f"Alignment by `{aligner}`: `run`", run_sweep(sweep, folder / aligner), theirs


def induction(folder, utterances):
    """utterances"""
    tables = inputs.corpora(folder, 1, utterances)
    ours = run_sweep(lexify_sweep(folder, 'seed_words = "seeds"\nclassifiers = ["knn", "svc", "mlp", "mlp-100"]\nfolds = 5'), folder)
    yield "The paper's four classifiers: `run`", ours, peer("lexify.py", "induce", folder / "out/alignments.csv", *tables, "--folds", 5, patience=max(PATIENCE, 3 * ours.seconds))


def lexify(folder, utterances):
    """utterances"""
    inputs.corpora(folder, 2, utterances // 2)
    sweep = lexify_sweep(folder, 'domains = [{ name = "motion", words = ["go", "get", "take", "come"], min_tokens = 2, min_count = 1 }]')
    yield "Lexify, text to map: `run`", (ran := run_sweep(sweep, folder)), None
    yield from with_report("Lexify", ran, sweep, folder)
    yield "Lexify, text to map: a cluster", on_two_workers(sweep, folder / "cluster"), None


def embed(folder, words):
    """words"""
    pd.DataFrame({"word": inputs.coin(np.random.default_rng(2027), words)}).to_csv(folder / "words.csv", index=False)
    for name, model in (("MiniLM", MINILM), ("SmolLM2-135M", "HuggingFaceTB/SmolLM2-135M-Instruct")):
        arguments = [model, folder / "words.csv", "--frame", "I am {}.", "--out", folder / "out"]
        yield f"{name}: `embed`", lacuna("embed", *arguments), peer("embed.py", *arguments, patience=PATIENCE)


def corpus_readers(folder, utterances):
    """utterances"""
    rows = list(inputs.utterances(0, utterances))
    for name, (file, write) in inputs.CORPUS_WRITERS.items():
        write(folder / file, rows)
        (folder / "sweep.toml").write_text(f'study = "lexify"\ncorpora = ["{file}"]\nclassifiers = []')
        checked = lacuna("check", folder / "sweep.toml")
        assert f" {utterances} utterances" in checked.output, checked.output
        yield f"{name}: `check`", checked, None


def list_readers(folder, words):
    """words"""
    sweep = inputs.word_lists(folder, 2, words, models=1, width=300, is_labelled=True)
    text = sweep.read_text()
    for code in ("l0", "l1"):
        pd.read_csv(folder / f"{code}.csv", keep_default_na=False).to_excel(folder / f"{code}.xlsx", index=False)
        vectors = pd.read_parquet(folder / f"m0.{code}.parquet")
        pd.DataFrame(np.stack(vectors.vector), vectors.word).to_csv(folder / f"m0.{code}.vec", sep=" ", header=False, float_format="%.4f")
    pd.DataFrame({"word": vectors.word, "verdict": "gap", "source": "l1", "target": "l0"}).to_excel(folder / "review.xlsx", index=False)
    for name, changed in (("CSV lists, Parquet vectors", text), ("xlsx lists and review", 'review = "review.xlsx"\n' + re.sub(r"(l\d)\.csv", r"\1.xlsx", text)),
                          ("word2vec vectors", text.replace(".parquet", ".vec"))):
        sweep.write_text(changed)
        yield f"{name}: `check`", lacuna("check", sweep), None


USUAL = {replication: 400, discovery: 4000, pairs: 28, alignment: 20_000, induction: 600, lexify: 600, embed: 400, corpus_readers: 5000, list_readers: 4000}


def cell(ours, theirs):
    text = f"{ours.seconds:.2f} s" + (f", {ours.mebibytes:.0f} MiB" if ours.mebibytes else "")
    return text + (f", **{'>' * (theirs.mebibytes is None)}{theirs.seconds / ours.seconds:.1f}×**" if theirs else "")


print(f"`--help` takes {1000 * min(lacuna('--help').seconds for _ in range(5)):.0f} ms, with the timer's own start.\n")
print("| Feature and interface | Usual size | A tenth | Usual | Ten times |\n| --- | --- | --- | --- | --- |")
for feature, usual in USUAL.items():
    if feature.__name__ in (sys.argv[1:] or [feature.__name__]):
        rows = {}
        for size in (round(usual / 10), usual, 10 * usual):
            with tempfile.TemporaryDirectory() as name:
                # A worker's copy of a model is part of what a cluster costs, and should not outlive the run.
                os.environ["LACUNA_CACHE"] = f"{name}/cache"
                for row, ours, theirs in feature(Path(name), size):
                    rows.setdefault(row, []).append(cell(ours, theirs))
        for row, cells in rows.items():
            print(f"| {row} | {usual:,} {feature.__doc__} | {' | '.join(cells)} |", flush=True)
