# @package _global_
defaults:
  - override /encoder: xlmr
  - override /decoder: eisner2sg
  - override /scorer: biaffine
  - override /learner: neural
