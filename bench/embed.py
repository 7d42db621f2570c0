"""`lacuna embed` beside batched transformers on a CPU: the same vectors, and the ratios of times."""
import json
import re
import sys

import numpy as np
import pandas as pd

from harness import ROOT, SHARED, lacuna, main, peer, require, run_sweep, timed

LISTS = SHARED / "data/evoke-lists"
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def forward_seconds(timing):
    return float(re.search(r"words in ([\d.]+) s", timing.output)[1])


def best_product():
    """The GFLOP/s of the fastest large product that NumPy or PyTorch has on all cores, in a new process."""
    script = """
import numpy, torch, timeit
a = numpy.random.rand(3072, 3072).astype("f4"); b = torch.tensor(a)
print(2 * 3072**3 / 1e9 / min(timeit.repeat(lambda: a @ a, number=1, repeat=8) + timeit.repeat(lambda: b @ b, number=1, repeat=8)))
"""
    return float(timed(sys.executable, "-c", script).output.split()[-1])


def useful_gigaflop(model, words):
    """Two for each weight of each layer and each token that has to pass through it."""
    from huggingface_hub import hf_hub_download
    from safetensors import safe_open
    from transformers import AutoTokenizer

    with safe_open(hf_hub_download(model, "model.safetensors"), "pt") as file:
        weights = sum(np.prod(file.get_slice(name).get_shape()) for name in file.keys() if re.search(r"layers?\.\d", name))
    lengths = np.array([len(ids) for ids in AutoTokenizer.from_pretrained(model)([f"I am {word}." for word in words]).input_ids])
    # A decoder needs neither "I am" more than once nor the full stop.
    return 2e-9 * weights * (lengths - 3 * (model == SMOL)).sum()


def side_by_side(model, folder, forward_ratio):
    words = LISTS / "en.csv"
    turns = [(peer("embed.py", model, words, "--out", folder / "peer"),
              lacuna("embed", model, words, "--frame", "I am {}.", "--out", folder / "out")) for _ in range(3)]
    theirs, ours = (sorted(timings, key=lambda timing: timing.seconds)[1] for timings in zip(*turns))
    their_forward = float(re.search(r"embed ([\d.]+) s", theirs.output)[1])
    rate = useful_gigaflop(model, pd.read_csv(words, keep_default_na=False).word) / forward_seconds(ours)
    print(f"  peer {theirs}, forward {their_forward} s\n  lacuna {ours}, forward {forward_seconds(ours)} s")
    print(f"  {rate:.0f} GFLOP/s, and the best product {best_product():.0f}")
    for kind in ("first", "last", "last4"):
        a, b = (np.stack(pd.read_parquet(folder / side / f"{kind}.parquet").vector).astype(float) for side in ("out", "peer"))
        require(f"{kind}: 1 less the least cosine", 1 - ((a * b).sum(1) / np.sqrt((a * a).sum(1) * (b * b).sum(1))).min(), at_most=1e-4)
    require("whole command, times as fast", theirs.seconds / ours.seconds, at_least=2.5)
    require("forward pass, times as fast", their_forward / forward_seconds(ours), at_least=forward_ratio)


def encoder(folder):
    """462 English words with LaBSE; the median of three turns"""
    side_by_side("sentence-transformers/LaBSE", folder, forward_ratio=1)


def decoder(folder):
    """the same with SmolLM2-135M"""
    side_by_side(SMOL, folder, forward_ratio=2)


def odds(folder):
    """SmolLM2's acceptability odds, through its chat template, for EVOKE's words as extra pairs"""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    pd.read_csv(LISTS / "translations.csv").rename(columns={"ko": "es"})[::12].to_csv(folder / "extra.csv", index=False)
    example = ROOT / "examples/gaps"
    (folder / "sweep.toml").write_text(f"""study = "gaps"
translations = "{example}/translations.csv"
seeds = 1
languages.en = {{ words = "{example}/en.csv", frame = "I am {{}}." }}
languages.es = {{ words = "{example}/es.csv", frame = "I am {{}}." }}
models = [{{ id = "{SMOL}", embeddings = ["first"] }}]
extra_pairs = {{ translations = "extra.csv", judges = ["{SMOL}"] }}
""")
    run_sweep(folder / "sweep.toml", folder)
    settings = json.loads((folder / "out/run.json").read_text())["sweep"]["extra_pairs"]
    tokenizer, model = AutoTokenizer.from_pretrained(SMOL), AutoModelForCausalLM.from_pretrained(SMOL, dtype=torch.float32)
    yes, no = (tokenizer.encode(answer, add_special_tokens=False)[0] for answer in settings["answers"])

    @torch.inference_mode()
    def expected(word):
        messages = [{"role": "user", "content": settings["prompt"].format(sentence=f"I am {word}.")}]
        logits = model(**tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")).logits[0, -1]
        return float(logits[yes] - logits[no])

    found = pd.read_parquet(folder / "out/acceptability.parquet")
    require(f"log odds of {len(found)} words differ by", (found.log_odds - found.word.map(expected)).abs().max(), at_most=1e-3)


def large(folder):
    """EVOKE's 934 words with random weights of EXAONE 2.4B's shape, which take 9.6 GB of disk"""
    from random_models import write_llama

    korean, english = (pd.read_csv(LISTS / f"{code}.csv", keep_default_na=False) for code in ("ko", "en"))
    words = [*korean.form, *english.word]
    write_llama(folder / "model", "2.4b", words)
    runs = [lacuna("embed", folder / "model", LISTS / f"{code}.csv", "--frame", frame, "--out", folder / code)
            for code, frame in (("ko", "나는 {}."), ("en", "I am {}."))]
    print(f"  lacuna {sum(run.seconds for run in runs):.1f} s")
    require("peak MiB", max(run.mebibytes for run in runs), at_most=6 * 1024)


main([encoder, decoder, odds, large])
