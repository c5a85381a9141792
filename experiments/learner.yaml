# @package _global_
# What do averaging, a margin and MIRA's step size each remove?
defaults:
  - override /decoder: eisner1

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      learner: perceptron,margin_perceptron,mira,crf
      +experiment/learner/averaging: none,even,late
      seed: 1,2,3
