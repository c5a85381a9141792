# @package _global_
defaults:
  - override /encoder: minilm
  - override /decoder: eisner1
  - override /scorer: biaffine
  - override /learner: neural
