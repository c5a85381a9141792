# @package _global_
# The network of Weiss et al. 2015, alone.
defaults:
  - override /decoder: arc_standard
  - override /learner: neural

decoder:
  beam: 1
