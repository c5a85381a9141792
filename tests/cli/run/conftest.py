import pytest

from arclab.cli.run import job


@pytest.fixture
def trained_once(monkeypatch, models={}):  # noqa: B006
    """Every run gets the model of the first one. It returns what each asked to be trained on."""
    asked, train = [], job.train

    def train_once(sentences, dev, **options):
        asked.append((sentences, dev, options))
        if not models:
            models["first"] = train(sentences, dev, **options)
        return models["first"]

    monkeypatch.setattr(job, "train", train_once)
    return asked
