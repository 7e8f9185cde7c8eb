# The checks of `make lint`, run from .venv so that they have the versions in constraints.txt.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --force-exclude
        language: unsupported
        types_or: [python, jupyter]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: unsupported
        types_or: [python, jupyter, markdown]
      - id: mypy
        name: mypy
        entry: .venv/bin/mypy
        language: unsupported
        types: [python]
        pass_filenames: false
      - id: import-linter
        name: import contracts
        entry: .venv/bin/lint-imports
        language: unsupported
        types_or: [python, toml]
        pass_filenames: false
