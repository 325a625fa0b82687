"""The cache keeps to its size, and lists its folder only when it may have outgrown it."""

import os

from endiff.digests import digest_of
from endiff.run.cache import StepCache
from endiff.run.jobs import Result

BLOCK = 4096


def test_a_long_run_lists_the_folder_only_when_it_fills_up(tmp_path, monkeypatch):
    listings, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda folder: listings.append(folder) or scandir(folder))
    StepCache(tmp_path, 5 * BLOCK).put(digest_of("of an earlier run"), Result(0))
    cache, counts = StepCache(tmp_path, 5 * BLOCK), []
    for number in range(7):
        cache.put(digest_of(str(number)), Result(0))
        cache.trim()
        counts.append((len(listings), len(list(scandir(tmp_path)))))
    assert counts == [(1, 2), (1, 3), (1, 4), (1, 5), (2, 4), (2, 5), (3, 4)]


def test_trimming_leaves_other_files_whatever_their_names(tmp_path):
    others = [tmp_path / "notes.txt", tmp_path / digest_of("a file that is named after its content")]
    for path in others:
        path.write_text("precious")
        os.utime(path, (1, 1))
    cache = StepCache(tmp_path, 3 * BLOCK)
    for number in range(7):
        cache.put(digest_of(str(number)), Result(-6))
        cache.trim()
    assert [path.read_text() for path in others] == ["precious"] * 2
    assert len(list(tmp_path.iterdir())) <= 3 + len(others)
