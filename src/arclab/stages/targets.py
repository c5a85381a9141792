"""What a decoder should learn from a gold tree that it cannot build."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Int

from arclab._support.compilation import in_32_bits
from arclab._support.loops import one_kernel
from arclab._support.programs import stored
from arclab.data.batches import Batch, Corpus, Example
from arclab.decoders import Decoder, Eisner1, Scores


def reachable_heads(decoder: Decoder, corpus: Corpus) -> Int[np.ndarray, " words"]:
    """For each sentence, the tree with the most gold arcs among those the decoder can build."""
    if decoder.builds_every_tree:
        return corpus.heads
    if decoder.projective:
        decoder = Eisner1(decoder.single_root)
    return corpus.select(()).map(partial(_nearest_trees, decoder))


@in_32_bits
@partial(jax.jit, static_argnums=0)
@stored
def _nearest_trees(decoder: Decoder, batch: Batch) -> Int[Array, "batch n"]:
    @one_kernel
    def nearest(example: Example) -> Array:
        h, gold = jnp.arange(len(example.heads))[:, None], example.heads
        # Among equals, a word that loses its head should move up to its grandparent.
        arc = (h == gold) + (h == gold[gold]) / (2 * len(gold))
        return decoder.for_size(len(gold), pruned=False).best(Scores(example.length, arc))

    return batch.map(nearest)
