"""Made-up inputs of any size, in every format that Lacuna reads. Nothing was tuned on them."""
import csv
import re
from itertools import count
from xml.sax.saxutils import escape

import numpy as np
import pandas as pd

from harness import SHARED


def coin(random, total):
    """Distinct words of two to four syllables."""
    syllables, words = [c + v for c in "ptkmnslrwhbdg" for v in "aeiouã"], {}
    while len(words) < total:
        words["".join(random.choice(syllables, random.integers(2, 5)))] = None
    return list(words)


def word_lists(folder, languages, words, models, width, is_labelled=False, keys=""):
    """Lists in which nine words in ten have a translation near them, as ready vectors. Gives the sweep."""
    random, codes = np.random.default_rng(2027), [f"l{at}" for at in range(languages)]
    lists, is_gap = {code: coin(random, words) for code in codes}, np.arange(words) % 10 == 0
    sweep = f'study = "gaps"\n{keys}\n' + 'translations = "translations.csv"\n' * is_labelled
    pd.DataFrame(lists)[~is_gap].to_csv(folder / "translations.csv", index=False)
    for code, listed in lists.items():
        pd.DataFrame({"word": listed, "gap": np.where(is_gap & is_labelled, "1", "")}).to_csv(folder / f"{code}.csv", index=False)
        sweep += f'languages.{code}.words = "{code}.csv"\n'
    shared = random.standard_normal((words, 48), "f4")
    meanings = {code: np.where(is_gap[:, None], 0, 0.7 * shared) + random.standard_normal(shared.shape, "f4") for code in codes}
    for model in range(models):
        lift = random.standard_normal((48, width), "f4") / 7
        for code, listed in lists.items():
            vectors = meanings[code] @ lift + random.standard_normal((words, width), "f4")
            pd.DataFrame({"word": listed, "vector": list(vectors)}).to_parquet(folder / f"m{model}.{code}.parquet", use_dictionary=False)
        sweep += f'[[models]]\nname = "m{model}"\n' + "".join(f'vectors.{code} = "m{model}.{code}.parquet"\n' for code in codes)
    (folder / "sweep.toml").write_text(sweep)
    return folder / "sweep.toml"


def english():
    """The treebank's sentences of a usual length, each with its seed words and their offsets."""
    for block in (SHARED / "data/ud/en_ewt-ud-test.conllu").read_text().split("\n\n"):
        rows = [line.split("\t") for line in block.splitlines() if re.match(r"\d+\t", line)]
        text, seeds = "", {}
        for _, form, lemma, tag, *_ in rows:
            if tag in ("NOUN", "VERB", "ADJ") and lemma.isalpha() and lemma.lower() not in ("be", "have", "other"):
                seeds.setdefault(lemma.lower(), (len(text), len(text) + len(form)))
            text += form + " "
        if len(seeds) > 1 and len(rows) < 20:
            yield text.strip(), seeds


