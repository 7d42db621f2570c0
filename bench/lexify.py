"""The lexification study beside its SciPy, PyTorch and scikit-learn peer."""
import re

import numpy as np
import pandas as pd

from harness import SHARED, main, peer, require, run_sweep

CORPORA = SHARED / "data/corpora"
CLASSIFIERS = ["knn", "svc", "mlp", "mlp-100"]


def read(path):
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    return table.replace(r"^'(?=[=+\-@])", "", regex=True)


def stage_seconds(timing, stage):
    return float(re.search(rf"^{stage} .* ([\d.]+) s$", timing.output, re.M)[1])


def align(folder):
    """aligning, merging and scoring 44 languages"""
    theirs = peer("lexify.py", "align", *sorted(CORPORA.glob("*.csv")), "--out", folder / "peer.csv")
    ours = run_sweep(SHARED / "sweeps/align-44.toml", folder)
    print(f"  peer {theirs}\n  lacuna {ours}")
    both = read(folder / "out/alignments.csv").merge(read(folder / "peer.csv"), how="outer", indicator=True)
    require("share of links that are the same, lemma and all", (both._merge == "both").mean(), at_least=0.995)
    found, expected = (pd.read_csv(f / "alignment_scores.csv", index_col=0) for f in (folder / "out", SHARED / "expected/lexify"))
    require("scores differ by", (found[expected.columns] - expected).abs().max(skipna=False).max(skipna=False), at_most=0.005)
    require("times as fast", theirs.seconds / ours.seconds, at_least=10)


def induce(folder):
    """BERT and four classifiers, 20 folds, three languages"""
    files = [CORPORA / f"{language}.csv" for language in ("mc_teop", "mc_nkurd", "otc_komnzo")]
    ours = run_sweep(SHARED / "sweeps/lexify-3.toml", folder)
    read(folder / "out/alignments.csv").to_csv(folder / "links.csv", index=False)
    theirs = peer("lexify.py", "induce", folder / "links.csv", *files, "--out", folder / "peer.csv")
    print(f"{theirs.output}  peer {theirs}\n{ours.output}  lacuna {ours}")
    expected = pd.read_csv(folder / "peer.csv")
    found = pd.read_csv(folder / "out/induction.csv").groupby("classifier").accuracy.mean()
    for classifier in CLASSIFIERS:
        require(f"{classifier}: mean accuracy {found[classifier]:.4f} less the peer's", found[classifier] - expected[classifier].mean(), at_least=-0.01)
    sklearn_seconds = expected[[f"{classifier}_s" for classifier in CLASSIFIERS]].to_numpy().sum()
    require("classifiers, times as fast", sklearn_seconds / stage_seconds(ours, "induction"), at_least=5)
    print(f"  BERT, times as fast: {expected.bert_s.sum() / stage_seconds(ours, 'embeddings'):.2f}")
    require("whole command, times as fast", theirs.seconds / ours.seconds, at_least=3)


def variant(folder, sweep, change):
    """A shared sweep with some of its text changed."""
    text = change((SHARED / "sweeps" / sweep).read_text()).replace('"../', f'"{SHARED.resolve()}/')
    (folder / "sweep.toml").write_text(text)
    return run_sweep(folder / "sweep.toml", folder)


def with_interval(values, statistic):
    draws = statistic(np.random.default_rng(0).choice(values, (2000, len(values))), axis=1)
    return "{:.3f} [{:.3f}, {:.3f}]".format(statistic(values), *np.quantile(draws, [0.025, 0.975]))


def competition(folder):
    """the default aligner against the Conceptualizer, on the 27 corpora with glosses"""
    theirs = peer("lexify.py", "align", *sorted(CORPORA.glob("*.csv")), "--out", folder / "peer.csv")
    ours = variant(folder, "align-44.toml", lambda text: text.replace('aligner = "conceptualizer"', ""))
    print(f"  peer {theirs}\n  lacuna {ours}")
    found, published = (pd.read_csv(f / "alignment_scores.csv", index_col=0) for f in (folder / "out", SHARED / "expected/lexify"))
    for column in ("accuracy", "precision", "lemma_h", "gloss_h"):
        print(f"  {column}: {with_interval(found[column], np.median)}, against {with_interval(published[column], np.median)}")
    require("median accuracy", found.accuracy.median(), at_least=0.945)
    require("median precision", found.precision.median(), at_least=0.704)
    for column in ("lemma_h", "gloss_h"):
        require(f"rise of the median {column}", found[column].median() - published[column].median(), at_most=0.02)
    require("times as fast", theirs.seconds / ours.seconds, at_least=3)


def whole(folder):
    """the whole study from the raw text of 44 languages, and then mlp-100 on the same tokens and folds"""
    ours = run_sweep(SHARED / "sweeps/lexify-44.toml", folder)
    print(f"{ours.output}  lacuna {ours}")
    require("median alignment accuracy", pd.read_csv(folder / "out/alignment_scores.csv").accuracy.median(), at_least=0.9)
    require("peak MiB", ours.mebibytes, at_most=4096)
    both = variant(folder, "lexify-44.toml", lambda text: 'classifiers = ["ridge", "mlp-100"]\n' + text)
    found = pd.read_csv(folder / "out/induction.csv").pivot(index="language", columns="classifier", values="accuracy")
    found["gain"] = found["ridge"] - found["mlp-100"]
    print("  means: " + ", ".join(f"{column} {with_interval(found[column], np.mean)}" for column in found))
    require("mean gain over mlp-100", found.gain.mean(), at_least=0.01)
    require("times as fast as mlp-100", stage_seconds(both, "induction") / stage_seconds(ours, "induction"), at_least=5)


main([align, competition, induce, whole])
