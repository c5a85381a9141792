# @package _global_
defaults:
  - override /encoder: xlmr
  - override /decoder: eisner2
  - override /scorer: biaffine
  - override /learner: neural
