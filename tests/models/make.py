"""Makes the tiny random models in this folder, and the vectors that transformers gives for them.

The tests compare Lacuna with those vectors and need no Python. Run this only to add a model:
    pip install torch transformers sentence-transformers && python tests/models/make.py NAME...
"""
import json
import shutil
import sys
from pathlib import Path

import torch
import transformers as hf
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers
from safetensors.torch import load_file, save_file

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent.parent / "bench"))
from random_models import exaone_config, exaone_name  # noqa: E402

CASES = [
    ("I am {}.", "happy"), ("I am {}.", "am"), ("I am {}.", "unhappy and rather homesick"), ("I am {}.", "sad"),
    ("나는 {}.", "기쁘다"), ("나는 {}.", "슬프다"), ("{}", "happy"), ("{} is the word", "glad"),
]
LETTERS = sorted(set("abcdefghijklmnopqrstuvwxyzI.나는기쁘다슬프"))


def wordpiece():
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "am", "happy", "un", "##happy", "the", "나는"]
    words += LETTERS + [f"##{letter}" for letter in LETTERS]
    tokenizer = Tokenizer(models.WordPiece({word: i for i, word in enumerate(words)}, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=False)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    return tokenizer, "[PAD]"


def unigram():
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "▁", "▁am", "▁happy", "▁un", "happy", "▁나는", *LETTERS]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=3))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()])
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)])
    return tokenizer, "<pad>"


def byte_level():
    """As Llama 3's: whole words skip the merges, and Hangul falls into single bytes."""
    tokenizer = Tokenizer(models.BPE(ignore_merges=True))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    trainer = trainers.BpeTrainer(special_tokens=["<s>", "</s>"], initial_alphabet=pre_tokenizers.ByteLevel.alphabet())
    tokenizer.train_from_iterator(["I am happy. Yes", "No", "Yes"], trainer)
    opening = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    tokenizer.post_processor = processors.Sequence([processors.ByteLevel(trim_offsets=False), opening])
    return tokenizer, "</s>"


CHAT_TEMPLATE = """{{ bos_token }}
{%- for message in messages %}
    {% if message.role == "system" %}{{ raise_exception("no system messages") }}{% endif %}
[{{ message["role"].upper() }}] {{ message.content.strip() }}
{% endfor %}
{% if add_generation_prompt %}[ASSISTANT]{% endif %}"""
DECODER = dict(hidden_size=14, num_attention_heads=2, num_key_value_heads=1, head_dim=8, intermediate_size=20, num_hidden_layers=5)
# So short an original length puts these few positions' frequencies in all three of its bands.
LLAMA3 = dict(rope_type="llama3", rope_theta=100.0, factor=8.0, low_freq_factor=1.0, high_freq_factor=4.0, original_max_position_embeddings=40)
ENCODER = dict(hidden_size=12, num_attention_heads=3, intermediate_size=20, num_hidden_layers=5, max_position_embeddings=42)
MODELS = {
    # name: (class, configuration, tokenizer, sentence modules)
    "bert": (hf.BertModel, hf.BertConfig(**ENCODER), wordpiece,
             lambda: [modules.Pooling(12, "cls"), modules.Dense(12, 8), modules.Normalize()]),
    "xlm-roberta": (hf.XLMRobertaForMaskedLM, hf.XLMRobertaConfig(**ENCODER, type_vocab_size=1), unigram, None),
    "llama": (hf.LlamaForCausalLM, hf.LlamaConfig(**DECODER, rope_parameters=LLAMA3), byte_level, None),
    "exaone": (hf.LlamaForCausalLM, hf.LlamaConfig(**DECODER, rope_parameters=LLAMA3, tie_word_embeddings=True), byte_level, None),
    "kanana2vec": (hf.LlamaModel, hf.LlamaConfig(**DECODER), byte_level, None),
    "mistral": (hf.MistralForCausalLM, hf.MistralConfig(**DECODER | dict(num_attention_heads=3)), byte_level, None),
    "qwen2": (hf.Qwen2ForCausalLM, hf.Qwen2Config(**DECODER | dict(num_attention_heads=4, num_key_value_heads=2)), byte_level, None),
    "qwen3": (hf.Qwen3Model, hf.Qwen3Config(**DECODER), byte_level, lambda: [modules.Pooling(14, "lasttoken"), modules.Normalize()]),
}


