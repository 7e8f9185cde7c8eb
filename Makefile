PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: setup run test lint bench lock jdk-21 check-install check-arm

setup: $(VENV)/.installed
	@# A wrong HOTPLATE_JDK is reported, because installing another JDK would not fix it.
	@if [ -n "$$HOTPLATE_JDK" ]; then $(BIN)/hotplate jdk path >/dev/null; \
	else $(BIN)/hotplate jdk path --jdk 25 >/dev/null 2>&1 || $(BIN)/hotplate jdk install; fi
	@# Build the two start-up caches: Python's bytecode and the archive. Without the archive a run is only slower.
	@$(BIN)/python -m compileall -q asm templates jvm
	@$(BIN)/hotplate run -Xshare:dump >/dev/null || true

run: setup
	$(BIN)/hotplate jdk javac -d build/examples examples/*.java
	$(BIN)/hotplate run -cp build/examples Account

# Three workers keep two cores busy while tests sleep or wait for each other's fixtures.
test: lint jdk-21
	$(BIN)/pytest -n 3 --dist worksteal

# The second class library, which only the tests need.
jdk-21: setup
	@$(BIN)/hotplate jdk path --jdk 21 >/dev/null 2>&1 || $(BIN)/hotplate jdk install 21

check-install: setup
	$(BIN)/python -m tools.check_install

# Needs Debian's qemu-user and g++-aarch64-linux-gnu. It keeps what it downloads and builds in build/arm.
check-arm: setup
	$(BIN)/python -m tools.check_arm

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/mypy --platform darwin --exclude jvm/host/linux --follow-imports silent --cache-dir .mypy_cache/darwin
	$(BIN)/lint-imports

bench: setup
	$(BIN)/python -m tools.benchmark

# Pin the newest versions that pyproject.toml allows. A pylock.toml would also fix the download URLs and the platform.
lock: | $(BIN)/pip
	$(BIN)/pip lock --quiet --editable '.[dev]' --output pylock.toml
	$(BIN)/python -m tools.write_constraints pylock.toml constraints.txt
	rm pylock.toml

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15))' || \
		{ echo "Error: Hotplate needs Python 3.15 or later; name one with 'make PYTHON=...'" >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@
