# The optimiser of Weiss et al. 2015: averaged SGD with momentum, and L2 on the layers.
defaults:
  - neural
  - _self_

optimiser: momentum
rate: 0.015
batch_words: 64
weight_decay: 1.0e-4
