# @package _global_
# From raw text to full CoNLL-U with linear models. It downloads nothing.
defaults:
  - override /tokens: predicted
  - override /tags: all
  - override /decoder: eisner2sg
  - override /learner: mira

pseudo_projective: true
