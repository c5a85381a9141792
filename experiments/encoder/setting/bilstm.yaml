# @package _global_
defaults:
  - override /encoder: bilstm
  - override /decoder: eisner1
  - override /scorer: biaffine
  - override /learner: neural
