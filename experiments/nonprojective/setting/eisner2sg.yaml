# @package _global_
defaults:
  - override /decoder: eisner2sg
