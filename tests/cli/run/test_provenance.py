from arclab.cli.run import provenance

PARAMS, HASHES = {"seed": "1", "data.root": "here", "sweep.objective": "dev_las"}, {"train": "a"}


def test_parameters_read_as_overrides():
    config = {"scorer": {"_target_": "x", "without": ["a", "b"], "on": True}, "root": None}
    params = provenance.parameters(config, dict.fromkeys(provenance.GROUPS, "chosen"))
    expected = {"scorer.without": "[a,b]", "scorer.on": "true", "root": "null"}
    assert params == expected | dict.fromkeys(provenance.GROUPS, "chosen")


def test_the_fingerprint_changes_with_settings_data_and_code_only(monkeypatch):
    original = provenance.fingerprint(PARAMS, HASHES)
    moved = PARAMS | {"data.root": "there", "sweep.objective": "dev_uas"}
    assert provenance.fingerprint(moved, HASHES) == original
    assert provenance.fingerprint(PARAMS | {"seed": "2"}, HASHES) != original
    assert provenance.fingerprint(PARAMS, {"train": "b"}) != original
    monkeypatch.setattr(provenance, "source_hash", lambda: "edited")
    assert provenance.fingerprint(PARAMS, HASHES) != original
