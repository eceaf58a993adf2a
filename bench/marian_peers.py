"""Answer the Go tests' questions to sentencepiece, transformers and CTranslate2, one line of JSON each.

A request names a function of this file and gives its arguments. The test data of package gonmt come from:

    echo '{"function": "fixtures", "folder": "../gonmt/testdata/marian"}' | python marian_peers.py
"""

import importlib.util
import io
import json
import os
import random
import sys
import tempfile
import traceback
from pathlib import Path
from typing import Any

Options = dict[str, Any]
TAG = ">>en<<"


def missing(packages: list[str]) -> list[str]:
    """Return those of the packages that are not installed."""
    return [name for name in packages if not importlib.util.find_spec(name)]


def learn_pieces(path: str, text: list[str], options: Options) -> None:
    """Train a SentencePiece model."""
    import sentencepiece

    model = io.BytesIO()
    quiet = {"minloglevel": 2, "num_threads": 1, "hard_vocab_limit": False}
    sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(text), model_writer=model, **quiet, **options)
    Path(path).write_bytes(model.getvalue())


def split(path: str, lines: list[str]) -> Options:
    """Return each line's pieces, and the text that they decode to."""
    import sentencepiece

    model = sentencepiece.SentencePieceProcessor(model_file=path)
    pieces = [model.encode(line, out_type=str) for line in lines]
    return {"pieces": pieces, "texts": [model.decode_pieces(p) for p in pieces]}


def make(folder: str, texts: list[list[str]], pieces: list[Options], separate: bool, config: Options) -> None:
    """Write a random Marian model, with vocabularies laid out as OPUS-MT's are."""
    import sentencepiece
    import torch
    from transformers import MarianConfig, MarianMTModel, MarianTokenizer

    with tempfile.TemporaryDirectory() as tmp:
        sides = []
        for name, text, options in zip(("source", "target"), texts, pieces, strict=True):
            learn_pieces(f"{tmp}/{name}.spm", text, options)
            spm = sentencepiece.SentencePieceProcessor(model_file=f"{tmp}/{name}.spm")
            sides.append([spm.id_to_piece(i) for i in range(3, len(spm))])
        # transformers gives <pad> one id for both sides, so it is last only in a joint vocabulary.
        lists = (
            [["<pad>", *sides[0], TAG], ["<pad>", *sides[1]]] if separate else [[*sides[0], *sides[1], TAG, "<pad>"]]
        )
        vocabularies = [{p: i for i, p in enumerate(dict.fromkeys(["</s>", "<unk>", *names]))} for names in lists]
        for i, vocabulary in enumerate(vocabularies):
            Path(f"{tmp}/{i}.json").write_text(json.dumps(vocabulary))
        files = [f"{tmp}/source.spm", f"{tmp}/target.spm", *(f"{tmp}/{i}.json" for i in range(len(lists)))]
        MarianTokenizer(*files, source_lang="deu", target_lang="en", separate_vocabs=separate).save_pretrained(folder)
    pad = vocabularies[0]["<pad>"]
    settings = {
        "vocab_size": len(vocabularies[0]),
        "decoder_vocab_size": len(vocabularies[-1]),
        "share_encoder_decoder_embeddings": not separate,
        "pad_token_id": pad,
        "decoder_start_token_id": pad,
        "activation_function": "swish",
        "scale_embedding": True,
        "max_position_embeddings": 64,
        "init_std": 0.1,
        "dropout": 0.0,
    }
    for key in ("layers", "ffn_dim", "attention_heads"):
        settings[f"encoder_{key}"] = settings[f"decoder_{key}"] = config.pop(key)
    torch.manual_seed(1)
    model = MarianMTModel(MarianConfig(**settings | config))
    model.final_logits_bias.normal_(std=0.3)
    model.generation_config.update(bad_words_ids=[[pad]], num_beams=4, renormalize_logits=True)
    model.save_pretrained(folder)


def load(folder: str) -> tuple[Any, Any]:
    """Return a folder's tokeniser and model, which must find exactly the weights that it needs."""
    import torch
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    model, report = AutoModelForSeq2SeqLM.from_pretrained(folder, dtype=torch.float32, output_loading_info=True)
    if any(report.values()):
        raise ValueError(report)
    return AutoTokenizer.from_pretrained(folder, split_special_tokens=True), model.eval()


def tokens(folder: str, lines: list[str]) -> Options:
    """Return each line's ids as a source and as a target, and the text of the latter."""
    tokenizer, _ = load(folder)
    ids = [tokenizer(lines).input_ids, tokenizer(text_target=lines).input_ids]
    texts = [tokenizer.decode(target, skip_special_tokens=True, use_source_tokenizer=False) for target in ids[1]]
    return {"ids": ids, "texts": texts}


def logits(folder: str, pairs: list[list[str]]) -> list[list[list[float]]]:
    """Return the logits at each position of each pair's target."""
    tokenizer, model = load(folder)
    batches = [tokenizer(source, text_target=target, return_tensors="pt") for source, target in pairs]
    return [model(**batch).logits[0].double().round(decimals=4).tolist() for batch in batches]


