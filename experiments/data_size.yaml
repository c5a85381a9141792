# @package _global_
# What does each doubling of the training set remove?
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data.train_fraction: 0.125,0.25,0.5,1.0
      seed: 1,2,3
