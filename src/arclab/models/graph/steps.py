"""The steps that linear and neural graph parsers share in training."""

import logging
from dataclasses import replace

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Int

from arclab._support.loops import one_kernel
from arclab._support.programs import compiled, stored
from arclab.data.batches import Batch, Example, by_word, layouts
from arclab.data.corpus import Corpus
from arclab.decoders import Decoder, Dual2, Eisner1, ExactDecoder, Scores
from arclab.learners.trainer import Trainer
from arclab.models.calibration import sample_of, temperature
from arclab.models.graph.parser import GraphParser
from arclab.models.task import Task

logger = logging.getLogger(__name__)


def reachable(decoder: Decoder, gold: Corpus) -> Corpus:
    """For each sentence, the tree with the most gold arcs among those the decoder can build."""
    if decoder.builds_every_tree:
        return gold
    search = Eisner1(decoder.single_root) if decoder.projective else decoder
    words = gold.words(["heads"])
    heads = by_word(lambda layout: _nearest(search, layout.batch(words)), layouts(gold.lengths))
    return replace(gold, heads=heads)


def report_targets(trainer: Trainer, decoder: Decoder, gold: Corpus, targets: Corpus) -> None:
    """Record how many of the training trees the decoder cannot build."""
    count = int(np.logical_or.reduceat(targets.heads != gold.heads, gold.starts).sum())
    trainer.facts["unreachable_trees"] = count
    if count:
        message = "%s cannot build %d of the %d training trees; it learns the nearest that it can."
        logger.info(message, decoder.name, count, len(gold.lengths))


def report_pruning(trainer: Trainer, dev: Corpus) -> None:
    """Record how many heads a pruner has kept on dev, and how many of the gold ones."""
    kept, gold = dev.candidates, dev.with_targets(()).heads
    trainer.facts["pruner_recall"] = 100 * float((kept == gold[:, None]).any(1).mean())
    trainer.facts["pruner_heads_per_word"] = float((kept >= 0).sum(1).mean())
    logger.info(
        "The pruner keeps %(pruner_heads_per_word).1f heads a word,"
        " and %(pruner_recall).2f%% of dev's gold arcs.",
        trainer.facts,
    )


def finished(trainer: Trainer, task: Task, parser: GraphParser) -> tuple[GraphParser, Task]:
    """The parser with its temperature, if it has marginals, and the task with dev parsed."""
    if isinstance(parser.decoder, Dual2):
        return parser, replace(task, dev=_with_certificates(trainer, parser, task.dev))
    task = task.after(parser)
    if not isinstance(parser.decoder, ExactDecoder):
        return parser, task
    some = sample_of(task.dev)
    found = temperature(
        some.heads == some.with_targets(()).heads,
        lambda guess: replace(parser, temperature=guess).confidence(some),
        parser.scorer.scale(parser.weights),
    )
    return replace(parser, temperature=found), task


def _with_certificates(trainer: Trainer, parser: GraphParser, dev: Corpus) -> Corpus:
    heads, certified, iterations = parser.each(parser.solve, parser.words(dev), dev)
    trainer.facts["dev_certified"] = 100 * float(certified[dev.starts].mean())
    trainer.facts["dev_iterations"] = float(iterations[dev.starts].mean())
    logger.info(
        "%(dev_certified).1f%% of dev's trees are certified optimal,"
        " after %(dev_iterations).1f iterations on average.",
        trainer.facts,
    )
    return replace(dev, heads=heads)


@compiled
@stored
def _nearest(decoder: Decoder, batch: Batch) -> Int[Array, "batch n"]:
    @one_kernel
    def nearest(example: Example) -> Array:
        h, gold = jnp.arange(example.size)[:, None], example.heads
        # Among equals, a word that loses its head should move up to its grandparent.
        arc = (h == gold) + (h == gold[gold]) / (2 * len(gold))
        return decoder.for_size(len(gold), pruned=False).best(Scores(example.length, arc))

    return batch.map(nearest)
