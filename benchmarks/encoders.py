"""A pretrained encoder's speed, frozen and tuned, beside that of `transformers` on PyTorch.

    taskset -c 0 python benchmarks/encoders.py TREEBANKS/UD_French-Sequoia/fr_sequoia-ud-dev.conllu

Times are CPU seconds, after a pass that loads and compiles. PyTorch works in float32, on batches
sorted by length that are tokenised beforehand. Its forward pass runs the whole checkpoint; its
tuning step runs the same layers as arclab's. `error` is the root mean square difference from
arclab's float32 vectors, relative to their standard deviation.
"""

import argparse
import os
import time
from collections.abc import Callable, Iterator
from functools import partial

import equinox as eqx
import jax
import numpy as np
import optax

from arclab.data import read
from arclab.encoders.transformer import Checkpoint, TunedLayers, piece_batch, word_vectors

Text = list[list[str]]
BATCH_WORDS = 500
RATE = 1e-4


def batches(sentences: Text, words: int) -> Iterator[Text]:
    """Runs of sentences that have at most so many words."""
    batch: Text = []
    for sentence in sentences:
        if batch and sum(map(len, batch)) + len(sentence) > words:
            yield batch
            batch = []
        batch.append(sentence)
    yield batch


def seconds(function: Callable[[], object], warm_up: Callable[[], object] | None = None) -> float:
    """The CPU time of a call that is not the first."""
    (warm_up or function)()
    start = time.process_time()
    function()
    return time.process_time() - start


def tuning(checkpoint: Checkpoint, tuned: int, minibatches: list[Text], precision: str) -> float:
    """The time of arclab's steps: packing, frozen layers, gradient and AdamW."""
    layers, optimiser = checkpoint.default_layers, optax.adamw(RATE)
    top = TunedLayers.pretrained(checkpoint, layers, tuned)
    state = optimiser.init(top)

    @partial(jax.jit, donate_argnums=(0, 1))
    def step(top, state, batch, key):
        gradient = jax.grad(lambda top: (top(batch, key, precision) ** 2).mean())(top)
        updates, state = optimiser.update(gradient, state, top)
        return eqx.apply_updates(top, updates), state

    def epoch() -> None:
        nonlocal top, state
        for number, text in enumerate(minibatches):
            batch = piece_batch(checkpoint, layers, tuned, text, BATCH_WORDS, precision)
            top, state = jax.block_until_ready(step(top, state, batch, jax.random.key(number)))

    return seconds(epoch)


def in_pytorch(checkpoint: Checkpoint, minibatches: list[Text], tuned: int = 0) -> float:
    """The time of PyTorch's forward passes or, if any layers are tuned, of its steps."""
    import torch
    from transformers import AutoModel, AutoTokenizer, logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    folder = checkpoint.weight_files[0].parent
    tokenizer = AutoTokenizer.from_pretrained(folder, add_prefix_space=True)
    options = {"is_split_into_words": True, "padding": True, "return_tensors": "pt"}
    inputs = [tokenizer(text, **options) for text in minibatches]
    model = AutoModel.from_pretrained(folder, attention_probs_dropout_prob=0.0)  # as in arclab
    model.requires_grad_(False)
    if tuned:
        del model.encoder.layer[max(checkpoint.default_layers) :]
        top = model.encoder.layer[-tuned:].requires_grad_().train()
        optimiser = torch.optim.AdamW(top.parameters(), RATE, fused=True)

    def run(inputs: list) -> None:
        for batch in inputs:
            with torch.inference_mode(not tuned):
                states = model(**batch).last_hidden_state
            if tuned:
                optimiser.zero_grad()
                states.square().mean().backward()
                optimiser.step()

    return seconds(partial(run, inputs), warm_up=partial(run, inputs[:1]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", help="CoNLL-U")
    parser.add_argument("--encoder", default="FacebookAI/xlm-roberta-base")
    parser.add_argument("--words", type=int, default=4000, help="to encode; 0 for none")
    parser.add_argument("--steps", type=int, default=4, help="of tuning; 0 for none")
    parser.add_argument("--tuned", type=int, nargs="+", default=[4, 8], help="numbers of layers")
    parser.add_argument("--alone", action="store_true", help="without PyTorch")
    arguments = parser.parse_args()
    checkpoint = Checkpoint.find(arguments.encoder)
    sentences = [[word.form for word in sentence.words] for sentence in read(arguments.file)]
    print(f"JAX {jax.__version__}, {checkpoint.name}, layers {checkpoint.default_layers}")
    print(f"{'':<24}{'words/s':>10}{'speed-up':>10}{'error':>8}")

    def report(name: str, text: Text, own: float, peer: float, error: float = np.nan) -> None:
        line = f"{name:<24}{sum(map(len, text)) / own:>10,.0f}{peer / own:>10.2f}{error:>8.1%}"
        print(line.replace("nan%", "    ").replace(" nan", "    "), flush=True)

    def by_length(text: Text) -> list[Text]:
        return list(batches(sorted(text, key=lambda s: len(" ".join(s))), BATCH_WORDS))

    peer = np.nan
    if arguments.words:
        text = next(batches(sentences, arguments.words))
        if not arguments.alone:
            peer = in_pytorch(checkpoint, by_length(text))
            report("frozen, PyTorch", text, peer, peer)
        encode = partial(word_vectors, checkpoint, checkpoint.default_layers, text, False)
        for precision in ("float32", "bfloat16", "int8"):
            vectors = encode(precision).astype(np.float32)
            if precision == "float32":
                exact = vectors
            own = seconds(partial(encode, precision), warm_up=lambda: None)
            report(f"frozen, {precision}", text, own, peer, (vectors - exact).std() / exact.std())

    if arguments.steps:
        every = by_length(sentences)  # one from the middle of each range of lengths is timed
        stride = max(len(every) // arguments.steps, 1)
        minibatches = every[stride // 2 :: stride][: arguments.steps]
        text = [sentence for minibatch in minibatches for sentence in minibatch]
        for tuned in arguments.tuned:
            if not arguments.alone:
                peer = in_pytorch(checkpoint, minibatches, tuned)
                report(f"tuning {tuned}, PyTorch", text, peer, peer)
            for precision in ("float32", "auto"):
                own = tuning(checkpoint, tuned, minibatches, precision)
                report(f"tuning {tuned}, {precision}", text, own, peer)


if __name__ == "__main__":
    main()
