import json

from arclab.tracking.identity import Identity, ScoredSet, settings_among

PARAMS = {"data": "files", "data.train": "a", "data.train_fraction": "1.0", "seed": "1"}


def identity(params=(), idle=(), **hashes):
    """With `idle=None`, a run as arclab 0.2 recorded it."""
    tags = {f"arclab.{k}_hash": v for k, v in ({"train": "A", "dev": "D"} | hashes).items()}
    tags |= {"arclab.treebank": "tb"}
    tags |= {} if idle is None else {"arclab.inapplicable": json.dumps(list(idle))}
    return Identity(PARAMS | dict(params), tags, {"train_words": 9})


def column(key, *runs):
    return [dict(row).get(key) for row in settings_among(runs, "dev")]


def test_the_fingerprint_follows_settings_and_contents_but_not_places():
    model = {"start_from": "m"}
    same = [
        identity(model, start_from="1"),
        identity({"start_from": "copy", "data.train": "moved"}, start_from="1"),
        identity(model | {"sweep.objective": "dev_uas"}, start_from="1"),
        identity(model | {"pruner.heads": "1"}, ["pruner.heads"], start_from="1"),
    ]
    others = [
        identity(model, start_from="2"),
        identity(model | {"seed": "2"}, start_from="1"),
        identity(model | {"pruner.heads": "1"}, start_from="1"),
        *(identity(model, start_from="1", **{key: "x"}) for key in ("train", "code", "plugins")),
    ]
    assert len({run.fingerprint for run in same}) == 1
    assert len({run.fingerprint for run in same + others}) == 1 + len(others)


def test_half_of_another_file_is_not_shown_as_a_fraction_of_the_first():
    half = {"data.train_fraction": "0.5"}
    big = half | {"data.train": "big"}
    for idle, source in (((), {"source": "B"}), (None, {})):
        runs = identity(idle=idle), identity(big, idle, train="b", **source)
        assert column("data.train", *runs) == ["a", "big"]
    assert column("data.train", identity(), identity(half, train="a", source="A")) == [None] * 2
    assert column("data.train", identity(idle=None), identity(half, None, train="a")) == [None] * 2


def test_an_input_counts_by_its_content():
    runs = [identity({"start_from": p}, start_from=h) for p, h in ("m1", "m2", "x1", "y3")]
    assert column("start_from", *runs) == ["m#1", "m#2", "m#1", "y"]
    assert column("plugins", identity(plugins="1"), identity(plugins="2")) == ["#1", "#2"]


def test_treebanks_with_their_own_dev_sets_share_a_row():
    other = identity({"data.train": "b"}, train="B", dev="E")
    assert len(set(settings_among([identity(), other], "dev"))) == 1


def test_a_run_of_the_last_release_is_a_seed_of_the_same_row():
    settings = {"pruner.heads": "10", "data.by_document": "false"}
    old = identity(settings, None)
    new = identity(settings | {"seed": "2", "data.folds": "null"}, settings, source="A")
    assert len(set(settings_among([old, new], "dev"))) == 1
    assert old.inapplicable == ["pruner.heads"]
    assert (old.sets("dev"), old.sets("test")) == ([ScoredSet("dev", "tb", "D", "D")], [])
