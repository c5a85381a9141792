# @package _global_
# What does each doubling of the perceptron's beam remove?
defaults:
  - override /decoder: arc_standard
  - override /learner: neural_perceptron

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      decoder.beam: 1,2,4,8,16
      seed: 1,2,3
