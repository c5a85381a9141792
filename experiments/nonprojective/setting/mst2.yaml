# @package _global_
defaults:
  - override /decoder: mst2
