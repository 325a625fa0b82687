"""What a long run says of its time."""

from types import SimpleNamespace

from endiff.cli.output import progress


def test_the_time_of_a_run_includes_its_silent_start(monkeypatch, capsys):
    clock = SimpleNamespace(now=100.0)
    for module in ("endiff.progress", "endiff.cli.output"):
        monkeypatch.setattr(f"{module}.time", SimpleNamespace(monotonic=lambda: clock.now))
    with progress("Checking") as advance:
        for part in (0, 0.5, 1):
            clock.now = 100 + 8 * part
            advance(part)
    assert capsys.readouterr().err == "endiff: Checking ...\nendiff: Checking: done in 8 s\n"
