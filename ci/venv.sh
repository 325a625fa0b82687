# Sourced by the scripts of a checkout, with $top set: makes .venv on first use, and again when pyproject.toml changes.
# The argument is what pip installs: "." or ".[dev]".
use_venv() {
  stamp="$top/.venv/installed-$(printf %s "$1" | tr -cd a-z)"
  if ! cmp -s "$top/pyproject.toml" "$stamp"; then
    echo "Installing endiff into $top/.venv ..." >&2
    python3 -m venv "$top/.venv" >&2 || {
      echo "endiff needs Python 3.11 or later with venv; on Debian and Ubuntu, install python3-venv." >&2
      exit 3
    }
    (cd "$top" && .venv/bin/python -m pip install --quiet --disable-pip-version-check --editable "$1" >&2) || exit 3
    cp "$top/pyproject.toml" "$stamp"
  fi
}
