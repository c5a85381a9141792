"""Ablation reports and tree drawings. Import the submodule you need: some are slow to load."""
