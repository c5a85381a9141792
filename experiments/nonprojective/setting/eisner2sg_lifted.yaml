# @package _global_
defaults:
  - override /decoder: eisner2sg

pseudo_projective: true
