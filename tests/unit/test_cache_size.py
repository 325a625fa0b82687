"""The cache keeps to its size, and lists its folder only when it may have outgrown it."""

import os

from endiff.run.cache import StepCache
from endiff.run.jobs import Result

BLOCK = 4096


def test_a_long_run_lists_the_folder_only_when_it_fills_up(tmp_path, monkeypatch):
    listings, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda folder: listings.append(folder) or scandir(folder))
    (tmp_path / "of-an-earlier-run").write_text("")
    cache, counts = StepCache(tmp_path, 5 * BLOCK), []
    for number in range(7):
        cache.put(str(number), Result(0))
        cache.trim()
        counts.append((len(listings), len(list(scandir(tmp_path)))))
    assert counts == [(1, 2), (1, 3), (1, 4), (1, 5), (2, 4), (2, 5), (3, 4)]
