# The C++ examples and tests. Arrow C++ comes from pyarrow's wheel, and DuckDB from conda-forge unless DUCKDB names a
# directory with include/duckdb.h and lib/libduckdb.so.

DUCKDB ?= target/duckdb
PYARROW = $(shell $(VENV)/python -c 'import sysconfig; print(sysconfig.get_path("platlib"))')/pyarrow

CPP_HEADERS := include/forebay.h bindings/cpp/forebay.hpp
CPP_FLAGS = -std=c++17 $(WARNINGS) -Wshadow $(CXXFLAGS) -Iinclude -Ibindings/cpp
CPP_LIBS = -L$(LIBDIR) -lforebay -Wl,-rpath,'$$ORIGIN/../$(PROFILE)'
ARROW_FLAGS = -isystem $(PYARROW)/include
ARROW_LIBS = $(wildcard $(PYARROW)/libarrow.so.*) -Wl,-rpath,$(PYARROW)
CPP_SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all

.PHONY: cpp-examples cpp-tests
cpp-examples: target/examples/arrow target/examples/maxcompute target/examples/duckdb
cpp-tests: cpp-examples target/cpp/tests
test: cpp-tests

target/duckdb/include/duckdb.h:
	micromamba create --quiet --yes --prefix $(abspath target/duckdb) --channel conda-forge libduckdb-devel=0.10.3

target/examples/arrow target/examples/maxcompute: target/examples/%: examples/%.cpp $(CPP_HEADERS) | library target/venv/.installed
	@mkdir -p $(@D)
	$(CXX) $(CPP_FLAGS) $(ARROW_FLAGS) $< $(CPP_LIBS) $(ARROW_LIBS) -o $@

target/examples/duckdb: examples/duckdb.cpp $(CPP_HEADERS) | library $(DUCKDB)/include/duckdb.h
	@mkdir -p $(@D)
	$(CXX) $(CPP_FLAGS) -isystem $(DUCKDB)/include $< $(CPP_LIBS) $(DUCKDB)/lib/libduckdb.so \
		-Wl,-rpath,$(abspath $(DUCKDB))/lib -o $@

# One unit, since the headers of Arrow and GoogleTest take most of the time.
target/cpp/tests: $(wildcard tests/cpp/*) $(CPP_HEADERS) | library target/venv/.installed
	@mkdir -p $(@D)
	printf '#include "%s"\n' $(filter %.cpp,$^) | $(CXX) $(CPP_FLAGS) $(CPP_SANITIZERS) $(ARROW_FLAGS) -I. -x c++ - \
		-x none $(CPP_LIBS) $(ARROW_LIBS) -lgtest -lgtest_main -o $@
