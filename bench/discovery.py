"""Discovery: how well it ranks with no labels, how it scales, and its search beside NumPy's and FAISS's."""
import re
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from harness import SHARED, main, require, run_sweep, timed

# Each list's folder, source, target, and whether it has frames.
LISTS = [("en-it-adj", "en", "it", False), ("en-it-noun-food", "en", "it", False),
         ("evoke-lists", "ko", "en", True), ("evoke-lists", "en", "ko", True)]
FRAMES = {"ko": "나는 {}.", "en": "I am {}."}
SIZES, WIDTH = (22_826, 17_128), 768


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def accuracy(folder):
    """the default score and the plain one on four lists, with every label removed from the inputs"""
    from sklearn.metrics import roc_auc_score

    def candidates(lists, keys, source):
        (folder / "sweep.toml").write_text(f'study = "gaps"\n{keys}\n{lists}')
        run_sweep(folder / "sweep.toml", folder)
        return pd.read_parquet(folder / "out/candidates.parquet").query("source == @source").set_index("word").score

    random, draws = np.random.default_rng(0), []
    for name, source, target, is_framed in LISTS:
        data, lists = SHARED / "data" / name, ""
        for code in sorted((source, target)):
            read(data / f"{code}.csv").filter(["word", "form"]).to_csv(folder / f"{code}.csv", index=False)
            lists += f'languages.{code} = {{ words = "{code}.csv", frame = "{FRAMES[code] if is_framed else "{}"}" }}\n'
        words = read(data / f"{source}.csv").set_index("word")
        words = words[(words.gap == "1") | words.index.isin(read(data / "translations.csv")[source])]
        rankings = pd.DataFrame({
            "default": candidates(lists, "", source), "plain": candidates(lists, 'score = "plain"', source),
        }).loc[words.index].assign(length=words.index.str.len(), tokens=token_counts(words.index)).to_numpy()
        is_gap = (words.gap == "1").to_numpy()
        # The first row is the sample itself, and the rest resample gaps and other words apart.
        classes = [np.flatnonzero(is_gap), np.flatnonzero(~is_gap)]
        samples = [np.arange(len(words))] + [np.concatenate([random.choice(c, len(c)) for c in classes]) for _ in range(1000)]
        draws.append(np.array([[roc_auc_score(is_gap[rows], ranking[rows]) for ranking in rankings.T] for rows in samples]))
        print(f"  {name}, {source}, {is_gap.sum()} gaps of {len(words)}: {with_intervals(draws[-1])}")
        require("less the plain score", draws[-1][0, 0] - draws[-1][0, 1], at_least=-0.02)
        require("less the better baseline", draws[-1][0, 0] - draws[-1][0, 2:].max(), at_least=0)
    print(f"  mean: {with_intervals(np.mean(draws, axis=0))}")
    require("mean AUC", np.mean(draws, axis=0)[0, 0], at_least=0.76)


def token_counts(words):
    from transformers import AutoTokenizer

    return [len(ids) for ids in AutoTokenizer.from_pretrained("sentence-transformers/LaBSE")(list(words)).input_ids]


def with_intervals(draws):
    lows, highs = np.quantile(draws[1:], [0.025, 0.975], axis=0)
    return ", ".join(f"{name} {auc:.3f} [{low:.3f}, {high:.3f}]" for name, auc, low, high in zip(("default", "plain", "length", "tokens"), draws[0], lows, highs))


def scale(folder):
    """22,826 English words by 17,128 Indonesian ones, from the word lists"""
    ours = run_sweep(SHARED / "sweeps/discover-en-id.toml", folder)
    print(f"{ours.output}  lacuna {ours}")
    require("words ranked", len(pd.read_parquet(folder / "out/candidates.parquet")), at_least=sum(SIZES))
    require("peak MiB", ours.mebibytes, at_most=4096)


