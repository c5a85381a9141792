# @package _global_
# Which of MIRA's settings suit this treebank? It needs the `optuna` extra.
defaults:
  - override /hydra/sweeper: optuna

hydra:
  mode: MULTIRUN
  sweeper:
    n_trials: 30
    n_jobs: 1 # trials chosen at a time; raise it with a launcher that runs them side by side
    sampler:
      seed: 1
    params:
      learner.max_step: tag(log, interval(0.001, 1.0))
      learner.augment: interval(0.0, 2.0)
      learner.recency: range(0, 6)
      learner.epochs: range(3, 15)
