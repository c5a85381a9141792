_target_: arclab.decoders.Eisner1
single_root: true
