"""The sample knowledge base that the demo reads: the help centre of a fictional e-bike subscription company."""

from pathlib import Path


def sample_folder() -> Path:
    return Path(__file__).parent / "sample"
