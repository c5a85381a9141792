_target_: arclab.decoders.Eisner2sg
single_root: true
