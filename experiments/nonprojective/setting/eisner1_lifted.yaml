# @package _global_
defaults:
  - override /decoder: eisner1

pseudo_projective: true
