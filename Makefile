PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
ENGINE := $(wildcard nmt/engines/native/c/*)
KERNELS := $(wildcard nmt/training/step/native/c/*)
C_FILES := $(ENGINE) $(KERNELS) tests/engines/compare_kernels.c
WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wmissing-prototypes -Werror
SANITIZED := build/sanitized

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

# The compiled code's tests, under the address and undefined-behaviour sanitizers. Python itself is
# not built with them, so their library must be loaded first, and that is done only on Linux.
ifeq ($(shell uname),Linux)
test-sanitized: $(SANITIZED)/_core.so $(SANITIZED)/_kernels.so
	LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so.6)" \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 NMT_SANITIZED_MODULES=$(SANITIZED) \
	$(BIN)/pytest -q --capture=sys tests/engines/test_native.py tests/training/step/test_kernels.py
endif

$(SANITIZED)/_core.so: $(ENGINE)
$(SANITIZED)/_kernels.so: $(KERNELS) $(filter %.h %/arena.c,$(ENGINE))
$(SANITIZED)/%.so: | .venv/.installed-dev
	@mkdir -p $(@D)
	$(CC) -std=c11 -O1 -g $(WARNINGS) -fsanitize=address,undefined,float-cast-overflow \
	-fno-sanitize-recover=all -fPIC -shared -Inmt/engines/native/c $(filter %.c,$^) -lm -o $@ \
	-isystem "$$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("include"))')"

format: .venv/.installed-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(C_FILES)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: setup.cfg setup.py constraints.txt $(ENGINE) $(KERNELS) | $(BIN)/python
	$(INSTALL) -e .
	@$(BIN)/python -m compileall -q nmt
	@touch $@

.venv/.installed-dev: setup.cfg setup.py constraints.txt $(ENGINE) $(KERNELS) | $(BIN)/python
	@find nmt -name '*.so' -delete  # a failed build is no error to pip, and would leave the old one
	$(INSTALL) -e '.[dev,serve]'
	$(BIN)/python -c 'import nmt.engines.native._core, nmt.training.step.native._kernels'
	@$(BIN)/python -m compileall -q nmt
	@touch $@ .venv/.installed
