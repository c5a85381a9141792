# @package _global_
# A random fifth of the training documents is labelled. What do the words of the rest remove?
defaults:
  - override /tags: predicted

data:
  train_fraction: 0.2
  by_document: true

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      system: weiss_greedy,weiss
      tritraining.text: null,unused
      seed: 1,2,3
