# @package _global_
defaults:
  - override /encoder: mbert
  - override /decoder: eisner1
  - override /scorer: biaffine
  - override /learner: neural
