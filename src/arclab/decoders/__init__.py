"""Graph decoders: pure JAX, with no knowledge of words, weights, files or configs."""

from arclab.decoders.base import Decoder, ExactDecoder, Scores
from arclab.decoders.chart import ChartDecoder, ExactChartDecoder
from arclab.decoders.cube_pruning import Cube
from arclab.decoders.distributions import Distribution, distribution
from arclab.decoders.dual import Dual2, Dual3, Solution
from arclab.decoders.eisner import Eisner1
from arclab.decoders.functions import (
    best,
    cky,
    dual2,
    dual3,
    eisner1,
    eisner2,
    eisner2g,
    eisner3,
    k_best,
    marginals,
    mh4,
    mst,
    mst2,
    solve,
)
from arclab.decoders.grandparents import Eisner2g, Eisner2sg, Eisner3
from arclab.decoders.hill_climbing import Mst2
from arclab.decoders.lexicalised_cky import Cky
from arclab.decoders.mildly_crossing import Mh4
from arclab.decoders.reading import Chart, fill_chart
from arclab.decoders.siblings import Eisner2
from arclab.decoders.spanning import Mst

__all__ = [
    "Chart",
    "ChartDecoder",
    "Cky",
    "Cube",
    "Decoder",
    "Distribution",
    "Dual2",
    "Dual3",
    "Eisner1",
    "Eisner2",
    "Eisner2g",
    "Eisner2sg",
    "Eisner3",
    "ExactChartDecoder",
    "ExactDecoder",
    "Mh4",
    "Mst",
    "Mst2",
    "Scores",
    "Solution",
    "best",
    "cky",
    "distribution",
    "dual2",
    "dual3",
    "eisner1",
    "eisner2",
    "eisner2g",
    "eisner3",
    "fill_chart",
    "k_best",
    "marginals",
    "mh4",
    "mst",
    "mst2",
    "solve",
]