def make(name):
    model_class, config, make_tokenizer, sentence_modules = MODELS[name]
    folder, (tokenizer, pad) = HERE / name, make_tokenizer()
    shutil.rmtree(folder, ignore_errors=True)
    torch.manual_seed(0)
    config.vocab_size = tokenizer.get_vocab_size()
    model = model_class(config).eval()
    # Fresh weights are too small, and fresh norms and biases too plain, to show a mistake.
    for key, weight in model.named_parameters():
        weight.data.normal_(1.0 if "norm" in key.lower() and "bias" not in key else 0.0, 0.3)
    model.save_pretrained(folder)
    chat = dict(chat_template=CHAT_TEMPLATE, bos_token="<s>") if hasattr(model, "lm_head") and model.can_generate() else {}
    wrapped = hf.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token=pad, **chat)
    wrapped.save_pretrained(folder)
    sentences = None
    if sentence_modules:
        sentences = SentenceTransformer(modules=[modules.Transformer(str(folder)), *sentence_modules()], device="cpu")
        sentences.save(str(folder), create_model_card=False)
    expected = [{"frame": frame, "word": word, "vectors": vectors(name, model, tokenizer, sentences, frame, word)} for frame, word in CASES]
    for case in expected if chat else []:
        case["log_odds"] = log_odds(model, wrapped, case["frame"].format(case["word"]))
    if name in ("exaone", "kanana2vec"):
        disguise(folder, name)
    (folder / "expected.json").write_text("[\n" + ",\n".join(json.dumps(case, ensure_ascii=False) for case in expected) + "\n]\n")
    for path in folder.rglob("*.json"):
        if path.name != "expected.json":
            path.write_text(json.dumps(json.loads(path.read_text()), ensure_ascii=False) + "\n")


def disguise(folder, model_type):
    """transformers has no class for these two, which are Llama's arithmetic under other names."""
    config = json.loads((folder / "config.json").read_text()) | {"model_type": model_type}
    if model_type == "exaone":
        config = exaone_config(config)
        weights = load_file(folder / "model.safetensors")
        save_file({exaone_name(name): weight for name, weight in weights.items()}, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(config))


@torch.inference_mode()
def log_odds(model, tokenizer, question):
    prompt = tokenizer.apply_chat_template([{"role": "user", "content": question}], add_generation_prompt=True, return_tensors="pt")
    logits = model(prompt["input_ids"]).logits[0, -1]
    yes, no = (tokenizer.encode(answer, add_special_tokens=False)[0] for answer in ("Yes", "No"))
    return round(float(logits[yes] - logits[no]), 6)


@torch.inference_mode()
def vectors(name, model, tokenizer, sentences, frame, word):
    text, start = frame.format(word), frame.index("{}")
    encoded = tokenizer.encode(text)
    own = [i for i, (begin, end) in enumerate(encoded.offsets) if end > start and begin < start + len(word)]
    if start == 0 and len(own) > 1 and encoded.tokens[own[0]] in ("▁", "Ġ"):
        own = own[1:]
    sees_all = torch.ones(1, 1, len(encoded.ids), len(encoded.ids), dtype=bool) if name == "kanana2vec" else None
    states = torch.cat(model.base_model(torch.tensor([encoded.ids]), sees_all, output_hidden_states=True).hidden_states)
    pooled = states[:, own].mean(1)
    kinds = {"first": pooled[0], "last": pooled[-1], "last4": pooled[-4:].mean(0), "layer-2": pooled[2]}
    if name == "kanana2vec":
        kinds["sentence"] = states[-1].mean(0)
    if sentences:
        kinds["sentence"] = sentences.encode(text)
    return {kind: [round(float(value), 6) for value in vector] for kind, vector in kinds.items()}


if __name__ == "__main__":
    for name in sys.argv[1:]:
        make(name)
