"""Checks a CUDA build on a machine that has only it, this folder, and Python with transformers.

    python bench/gpu_check.py path/to/lacuna

It needs no network. It makes random-weight models of the gap paper's shapes and of BERT, compares
Lacuna's vectors with transformers' and its GPU results with its CPU's, and prints the speed ratios.
"""
import argparse
import csv
import random
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

from harness import MISSED, require, timed

KINDS = ("first", "last", "last4")
FRAME = "I am {}."
# The words that a CPU also embeds, which is slow for the large shapes.
CPU_WORDS = 24


def made_up_words(count, seed):
    draw = random.Random(seed)
    words = set()
    while len(words) < count:
        words.add("".join(draw.choice("bdgklmnprst") + draw.choice("aeiou") for _ in range(draw.randint(2, 4))))
    return sorted(words)


def reference(model, words_file, device, precision, out):
    """Batched transformers, as a researcher would run it. It is timed as a process of its own."""
    import torch
    from transformers import AutoModel, PreTrainedTokenizerFast

    words = words_file.read_text().split()[1:]
    tokenizer = PreTrainedTokenizerFast(tokenizer_file=str(model / "tokenizer.json"), pad_token="</s>")
    network = AutoModel.from_pretrained(model, dtype=getattr(torch, precision)).to(device).eval()
    start, vectors = FRAME.index("{}"), np.empty((len(KINDS), len(words), network.config.hidden_size), "f4")
    order = sorted(range(len(words)), key=lambda at: len(tokenizer.encode(FRAME.format(words[at]))))
    for batch in (order[at : at + 64] for at in range(0, len(order), 64)):
        encoded = tokenizer([FRAME.format(words[at]) for at in batch], padding=True, return_offsets_mapping=True, return_tensors="pt")
        offsets, ends = encoded["offset_mapping"], torch.tensor([[start + len(words[at])] for at in batch])
        own = ((offsets[..., 1] > start) & (offsets[..., 0] < ends)).to(device, torch.float32)
        with torch.inference_mode():
            states = network(encoded["input_ids"].to(device), encoded["attention_mask"].to(device), output_hidden_states=True).hidden_states
        for kind, state in enumerate((states[0].float(), states[-1].float(), sum(state.float() for state in states[-4:]) / 4)):
            vectors[kind, batch] = ((state * own[..., None]).sum(1) / own.sum(1, keepdim=True)).cpu().numpy()
    np.save(out, vectors)


def least_cosine(a, b):
    return ((a * b).sum(-1) / np.sqrt((a * a).sum(-1) * (b * b).sum(-1))).min()


def check_model(shape, options, folder):
    from random_models import write_bert, write_llama

    words, model = made_up_words(934, 0), folder / shape
    write_bert(model, words) if shape == "bert" else write_llama(model, shape, words, options.device)
    for name, listed in (("all", words), ("few", words[:CPU_WORDS])):
        (folder / f"{name}.csv").write_text("\n".join(["word", *listed]))

    def embed(listed, device, *more):
        return timed(options.lacuna, "embed", model, folder / f"{listed}.csv", "--frame", FRAME, "--device", device, "--out", folder / "out", *more)

    def vectors(listed, device):
        embed(listed, device, "--word2vec")
        return np.array([[line.split()[1:] for line in (folder / f"out/{kind}.vec").read_text().splitlines()[1:]] for kind in KINDS], float)

    found, on_cpu, ours = vectors("all", options.device), vectors("few", "cpu"), embed("all", options.device)
    precision = "bfloat16" if options.device == "cuda" else "float32"
    theirs = timed(sys.executable, __file__, "--reference", model, folder / "all.csv", options.device, precision, folder / "theirs.npy")
    print(f"{shape}: lacuna {ours}, transformers {theirs}, {theirs.seconds / ours.seconds:.1f} times as fast with loading")
    require(f"{shape}: least cosine with transformers", least_cosine(found, np.load(folder / "theirs.npy")), at_least=0.999)
    require(f"{shape}: least cosine with the CPU", least_cosine(found[:, :CPU_WORDS], on_cpu), at_least=0.999)
    if shape == "8b":
        require("8b: times as fast", theirs.seconds / ours.seconds, at_least=2)
    shutil.rmtree(model)


def check_classifiers(options, folder):
    """A corpus of over 4,096 tokens, so that its neighbour search goes to the GPU with its perceptrons."""
    from random_models import write_bert

    nouns, forms, draw = "dog cat horse river tree house road stone bird child".split(), made_up_words(10, 1), random.Random(2)
    write_bert(folder / "model", nouns)
    chosen = [draw.sample(range(10), 3) for _ in range(1500)]
    lines = [" ".join(forms[at] for at in three) + " ||| " + " and ".join(f"the {nouns[at]}" for at in three) for three in chosen]
    (folder / "xx.txt").write_text("\n".join(lines))
    (folder / "sweep.toml").write_text(
        'study = "lexify"\ncorpora = ["xx.txt"]\nclassifiers = ["knn", "mlp", "mlp-100"]\nfolds = 4\nmodel.id = "./model"\n'
        'domains = [{ name = "pets", words = ["dog", "cat"] }]'
    )
    accuracies = []
    for number, device in enumerate((options.device, "cpu")):
        ran = timed(options.lacuna, "run", folder / "sweep.toml", "--device", device, "--store", folder / f"store{number}", "--out", folder / "out")
        accuracies.append(np.array([float(row["accuracy"]) for row in csv.DictReader((folder / "out/induction.csv").open())]))
        print(f"classifiers on {device}: {ran}, accuracies {accuracies[-1]}")
    require("accuracies differ by", np.abs(accuracies[0] - accuracies[1]).max(), at_most=0.01)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--reference"]:
        sys.exit(reference(Path(sys.argv[2]), Path(sys.argv[3]), *sys.argv[4:]))
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("lacuna", type=lambda path: Path(path).resolve())
    parser.add_argument("--shapes", nargs="+", default=["bert", "2.1b", "2.4b", "8b"], choices=["small", "bert", "2.1b", "2.4b", "8b"])
    parser.add_argument("--device", default="cuda", choices=["cuda", "cpu"], help="cpu checks only this script")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for shape in options.shapes:
            check_model(shape, options, Path(folder))
        check_classifiers(options, Path(folder))
    sys.exit(f"missed: {', '.join(MISSED)}" if MISSED else 0)
