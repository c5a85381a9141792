# @package _global_
# What does each kind of part remove? All five decoders search behind the same pruner.
pruner:
  enabled: true

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      decoder: eisner1,eisner2,eisner2g,eisner2sg,eisner3
      seed: 1,2,3
