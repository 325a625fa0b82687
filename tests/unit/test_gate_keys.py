"""What the gate's second judgement makes of the settings and `ENDIFF:` keys that a change edits."""

import pytest
from endiff.cases.directives import Directives
from endiff.config.project import Config
from endiff.gate import keys
from endiff.gate.keys import Role, settings_with, strict_directives, strict_settings
from repository_changes import KEYS, SETTINGS


def spelled(names):
    return {name.replace("_", "-") for name in names}


def test_every_setting_and_key_is_classified():
    """Give a new one its row in gate/keys.py."""
    assert keys.SETTINGS.keys() == Config.model_fields.keys()
    assert keys.DIRECTIVES.keys() == Directives.model_fields.keys()


def test_the_search_edits_every_key_and_every_setting_that_selects_or_judges():
    assert spelled(Directives.model_fields) == KEYS.keys()
    assert spelled(settings_with(Role.SELECTS, Role.JUDGES)) <= SETTINGS.keys()


def test_what_has_no_row_keeps_the_value_of_the_base(monkeypatch):
    monkeypatch.delitem(keys.SETTINGS, "substitutions")
    monkeypatch.delitem(keys.DIRECTIVES, "cause")
    assert strict_settings(Config(substitutions={"a": "b"}), Config()) == Config()
    assert strict_directives(Directives(cause=("a",)), Directives(), ()) == Directives()


def test_the_tools_are_the_changes_and_the_rules_the_bases():
    head = Config.model_validate({"mlir": 22, "blob-order": "host", "targets": ["s390x"], "sharpen": True})
    strict = strict_settings(head, Config.model_validate({"targets": ["sparc"], "execute": True}))
    assert (strict.mlir, strict.blob_order, strict.targets) == (22, "little", ("s390x", "sparc"))
    assert strict.sharpen
    assert strict.execute


def by_order(little, big):
    return {"little": little, "big": big}


@pytest.mark.parametrize(
    ("base", "head", "strict"),
    [
        (None, by_order("1", "2"), None),
        ("1", None, "1"),
        ("1", "2", "2"),
        ("1", by_order("1", "2"), "1"),
        ("1", by_order("3", "2"), "1"),
        (by_order("1", "2"), by_order("1", "3"), by_order("1", "2")),
        (by_order("1", "2"), by_order("3", "4"), by_order("3", "4")),
    ],
)
def test_a_stated_value_follows_its_test_and_excuses_no_byte_order(base, head, strict):
    def stating(value):
        return Directives.model_validate({"expect": {"@w": value}, "run": {"result": value}} if value else {})

    assert strict_directives(stating(head), stating(base), ()) == stating(strict)


@pytest.mark.parametrize(
    ("named", "of_run", "strict"),
    [("x86_64", ("sparc",), {"x86_64", "sparc"}), ("x86_64", (), {"x86_64", "s390x"}), ("sparc", (), {"sparc"})],
)
def test_a_test_that_names_its_targets_keeps_those_that_it_would_have_had(named, of_run, strict):
    assert set(strict_directives(Directives(targets=(named,)), Directives(), of_run).targets) == strict
