PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
ENGINE := $(wildcard nmt/engines/native/c/*)
C_FILES := $(ENGINE) tests/engines/compare_kernels.c
WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wmissing-prototypes -Werror
SANITIZED := build/sanitized/_core.so

.PHONY: demo test test-sanitized format

demo: .venv/.installed
	@PATH="$(CURDIR)/$(BIN):$$PATH" bash demo/run.sh

test: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/clang-format --dry-run --Werror $(C_FILES)
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy & checker=$$!; $(MAKE) --no-print-directory test-sanitized && wait $$checker
	$(BIN)/pytest -q -n 2 --dist worksteal

# The native engine's tests, under the address and undefined-behaviour sanitizers. Python itself is
# not built with them, so their library must be loaded first, and that is done only on Linux.
ifeq ($(shell uname),Linux)
test-sanitized: $(SANITIZED)
	LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so.6)" \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 NMT_SANITIZED_ENGINE=$(SANITIZED) \
	$(BIN)/pytest -q --capture=sys tests/engines/test_native.py
endif

$(SANITIZED): $(ENGINE) | .venv/.installed-dev
	@mkdir -p $(@D)
	$(CC) -std=c11 -O1 -g $(WARNINGS) -fsanitize=address,undefined,float-cast-overflow \
	-fno-sanitize-recover=all -fPIC -shared $(filter %.c,$(ENGINE)) -lm -o $@ \
	-isystem "$$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("include"))')"

format: .venv/.installed-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(C_FILES)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: setup.cfg setup.py constraints.txt $(ENGINE) | $(BIN)/python
	$(INSTALL) -e .
	@$(BIN)/python -m compileall -q nmt
	@touch $@

.venv/.installed-dev: setup.cfg setup.py constraints.txt $(ENGINE) | $(BIN)/python
	@rm -f nmt/engines/native/*.so  # a failed build is no error to pip, and would leave the old one
	$(INSTALL) -e '.[dev]'
	$(BIN)/python -c 'import nmt.engines.native._core'
	@$(BIN)/python -m compileall -q nmt
	@touch $@ .venv/.installed
