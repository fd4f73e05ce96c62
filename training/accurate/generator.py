"""Data augmentation: fine-tunes GPT-2 on the training rows, and samples similar posts.

The labeled datasets are too small to transfer all that the teachers learned, so generated posts
extend them (He et al. 2022, "Generate, annotate, and learn"). Each prompt holds a dataset, a class
and a keyword. Drawing keywords from all the datasets widens the topics.
"""

import json
import random
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from transformers import AutoModelForCausalLM, AutoTokenizer

from training.accurate.loop import BatchDataset, fit, sample_row_order
from training.accurate.network import enable_bfloat16, select_device

# For each dataset: its fine-tuning passes, and its share of the generated posts.
_STYLES = {
    "financial_news": (3.0, 0.25),
    "pyfin": (2.5, 0.13),
    "tweeteval": (1.5, 0.47),
    "complaints": (4.0, 0.15),
}
_MAX_NEW_TOKENS = 56
_TOP_K = 200
_STYLE_KEYWORD_SHARE = 0.5
_FIRST_CONTROL_TOKEN = 200
"""GPT-2's control-character tokens, which no post contains, encode the dataset and class."""


def generate_posts(run_directory: Path, *, base: str, count: int, passes: float = 1.0) -> None:
    """Append posts to ``generated.jsonl`` in ``run_directory`` until it holds ``count``.

    The generator is ``base``, fine-tuned for ``passes`` times each dataset's number of passes.
    """
    rows = pd.read_parquet(run_directory / "labelled.parquet").query("split == 'train'")
    tokenizer: Any = AutoTokenizer.from_pretrained(base)
    words = {
        token: word[1:]
        for word, token in sorted(tokenizer.get_vocab().items())
        if word[0] == "Ġ" and word[1:].isalpha() and word[1:].isascii() and len(word) > 4
    }
    tokens = tokenizer(rows["text"].tolist())["input_ids"]
    rows = rows.assign(
        words=pd.Series(
            [[token for token in text if token in words] for text in tokens], rows.index
        )
    )
    examples = rows[rows["set"].isin(_STYLES) & rows["words"].map(bool)]
    classes = examples["label"].fillna(examples["severity"].clip(upper=1))
    examples = examples.assign(style=examples.groupby(["set", classes]).ngroup())
    network = _load_or_train_generator(run_directory, base, tokenizer, examples, passes).bfloat16()

    output = run_directory / "generated.jsonl"
    output.touch()
    generated_count = output.read_bytes().count(b"\n")
    styles = examples.groupby("style")["set"].first()
    shares = styles.map(lambda name: _STYLES[name][1] / (styles == name).sum()).to_numpy()
    keyword_weights_by_style = {
        style: _compute_keyword_weights(style_rows)
        for style, style_rows in examples.groupby("style")
    }
    global_keyword_weights = _compute_keyword_weights(rows)
    batch_size = 8192 if select_device().type == "cuda" else 32
    while generated_count < count:
        torch.manual_seed(generated_count)
        sampled_styles = torch.multinomial(
            torch.tensor(shares), min(batch_size, count - generated_count), True
        )
        keywords = torch.multinomial(global_keyword_weights, len(sampled_styles), True)
        for style, keyword_weights in keyword_weights_by_style.items():
            uses_style_keyword = (sampled_styles == style) & (
                torch.rand(len(sampled_styles)) < _STYLE_KEYWORD_SHARE
            )
            keywords[uses_style_keyword] = torch.multinomial(
                keyword_weights, len(sampled_styles), True
            )[uses_style_keyword]
        colon = torch.full_like(sampled_styles, tokenizer.convert_tokens_to_ids(":"))
        prompts = torch.stack([sampled_styles + _FIRST_CONTROL_TOKEN, keywords, colon], dim=1)
        posts = tokenizer.backend_tokenizer.decode_batch(
            _sample_continuations(network, prompts).tolist()
        )
        with output.open("a") as file:
            for post, name in zip(posts, styles.iloc[sampled_styles.numpy()], strict=True):
                print(json.dumps({"text": post, "set": name}), file=file)
        generated_count += len(posts)


