"""Models with the real shapes of the gap paper's and random weights, written a layer at a time."""
import json

import torch
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers

LLAMA3 = dict(rope_type="llama3", factor=8.0, low_freq_factor=1.0, high_freq_factor=4.0, original_max_position_embeddings=8192)
SHAPES = {
    # name: (stored precision, layers, width, inner width, heads, key heads, head size, vocabulary, other settings)
    "small": ("bfloat16", 5, 96, 256, 6, 2, 32, 2000, dict(rope_theta=1000000, rope_scaling=LLAMA3)),
    "2.1b": ("bfloat16", 32, 1792, 8064, 24, 8, 128, 128256, dict(rope_theta=500000.0)),
    "2.4b": ("float32", 30, 2560, 7168, 32, 8, 80, 102400, dict(rope_theta=1000000, rope_scaling=LLAMA3)),
    "8b": ("bfloat16", 32, 4096, 14336, 32, 8, 128, 128256, dict(rope_theta=8000000.0)),
}
EXAONE_NAMES = [
    ("model.embed_tokens", "transformer.wte"), ("model.norm", "transformer.ln_f"), ("model.layers", "transformer.h"),
    ("input_layernorm", "ln_1"), ("post_attention_layernorm", "ln_2"), ("self_attn.o_proj", "attn.attention.out_proj"),
    ("self_attn", "attn.attention"), ("gate_proj", "c_fc_0"), ("up_proj", "c_fc_1"), ("down_proj", "c_proj"),
]


def exaone_name(name):
    for llamas, theirs in EXAONE_NAMES:
        name = name.replace(llamas, theirs)
    return name


def exaone_config(config):
    """A Llama configuration as EXAONE 3.5 writes it, with the rope's settings at the top level."""
    keys = {"num_hidden_layers": "num_layers", "rms_norm_eps": "layer_norm_epsilon", "hidden_act": "activation_function"}
    config = {keys.get(key, key): value for key, value in config.items()}
    scaling = config.pop("rope_parameters")
    return config | {"rope_theta": int(scaling.pop("rope_theta")), "rope_scaling": scaling}


def write_tokenizer(folder, words):
    """A byte-level tokenizer in which a word is one to three tokens, as in real ones."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=min(2000, 256 + 2 * len(words)), special_tokens=["<s>", "</s>"], initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator([f"I am {word}." for word in words], trainer)
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": "PreTrainedTokenizerFast", "pad_token": "</s>"}))


def write_bert(folder, words):
    import transformers

    torch.manual_seed(0)
    transformers.BertModel(transformers.BertConfig()).save_pretrained(folder)
    write_tokenizer(folder, words)


def write_llama(folder, shape, words, device="cpu"):
    stored, layers, width, inner, heads, keys, size, vocabulary, settings = SHAPES[shape]
    folder.mkdir(parents=True)
    torch.manual_seed(0)

    def matrix(rows, columns):
        return (0.02 * torch.randn(rows, columns, device=device)).to("cpu", getattr(torch, stored))

    def norm():
        return 1 + 5 * matrix(1, width)[0]

    def shards():
        yield {"model.embed_tokens.weight": matrix(vocabulary, width), "model.norm.weight": norm()}
        for layer in range(layers):
            parts = {
                "input_layernorm": norm(), "post_attention_layernorm": norm(),
                "self_attn.q_proj": matrix(heads * size, width), "self_attn.o_proj": matrix(width, heads * size),
                "self_attn.k_proj": matrix(keys * size, width), "self_attn.v_proj": matrix(keys * size, width),
                "mlp.gate_proj": matrix(inner, width), "mlp.up_proj": matrix(inner, width), "mlp.down_proj": matrix(width, inner),
            }
            yield {f"model.layers.{layer}.{part}.weight": weight for part, weight in parts.items()}

    index = {}
    for number, shard in enumerate(shards()):
        save_file(shard, folder / f"model-{number}.safetensors", metadata={"format": "pt"})
        index |= dict.fromkeys(shard, f"model-{number}.safetensors")
    (folder / "model.safetensors.index.json").write_text(json.dumps({"metadata": {}, "weight_map": index}))
    # Mistral's class is Llama's arithmetic, and unlike Llama's it takes heads that do not divide the width.
    config = dict(
        model_type="llama" if width % heads == 0 else "mistral", sliding_window=None, vocab_size=vocabulary, hidden_size=width,
        intermediate_size=inner, num_hidden_layers=layers, num_attention_heads=heads, num_key_value_heads=keys, head_dim=size,
        rms_norm_eps=1e-5, max_position_embeddings=32768, tie_word_embeddings=True, **settings,
    )
    (folder / "config.json").write_text(json.dumps(config))
    write_tokenizer(folder, words)
