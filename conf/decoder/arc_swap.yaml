_target_: arclab.transitions.ArcSwap
single_root: true
beam: 8 # 1 is greedy
update: null # early (the default for neural_perceptron) or max_violation (for the linear scorer)
