"""The gap study beside its NumPy and scikit-learn peer: the same results, and the ratio of times."""
import tomllib

import pandas as pd

from harness import SHARED, lacuna, main, peer, require, run_sweep

AGREEMENT = [
    ("selection", ["embedding"], "d", 0.001),
    ("spaces", ["source", "embedding", "transform", "seed"], "auc", 0.005),
    ("classifiers", ["source", "predictors", "c"], "auc", 0.01),
    ("gappiness", ["source", "word"], "probability", 0.005),
]


def compare(ours, theirs):
    for table, keys, column, tolerance in AGREEMENT:
        a, b = (pd.read_csv(folder / f"{table}.csv", keep_default_na=False) for folder in (ours, theirs))
        both = a.merge(b, on=keys, how="outer", validate="1:1")
        difference = (both[f"{column}_x"] - both[f"{column}_y"]).abs().max(skipna=False)
        require(f"{table}.{column} differs by", difference, at_most=tolerance)


def side_by_side(sweep, folder, ratio):
    theirs, ours = peer("gaps.py", sweep, "--out", folder / "peer"), run_sweep(sweep, folder)
    print(f"  peer {theirs}: {theirs.output.strip()}\n  lacuna {ours}, and again {run_sweep(sweep, folder)}")
    compare(folder / "out", folder / "peer")
    require("times as fast", theirs.seconds / ours.seconds, at_least=ratio)
    require("peak MiB", ours.mebibytes, at_most=1024)


def paper_shape(folder):
    """8,000 spaces and all classifiers on synthetic vectors of the paper's widths"""
    peer("paper_shape.py", folder)
    side_by_side(folder / "sweep.toml", folder, ratio=4)


def real_vectors(folder):
    """the same on the vectors of four public models"""
    lists, evoke = SHARED / "data/evoke-lists", tomllib.loads((SHARED / "sweeps/evoke.toml").read_text())
    sweep = f'study = "gaps"\ntranslations = "{lists}/translations.csv"\n'
    sweep += "".join(f'[languages.{code}]\nwords = "{lists}/{code}.csv"\n' for code in evoke["languages"])
    for model in evoke["models"]:
        name = model["name"]
        for code, language in evoke["languages"].items():
            lacuna("embed", model["id"], lists / f"{code}.csv", "--frame", language["frame"], "--out", folder / name / code)
        for kind in model["embeddings"]:
            files = ", ".join(f'{code} = "{name}/{code}/{kind}.parquet"' for code in evoke["languages"])
            sweep += f'[[models]]\nname = "{name}:{kind}"\nvectors = {{ {files} }}\n'
    (folder / "sweep.toml").write_text(sweep)
    side_by_side(folder / "sweep.toml", folder, ratio=4)


def evoke(folder):
    """the whole study from word lists and models, against the expected tables"""
    sweep = SHARED / "sweeps/evoke.toml"
    ours = run_sweep(sweep, folder)
    print(f"{ours.output}  lacuna {ours}, and again {run_sweep(sweep, folder)}")
    compare(folder / "out", SHARED / "expected/gaps")


main([paper_shape, real_vectors, evoke])
