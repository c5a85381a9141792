# @package _global_
# That network in a beam, which adds up its log-probabilities.
defaults:
  - override /decoder: arc_standard
  - override /learner: neural
