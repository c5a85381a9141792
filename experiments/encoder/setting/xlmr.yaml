# @package _global_
defaults:
  - override /encoder: xlmr
  - override /decoder: eisner1
  - override /scorer: biaffine
  - override /learner: neural
