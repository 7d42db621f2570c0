"""Keeps a store that a release wrote, with one small job of each study.

    python tests/stores/make.py target/release/lacuna

This writes VERSION.tar.gz beside itself. Run it once for each release, and never again for that one.
"""
import random
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

here, lacuna = Path(__file__).resolve().parent, Path(sys.argv[1]).resolve()
version = subprocess.check_output([lacuna, "--version"], text=True).split()[-1]
with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    shutil.copytree(here.parent / "models/bert", folder / "bert")
    shutil.copytree(here.parents[1] / "examples/lexify", folder, dirs_exist_ok=True)
    (folder / "lexify.toml").write_text('model.id = "./bert"\n' + (folder / "sweep.toml").read_text())

    for code in "ab":
        (folder / f"{code}.csv").write_text("word,gap\n" + "".join(f"{code}{at},{'1' * (at >= 30)}\n" for at in range(34)))
        noise = random.Random(code)
        meanings = (random.Random(f"{at}{code * (at >= 30)}") for at in range(34))
        rows = (" ".join(f"{meaning.gauss() + noise.gauss() / 2:.3f}" for _ in range(12)) for meaning in meanings)
        (folder / f"{code}.vec").write_text("".join(f"{code}{at} {row}\n" for at, row in enumerate(rows)))
    (folder / "pairs.csv").write_text("a,b\n" + "".join(f"a{at},b{at}\n" for at in range(30)))
    (folder / "gaps.toml").write_text('study = "gaps"\ntranslations = "pairs.csv"\nseeds = 12\npca = [6]\n'
                                      'languages = { a.words = "a.csv", b.words = "b.csv" }\n'
                                      'models = [{ name = "m", vectors = { a = "a.vec", b = "b.vec" } }]\n')
    for study in ("gaps", "lexify"):
        subprocess.run([lacuna, "run", f"{study}.toml", "--store", "store"], cwd=folder, check=True)
    with tarfile.open(here / f"{version}.tar.gz", "x:gz") as archive:
        archive.add(folder / "store", "store")
