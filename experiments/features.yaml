# @package _global_
# What does it cost to leave out one group of arc features?
defaults:
  - override /decoder: eisner1

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      scorer.without: "[],[unigram],[bigram],[affix],[morphology],[context],[between]"
      seed: 1,2,3