def write_vectors(folder, sizes, width):
    """Clusters of uneven size, so that some neighbourhoods are dense and some sparse, as in real lists."""
    random = np.random.default_rng(0)
    centres = random.standard_normal((2000, width), "f4")
    for code, size in zip("ab", sizes):
        vectors = centres[(random.power(0.3, size) * 2000).astype(int)] + random.standard_normal((size, width), "f4")
        words = [f"{code}{at:07}" for at in range(size)]
        (folder / f"{code}.txt").write_text("\n".join(words))
        pd.DataFrame({"word": words, "vector": list(vectors)}).to_parquet(folder / f"{code}.parquet", use_dictionary=False)
    (folder / "sweep.toml").write_text('study = "gaps"\nscore = "plain"\nlanguages = { a.words = "a.txt", b.words = "b.txt" }\n'
                                       'models = [{ name = "m", vectors = { a = "a.parquet", b = "b.parquet" } }]')


def peer_search(library, folder, names):
    """Each word's largest CSLS in both directions. It runs as a process of its own."""
    x, y = (np.stack(pd.read_parquet(folder / f"{code}.parquet").vector) for code in names)
    started = time.perf_counter()
    x, y = ((v - v.mean(0)) / np.linalg.norm(v - v.mean(0), axis=1, keepdims=True) for v in (x, y))
    if library == "faiss":
        import faiss

        def nearest(queries, base, count):
            return faiss.knn(queries, base, count, faiss.METRIC_INNER_PRODUCT)[0]

        rx, ry = nearest(x, y, 10).mean(1), nearest(y, x, 10).mean(1)
        # One more column turns the penalty into part of the inner product.
        best = [nearest(np.c_[2 * a, -np.ones(len(a), "f4")], np.c_[b, rb], 1)[:, 0] - ra for a, b, ra, rb in ((x, y, rx, ry), (y, x, ry, rx))]
    else:
        def blocks(a, b):
            return (a[at : at + 1024] @ b.T for at in range(0, len(a), 1024))

        def densities(a, b):
            return np.concatenate([(block.partition(-10, axis=1), block[:, -10:].mean(1))[1] for block in blocks(a, b)])

        rx, ry, rows, columns = densities(x, y), densities(y, x), [], np.full(len(y), -np.inf, "f4")
        for block in blocks(np.c_[2 * x, -rx, -np.ones(len(x), "f4")], np.c_[y, np.ones(len(y), "f4"), ry]):
            rows.append(block.max(1))
            np.maximum(columns, block.max(0), out=columns)
        best = np.concatenate(rows), columns
    print(time.perf_counter() - started)
    np.save(folder / "peer.npy", np.concatenate([-(side - side.mean()) / side.std(ddof=1) for side in best]))


def search(folder):
    """the search alone on ready vectors of those sizes, 768 wide; then ten times as many words, 64 wide"""
    write_vectors(folder, SIZES, WIDTH)
    peers = {library: float(timed(sys.executable, __file__, "--peer", library, folder, "a", "b").output.split()[-1]) for library in ("faiss", "numpy")}
    ours = run_sweep(folder / "sweep.toml", folder)
    seconds = sum(map(float, re.findall(r"^(?:neighbours|ranking) .* ([\d.]+) s$", ours.output, re.M)))
    print(f"  lacuna {seconds:.1f} s (the whole command {ours}), " + ", ".join(f"{name} {took:.1f} s" for name, took in peers.items()))
    found = pd.read_parquet(folder / "out/candidates.parquet").sort_values("word").score.to_numpy()
    require("scores differ by", np.abs(found - np.load(folder / "peer.npy")).max(), at_most=1e-3)
    require("times as fast as the faster", min(peers.values()) / seconds, at_least=2)

    runs = []
    for factor in (1, 10):
        write_vectors(folder, [factor * size for size in SIZES], 64)
        runs.append(run_sweep(folder / "sweep.toml", folder))
    print(f"  at 64 wide {runs[0]}, and with ten times the words {runs[1]}")
    require("times the memory", runs[1].mebibytes / runs[0].mebibytes, at_most=10)


if sys.argv[1:2] == ["--peer"]:
    peer_search(sys.argv[2], Path(sys.argv[3]), sys.argv[4:])
else:
    main([accuracy, scale, search])
