import sys
from pathlib import Path

from arclab.cli.run.inputs import plugins_hash

PLUGIN = """
from arclab.decoders import Mst
from my_constants import REACH

class Mine(Mst):
    reach = REACH
"""


def test_the_hash_follows_a_plug_in_and_what_it_imports_but_nothing_else(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    Path("my_decoder.py").write_text(PLUGIN)
    Path("my_constants.py").write_text("REACH = 3")
    config = {"decoder": {"_target_": "my_decoder.Mine"}}
    hashes = [plugins_hash(config)]
    for name in ("unrelated.py", "my_constants.py", "my_decoder.py"):
        with Path(name).open("a") as file:
            file.write("\nedited = True")
        hashes.append(plugins_hash(config))
    del sys.modules["my_decoder"], sys.modules["my_constants"]
    assert hashes[0] == hashes[1]
    assert len(set(hashes)) == 3
    assert plugins_hash({"decoder": {"_target_": "arclab.decoders.Mst"}}) is None
