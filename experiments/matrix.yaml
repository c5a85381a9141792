# @package _global_
# Graph or transition, linear or neural, first to third order: what does each cost and buy?
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      learner: mira,neural
      decoder: eisner1,eisner2,eisner3,arc_standard
      seed: 1,2,3
