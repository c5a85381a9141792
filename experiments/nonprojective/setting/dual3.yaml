# @package _global_
defaults:
  - override /decoder: dual3
