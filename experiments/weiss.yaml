# @package _global_
# What do a second layer, a beam and the structured perceptron each remove (Weiss et al. 2015)?
defaults:
  - override /tags: predicted

report:
  baseline: [system=weiss_greedy]

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      system: chen_manning,weiss_greedy,weiss_beam,weiss
      seed: 1,2,3
