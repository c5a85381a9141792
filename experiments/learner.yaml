# @package _global_
# What do averaging, a margin and MIRA's step size each remove?
defaults:
  - override /decoder: eisner1

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      learner: perceptron,margin_perceptron,mira,crf
      learner.average: false,true
      seed: 1,2,3
