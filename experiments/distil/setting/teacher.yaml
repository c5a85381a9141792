# @package _global_
defaults:
  - override /encoder: xlmr
  - override /decoder: mst
  - override /scorer: biaffine
  - override /learner: neural
