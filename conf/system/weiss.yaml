# @package _global_
# That network under a structured perceptron.
defaults:
  - override /decoder: arc_standard
  - override /learner: neural_perceptron
