# @package _global_
# Does MIRA gain from more rivals, with a loss-augmented search and without one?
defaults:
  - override /decoder: eisner1

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      learner.augment: 0.0,1.0
      learner.k: 1,5,10
      seed: 1,2,3
