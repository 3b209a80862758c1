# The benchmarks that have a C++ host. `make bench` includes bench-hosts unless ARGS chooses workloads.

BENCH_PROGRAMS := target/bench/hosts target/bench/many_buckets

.PHONY: bench-hosts bench-limits
bench: $(if $(ARGS),,bench-hosts)
lint: $(BENCH_PROGRAMS:=.o)

bench-hosts: target/bench/hosts target/venv/.installed
	FOREBAY_LIBRARY=$(abspath $(LIBDIR))/libforebay.so $(VENV)/python -m benches.hosts $(ARGS)

bench-limits: target/bench/many_buckets target/venv/.installed
	FOREBAY_LIBRARY=$(abspath $(LIBDIR))/libforebay.so $(VENV)/python -m benches.limits $(ARGS)

$(BENCH_PROGRAMS:=.o): target/bench/%.o: benches/%.cpp $(CPP_HEADERS)
	@mkdir -p $(@D)
	$(CXX) $(CPP_FLAGS) -O2 -c $< -o $@

$(BENCH_PROGRAMS): %: %.o | library
	$(CXX) $< $(CPP_LIBS) -o $@
