import pytest


@pytest.fixture(scope="session")
def spacy_models():
    from remand.schemas.errors import RemandError
    from remand.workers.review.checks.graphs.spacy_models import fetch_spacy_models

    try:
        fetch_spacy_models()
    except RemandError as error:
        pytest.skip(str(error))
