# @package _global_
# A fifth of the training sentences is labelled. If two parsers with XLM-R label the words of the
# rest, how much of their lead reaches the default linear parser?
defaults:
  - override /tags: predicted

data:
  train_fraction: 0.2

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      +experiment/distil/setting: student,taught,teacher
      seed: 1,2,3
