CARGO ?= cargo
CFLAGS ?= -O2
WARNINGS := -Wall -Wextra -Werror -pedantic
VENV := target/venv/bin

.DEFAULT_GOAL := library
.PHONY: library demo test lint bench generate

include tests/deps.mk benches/bench.mk

# Programs look for the library under its soname.
library:
	$(CARGO) build --release --locked
	@ln -sf libforebay.so target/release/libforebay.so.1

target/examples/%: examples/%.c include/forebay.h | library
	@mkdir -p $(@D)
	$(CC) -std=c99 $(WARNINGS) $(CFLAGS) -Iinclude $< -Ltarget/release -lforebay -Wl,-rpath,'$$ORIGIN/../release' -o $@

demo: target/examples/streaming_table
	@warehouse=$$(mktemp -d) && trap 'rm -rf "$$warehouse"' EXIT && $< "$$warehouse"

test: target/examples/streaming_table test-deps
	$(CARGO) test --locked
	$(VENV)/pytest -q $(ARGS)

lint: test-deps bench-deps
	$(CARGO) fmt --check
	$(CARGO) clippy --locked --all-targets -- -D warnings
	$(CXX) -std=c++11 $(WARNINGS) -fsyntax-only -x c++ include/forebay.h
	$(VENV)/ruff check
	$(VENV)/ruff format --check
	$(VENV)/mypy --strict --follow-imports=silent benches

bench: library bench-deps
	$(VENV)/python -m benches $(ARGS)

# Writes include/forebay.h and the tables of docs/options.md from the source.
generate:
	FOREBAY_GENERATE=1 $(CARGO) test --locked --test rust generated
