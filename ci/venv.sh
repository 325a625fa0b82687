# shellcheck shell=sh disable=SC2154
# Sourced by the scripts of a checkout, with $top set: makes .venv on first use, and again when pyproject.toml changes.
# The argument is what pip installs: "." or ".[dev]". PYTHON names the Python to make it with.
use_venv() {
  stamp="$top/.venv/installed-$(printf %s "$1" | tr -cd '[:lower:]')"
  if ! cmp -s "$top/pyproject.toml" "$stamp"; then
    echo "Installing endiff into $top/.venv ..." >&2
    if ! is_usable "$top/.venv/bin/python" pip; then
      make_venv "$top/.venv"
    fi
    (cd "$top" && .venv/bin/python -m pip install --quiet --disable-pip-version-check --editable "$1" >&2) || exit 3
    cp "$top/pyproject.toml" "$stamp"
  fi
}

make_venv() {
  if ! is_usable "${PYTHON:-python3}" sys; then
    echo "endiff needs Python 3.11 or later, which '${PYTHON:-python3}' is not. Set PYTHON to one, such as python3.11." >&2
    exit 3
  fi
  "${PYTHON:-python3}" -m venv --clear "$1" >&2 || {
    echo "endiff needs Python's venv module; on Debian and Ubuntu, install python3-venv or python3.11-venv." >&2
    exit 3
  }
}

# Whether the Python $1 is new enough, and has the module $2.
is_usable() {
  "$1" -c "import sys, $2; sys.exit(sys.version_info < (3, 11))" 2>/dev/null
}