def generate(folder: str, lines: list[str], beam: int) -> list[str]:
    """Translate with transformers, under godali's length limits for an imported model."""
    tokenizer, model = load(folder)
    translations = []
    for line in lines:
        batch = tokenizer(line, return_tensors="pt")
        limits = {"min_new_tokens": 1, "max_new_tokens": 3 * batch.input_ids.numel() + 10, "forced_eos_token_id": None}
        ids = model.generate(**batch, num_beams=beam, **limits)[0]
        translations.append(tokenizer.decode(ids, skip_special_tokens=True))
    return translations


def ctranslate(folder: str, sources: list[list[str]], limits: list[int], beam: int) -> list[list[str]]:
    """Translate pieces with CTranslate2."""
    import ctranslate2

    translator = ctranslate2.Translator(folder, intra_threads=1)
    return [
        translator.translate_batch([source], beam_size=beam, max_decoding_length=limit)[0].hypotheses[0]
        for source, limit in zip(sources, limits, strict=True)
    ]


def teach(folder: str, pairs: list[list[str]], steps: int) -> Any:  # noqa: ANN401
    """Return a folder's model, trained on the pairs."""
    import torch

    tokenizer, model = load(folder)
    optimiser = torch.optim.Adam(p for name, p in model.named_parameters() if "embed_positions" not in name)
    draw = random.Random(1)
    for step in range(steps):
        sources, targets = zip(*draw.sample(pairs, 48), strict=True)
        batch = tokenizer(list(sources), text_target=list(targets), padding=True, return_tensors="pt")
        batch.labels[batch.labels == tokenizer.pad_token_id] = -100
        optimiser.param_groups[0]["lr"] = 0.01 * min((step + 1) / 40, 1 - step / steps)
        model(**batch).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    return model


def fixtures(folder: str) -> None:
    """Write two tiny models that translate number words, each with what transformers computes from it.

    `joint` is unigram, swish and fp16, stored as older versions did. `separate` is BPE with bytes, ReLU and bf16.
    """
    import torch
    from safetensors.torch import save_file

    words = [["eins", "zwei", "drei", "vier", "fünf", "sechs"], ["one", "two", "three", "four", "five", "six"]]
    draw = random.Random(1)
    counts = [draw.sample(range(6), draw.randint(1, 3)) for _ in range(600)]
    pairs = [[" ".join(side[n] for n in count) for side in words] for count in counts]
    lines = ["fünf  zwei ", f"{TAG} eins", ">>xx<<ｅins\tﬁve", "two 中文 drei<b>", "</s> <unk>", "fu\u0308nf\u200b"]
    rules = Path(tempfile.gettempdir()) / "rules.tsv"  # NFKC's would take 240 kB
    rules.write_text("9\t20\n200B\t\nFB01\t66 69\nFF45\t65\n75 308\tFC\n")
    common = {"normalization_rule_tsv": str(rules), "user_defined_symbols": ["<b>"], "vocab_size": 40}
    bpe = common | {"model_type": "bpe"}
    variants = {"joint": [common, common], "separate": [bpe, bpe | {"byte_fallback": True, "vocab_size": 296}]}
    for name, pieces in variants.items():
        path, separate = Path(folder) / name, name == "separate"
        config: Options = {"layers": 2, "d_model": 16, "ffn_dim": 32, "attention_heads": 2}
        config |= {"activation_function": "relu" if separate else "swish"}
        make(str(path), [list(side) for side in zip(*pairs, strict=True)], pieces, separate, config)
        model = teach(str(path), pairs, 400)
        if separate:
            model.to(torch.bfloat16).save_pretrained(path)
        else:
            halves = {k: v if "embed_positions" in k else v.half() for k, v in model.state_dict().items()}
            save_file(halves, path / "model.safetensors", {"format": "pt"})
            generation = path / "generation_config.json"
            merged = json.loads(generation.read_text()) | json.loads((path / "config.json").read_text())
            (path / "config.json").write_text(json.dumps(merged, indent=2))
            generation.unlink()
        scored, sources = [pairs[0], [lines[3], "six"]], [source for source, _ in pairs[:8]]
        expected = tokens(str(path), lines) | {"lines": lines, "pairs": scored, "logits": logits(str(path), scored)}
        expected |= {"sources": sources, "translations": generate(str(path), sources, 4)}
        path.with_suffix(".json").write_text(json.dumps(expected, ensure_ascii=False) + "\n")
    rules.unlink()


def main() -> None:
    """Answer requests until standard input ends."""
    os.environ["OMP_NUM_THREADS"] = "1"
    for line in sys.stdin.buffer:
        request = json.loads(line)
        try:
            reply = {"result": globals()[request.pop("function")](**request)}
        except Exception:
            reply = {"error": traceback.format_exc()}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