def _compute_keyword_weights(rows: pd.DataFrame) -> Tensor:
    """Return sampling weights by token id: the square root of the count, to favor rare topics."""
    counts = Counter(token for words in rows["words"] for token in words)
    keyword_weights = torch.zeros(max(counts) + 1)
    keyword_weights[list(counts)] = torch.tensor(list(counts.values())).sqrt()
    return keyword_weights


def _load_or_train_generator(
    run_directory: Path, base: str, tokenizer: Any, examples: pd.DataFrame, passes: float
) -> Any:
    """Return the generator saved in ``run_directory``, training it first if there is none."""
    directory = run_directory / "generator"
    if directory.exists():
        return AutoModelForCausalLM.from_pretrained(directory).to(select_device()).eval()
    network: Any = AutoModelForCausalLM.from_pretrained(base)
    # Matrix products are much faster if the vocabulary size is a multiple of 64.
    network.resize_token_embeddings(pad_to_multiple_of=64, new_num_tokens=len(tokenizer))
    inverse_weights = (1 / _compute_keyword_weights(examples)).tolist()
    rng = random.Random(0)
    order = sample_row_order(
        examples["set"].map(lambda name: _STYLES[name][0] * passes).to_numpy(), 0
    )
    texts = []
    for row in examples.iloc[order].to_dict("records"):
        (keyword,) = rng.choices(row["words"], [inverse_weights[token] for token in row["words"]])
        prompt = tokenizer.decode([row["style"] + _FIRST_CONTROL_TOKEN, keyword])
        texts.append(f"{prompt}: {row['text']}{tokenizer.eos_token}")

    def compute_loss(rows: Tensor, ids: Tensor, mask: Tensor) -> Tensor:
        hidden = network.transformer(ids[:, :-1], use_cache=False).last_hidden_state
        logits = hidden[:, 2:] @ _get_centered_output_matrix(network)
        losses = torch.nn.functional.cross_entropy(
            logits.flatten(0, 1), ids[:, 3:].flatten(), reduction="none"
        )
        return (losses * mask[:, 3:].flatten()).sum() / 32

    dataset = BatchDataset(
        texts, np.arange(len(texts)), tokenizer.backend_tokenizer, batch_tokens=6144
    )
    fit(
        network,
        dataset,
        compute_loss,
        learning_rate=2e-4,
        checkpoint=run_directory / "generator.checkpoint",
    )
    network.save_pretrained(directory)
    return network.eval()


def _get_centered_output_matrix(network: Any) -> Tensor:
    """Return the output matrix, centered, which leaves the softmax unchanged.

    GPT-2's logits are near -100, where bfloat16 is too coarse.
    """
    vectors = network.lm_head.weight
    return (vectors - vectors.mean(0)).T


@torch.no_grad()
def _sample_continuations(network: Any, prompts: Tensor) -> Tensor:
    """Continue ``prompts`` by top-k sampling. Unlike ``generate``, drop rows as they finish."""
    eos_token_id = network.config.eos_token_id
    input_ids = prompts.to(select_device())
    posts = input_ids.new_full((len(prompts), _MAX_NEW_TOKENS), eos_token_id)
    rows, cache = torch.arange(len(prompts), device=input_ids.device), None
    head = _get_centered_output_matrix(network).bfloat16()
    with enable_bfloat16():
        for position in range(_MAX_NEW_TOKENS):
            state = network.transformer(input_ids, cache, use_cache=True)
            cache, hidden = state.past_key_values, state.last_hidden_state[:, -1]
            top_k = (hidden @ head).topk(_TOP_K, sorted=False)
            next_ids = top_k.indices.gather(
                1, torch.multinomial(top_k.values.float().softmax(1), 1)
            )
            input_ids = (
                next_ids
                if position == 0
                else next_ids.masked_fill(input_ids == eos_token_id, eos_token_id)
            )
            posts[rows, position] = input_ids[:, 0]
            if position % 4 == 3:
                (unfinished,) = torch.where(input_ids[:, 0] != eos_token_id)
                if not len(unfinished):
                    break
                rows, input_ids = rows[unfinished], input_ids[unfinished]
                cache.batch_select_indices(unfinished)
    return posts
