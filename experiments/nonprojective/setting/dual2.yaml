# @package _global_
defaults:
  - override /decoder: dual2