def utterances(language, total):
    """A language with one or two stems for each seed, suffixes and particles: words, glosses, translation, seeds."""
    random, sentences = np.random.default_rng(language), list(english())
    # A short corpus draws on fewer sentences, so that its words recur as a real one's do.
    sentences = sentences[: max(total // 8, 5)]
    stems, lexicon, suffixes = iter(coin(random, 12_000)), {}, ["", "ka", "nim", "tu"]
    particles = [next(stems) for _ in range(20)]
    for at in range(total):
        translation, seeds = sentences[random.integers(len(sentences))]
        words = [(particle, "PTC") for particle in random.choice(particles, 2)]
        for seed in seeds:
            if seed not in lexicon:
                lexicon[seed] = next(stems), next(stems)
            words.append((lexicon[seed][int(len(seed) < 5 and len(translation) > 60)] + random.choice(suffixes), seed))
        forms, glosses = zip(*(words[position] for position in random.permutation(len(words))))
        # The number keeps a sentence that is drawn twice from being the same text.
        yield forms, glosses, f"{translation} ({at})", seeds


def corpora(folder, languages, total):
    """CLDF tables with their seed words, laid out as the peer reads them. Gives the tables."""
    for name in ("corpora", "seeds"):
        (folder / name).mkdir()
    for language in range(languages):
        rows = list(utterances(language, total))
        write_table(folder / f"corpora/l{language}.csv", rows)
        seeds = [(at, seed, *span) for at, (*_, seeds) in enumerate(rows) for seed, span in seeds.items()]
        pd.DataFrame(seeds, columns=["utterance", "seed", "start", "end"]).to_csv(folder / f"seeds/l{language}.csv", index=False)
    return sorted((folder / "corpora").iterdir())


def write_table(path, rows):
    table = pd.DataFrame([(at, path.stem, at // 100, " ".join(forms), "\t".join(forms), "\t".join(glosses), free) for at, (forms, glosses, free, _) in enumerate(rows)],
                         columns=["ID", "Language_ID", "Text_ID", "Primary_Text", "Analyzed_Word", "Gloss", "Translated_Text"])
    (table.to_excel if path.suffix == ".xlsx" else table.to_csv)(path, index=False)


def write_elan(path, rows):
    ids, tiers = (f"a{number}" for number in count()), {name: [] for name in ("tx", "ft", "wd", "ge")}

    def add(tier, value, kind, links):
        tiers[tier].append(f'<ANNOTATION><{kind} ANNOTATION_ID="{(own := next(ids))}" {links}><ANNOTATION_VALUE>{escape(value)}</ANNOTATION_VALUE></{kind}></ANNOTATION>\n')
        return own

    for at, (forms, glosses, free, _) in enumerate(rows):
        parent, previous = add("tx", " ".join(forms), "ALIGNABLE_ANNOTATION", f'TIME_SLOT_REF1="t{at}" TIME_SLOT_REF2="t{at + 1}"'), ""
        add("ft", free, "REF_ANNOTATION", f'ANNOTATION_REF="{parent}"')
        for form, gloss in zip(forms, glosses):
            word = add("wd", form, "REF_ANNOTATION", f'ANNOTATION_REF="{parent}"{previous}')
            add("ge", gloss, "REF_ANNOTATION", f'ANNOTATION_REF="{word}"')
            previous = f' PREVIOUS_ANNOTATION="{word}"'
    slots = "".join(f'<TIME_SLOT TIME_SLOT_ID="t{at}" TIME_VALUE="{at}000"/>' for at in range(len(rows) + 1))
    parents = {"tx": "", "ft": ' PARENT_REF="tx"', "wd": ' PARENT_REF="tx"', "ge": ' PARENT_REF="wd"'}
    body = "".join(f'<TIER TIER_ID="{name}"{parents[name]}>{"".join(found)}</TIER>' for name, found in tiers.items())
    path.write_text(f'<?xml version="1.0"?>\n<ANNOTATION_DOCUMENT><TIME_ORDER>{slots}</TIME_ORDER>{body}</ANNOTATION_DOCUMENT>')


def write_flex(path, rows):
    def phrase(forms, glosses, free, _):
        words = "".join(f'<word><item type="txt">{form}</item><item type="gls" lang="en">{gloss}</item></word>' for form, gloss in zip(forms, glosses))
        return f'<phrase><words>{words}</words><item type="gls" lang="en">{escape(free)}</item></phrase>\n'

    phrases = "".join(phrase(*row) for row in rows)
    path.write_text(f"<document><interlinear-text><paragraphs><paragraph><phrases>{phrases}</phrases></paragraph></paragraphs></interlinear-text></document>")


def write_doreco(path, rows):
    words = [(at, form, form, gloss, free) for at, (forms, glosses, free, _) in enumerate(rows) for form, gloss in zip(forms, glosses)]
    pd.DataFrame(words, columns=["ref", "wd", "mb", "gl", "ft"]).to_csv(path, index=False, quoting=csv.QUOTE_ALL)


def by_lines(spell):
    return lambda path, rows: path.write_text("".join(spell(at, *row[:3]) for at, row in enumerate(rows)))


def conllu(at, forms, glosses, free):
    words = "".join(f"{number}\t{form}\t_\tX\t_\t_\t_\t_\t_\tGloss={gloss}\n" for number, form, gloss in zip(count(1), forms, glosses))
    return f"# sent_id = {at}\n# text_en = {free}\n{words}\n"


CORPUS_WRITERS = {
    "CLDF": ("c.csv", write_table),
    "xlsx corpus": ("c.xlsx", write_table),
    "ELAN": ("c.eaf", write_elan),
    "FLEx": ("c.flextext", write_flex),
    "DoReCo": ("c.csv", write_doreco),
    "Toolbox": ("c.txt", by_lines(lambda at, forms, glosses, free: f"\\ref {at}\n\\tx {' '.join(forms)}\n\\ge {' '.join(glosses)}\n\\ft {free}\n\n")),
    "CoNLL-U": ("c.conllu", by_lines(conllu)),
    "bitext": ("c.txt", by_lines(lambda _, forms, __, free: f"{' '.join(forms)} ||| {free}\n")),
}
