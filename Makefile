CARGO ?= cargo
CFLAGS ?= -O2
WARNINGS := -Wall -Wextra -Werror -pedantic
VENV := target/venv/bin

# PROFILE=debug builds faster, and runs slower.
PROFILE ?= release
CARGO_FLAGS := --locked $(if $(filter release,$(PROFILE)),--release)
LIBDIR := target/$(PROFILE)

.DEFAULT_GOAL := library
.PHONY: library demo test lint lint-rust bench bench-cloud generate

include tests/deps.mk benches/bench.mk bindings/cpp/cpp.mk bindings/java/java.mk packaging/install.mk benches/hosts.mk
include bindings/flink/flink.mk benches/jvm/jvm.mk

# Programs look for the library under its soname.
library:
	$(CARGO) build $(CARGO_FLAGS)
	@ln -sf libforebay.so $(LIBDIR)/libforebay.so.1

target/examples/%: examples/%.c include/forebay.h | library
	@mkdir -p $(@D)
	$(CC) -std=c99 $(WARNINGS) $(CFLAGS) -Iinclude $< -L$(LIBDIR) -lforebay -Wl,-rpath,'$$ORIGIN/../$(PROFILE)' -o $@

demo: target/examples/streaming_table
	@warehouse=$$(mktemp -d) && trap 'rm -rf "$$warehouse"' EXIT && $< "$$warehouse"

# The unit tests share the dependencies' build, and would take longer to optimize than to run.
test: target/examples/streaming_table target/examples/plain_files test-deps
	$(CARGO) test $(CARGO_FLAGS) --lib --config profile.release.package.forebay.opt-level=0
	$(CARGO) test $(CARGO_FLAGS) --test rust
	FOREBAY_LIBRARY=$(abspath $(LIBDIR))/libforebay.so $(VENV)/pytest -q --numprocesses 2 --dist loadfile $(ARGS)

lint-rust:
	$(CARGO) fmt --check
	$(CARGO) clippy --locked --all-targets -- -D warnings

lint: lint-rust test-deps bench-deps
	$(CXX) -std=c++11 $(WARNINGS) -fsyntax-only -x c++ include/forebay.h
	$(VENV)/ruff check
	$(VENV)/ruff format --check
	$(VENV)/mypy --strict --follow-imports=silent benches tests/python/fakes

bench: library bench-deps
	$(CARGO) build --locked --release --example bare
	$(VENV)/python -m benches $(ARGS)
	$(if $(ARGS),,$(MAKE) bench-cloud)

bench-cloud: library test-deps
	$(VENV)/python -m benches.cloud $(ARGS)

# Writes include/forebay.h and the docs' tables of options from the source, and records the ABI's additions.
generate: | target/venv/.installed
	FOREBAY_GENERATE=1 $(CARGO) test --locked --test rust generated
	PYTHONPATH=tests/python $(VENV)/python -m support.abi
