_target_: arclab.decoders.Eisner3
single_root: true
