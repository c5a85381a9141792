# @package _global_
defaults:
  - override /decoder: mh4
