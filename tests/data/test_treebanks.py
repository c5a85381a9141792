import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from arclab.data.treebanks import Files, Sample, UniversalDependencies
from arclab.errors import ArclabError


def conllu(*numbers):
    return "".join(f"1\tw{number}\t_\tX\t_\t_\t0\troot\t_\t_\n\n" for number in numbers)


def numbers(sentences):
    return [int(sentence.forms[0][1:]) for sentence in sentences]


def saved(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text.encode())
    return name


def test_a_treebank_without_dev_lends_every_tenth_sentence():
    treebank = Files(saved("a.conllu", conllu(*range(30)))).load()
    assert numbers(treebank.dev) == [0, 10, 20]
    assert numbers(treebank.train) == [number for number in range(30) if number % 10]
    assert list(treebank.hashes()) == ["train", "dev"]


def test_fractions_are_nested_and_leave_dev_alone():
    path = saved("a.conllu", conllu(*range(100)))
    tiny, half, whole = (Files(path, train_fraction=part).load() for part in (0.001, 0.5, 1))
    assert [len(treebank.train) for treebank in (tiny, half, whole)] == [1, 45, 90]
    assert set(numbers(tiny.train)) < set(numbers(half.train)) < set(numbers(whole.train))
    assert numbers(half.train) == sorted(numbers(half.train)) != numbers(whole.train)[:45]
    assert tiny.hashes()["dev"] == whole.hashes()["dev"]
    assert half.hashes()["train"] != whole.hashes()["train"]


def test_hashes_follow_the_sentences_not_the_bytes():
    text = conllu(1, 2, 3)
    unix, windows = saved("a", text), saved("b", "\ufeff" + text.replace("\n", "\r\n"))
    assert Files(unix).load().hashes() == Files(windows).load().hashes()
    assert Files(unix).load().hashes() != Files(saved("c", conllu(1, 2, 4))).load().hashes()


@pytest.mark.parametrize("fraction", [0, -1, 1.5, float("nan")])
def test_a_fraction_outside_the_unit_interval_is_refused(fraction):
    with pytest.raises(ArclabError, match="above 0 and at most 1"):
        Sample(train_fraction=fraction)


def test_too_little_data_is_refused():
    with pytest.raises(ArclabError, match="empty: it holds no sentences"):
        Files(saved("a", conllu(1, 2)), dev=saved("empty", "")).load()
    with pytest.raises(ArclabError, match="one sentence is too few"):
        Files(saved("one", conllu(1))).load()


@pytest.mark.parametrize(
    ("path", "name"),
    [("x/wo_wtb-ud-train.conllu.gz", "wo_wtb"), ("poems/train.conllu", "poems"), ("a.txt", "a")],
)
def test_files_get_a_short_name(path, name):
    assert Files(path).name == name


def test_a_training_set_in_parts_is_read_in_order():
    for part, text in {"train-b": conllu(3), "train-a": conllu(1, 2), "dev": conllu(4)}.items():
        saved(f"ud/UD_X-Y/x_y-ud-{part}.conllu", text)
    treebank = UniversalDependencies("UD_X-Y", root="ud").load()
    assert (numbers(treebank.train), numbers(treebank.dev), treebank.test) == ([1, 2, 3], [4], [])
    assert treebank.name == "X-Y"


def test_a_missing_treebank_or_training_file_is_explained():
    saved("ud/UD_X-PUD/x_pud-ud-test.conllu", conllu(1))
    with pytest.raises(ArclabError, match=r"no training file.*data.test=UD_X-PUD"):
        UniversalDependencies("UD_X-PUD", root="ud").load()
    with pytest.raises(ArclabError, match="no treebank UD_Z; it has UD_X-PUD"):
        UniversalDependencies("UD_Z", root="ud").load()


def archive(**files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as members:
        for name, text in files.items():
            members.writestr(f"UD_X-Y-r2.16/{name}", text)
    return buffer.getvalue()


GOOD = archive(
    **{
        "x_y-ud-train.conllu": conllu(1, 2),
        "x_y-ud-dev.conllu": conllu(3),
        "LICENSE.txt": "free",
        "not-to-release/x_y-ud-test.conllu": conllu(9),
    }
)


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A loopback server that answers every request with `mirror.answer`."""
    monkeypatch.setattr("arclab.data.ud.user_cache_path", lambda _: tmp_path / "cache")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            status, body, promised = server.answer
            self.send_response(status)
            self.send_header("Content-Length", str(promised or len(body)))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.answer = [], (200, GOOD, None)
        server.source = UniversalDependencies(
            "UD_X-Y", url=f"http://127.0.0.1:{server.server_port}"
        )
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_treebank_is_downloaded_once(mirror):
    first, second = mirror.source.load(), mirror.source.load()
    assert mirror.requests == ["/UD_X-Y/archive/refs/tags/r2.16.zip"]
    assert first == second
    assert (numbers(first.train), numbers(first.dev), first.test) == ([1, 2], [3], [])
    assert Path("cache/ud/r2.16/UD_X-Y/LICENSE.txt").read_text() == "free"


@pytest.mark.parametrize(
    "answer",
    [
        pytest.param((404, b"", None), id="not found"),
        pytest.param((200, GOOD[:200], len(GOOD)), id="cut off"),
        pytest.param((200, b"<html>Log in to the Wi-Fi</html>", None), id="a web page"),
        pytest.param((200, GOOD.replace(b"w3", b"w4"), None), id="a changed byte"),
        pytest.param((200, archive(**{"README.md": ""}), None), id="no treebank inside"),
    ],
)
def test_a_broken_download_is_not_kept(mirror, answer):
    mirror.answer = answer
    with pytest.raises(ArclabError, match="cannot download UD_X-Y"):
        mirror.source.load()
    assert {path.name for path in Path("cache/ud/r2.16").iterdir()} <= {"UD_X-Y.lock"}
    mirror.answer = (200, GOOD, None)
    assert numbers(mirror.source.load().dev) == [3]


def test_a_name_that_is_no_treebank_is_not_requested(mirror):
    with pytest.raises(ArclabError, match="a name like UD_English-EWT"):
        UniversalDependencies("../English", url=mirror.source.url).load()
    assert mirror.requests == []


def test_latin_perseus_lends_its_dev_set(treebanks):
    treebank = UniversalDependencies("UD_Latin-Perseus", root=str(treebanks)).load()
    assert sum(map(len, treebank.train + treebank.dev)) == 18259
    assert len(treebank.train) / len(treebank.dev) == pytest.approx(9, abs=0.1)
