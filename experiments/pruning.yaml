# @package _global_
# What does pruning cost in accuracy, and buy in speed?
defaults:
  - override /decoder: eisner3

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      pruner: "{enabled:false},{heads:10},{heads:5},{heads:2}"
      seed: 1,2,3
