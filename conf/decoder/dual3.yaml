_target_: arclab.decoders.Dual3
single_root: true
iterations: 500 # the most for one sentence; then the best tree so far must do
