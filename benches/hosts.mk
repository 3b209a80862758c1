# The cost of C++ and of the command over the C ABI. `make bench` includes it unless ARGS chooses workloads.

.PHONY: bench-hosts
bench: $(if $(ARGS),,bench-hosts)
lint: target/bench/hosts.o

bench-hosts: target/bench/hosts target/venv/.installed
	FOREBAY_LIBRARY=$(abspath $(LIBDIR))/libforebay.so $(VENV)/python -m benches.hosts $(ARGS)

target/bench/hosts.o: benches/hosts.cpp $(CPP_HEADERS)
	@mkdir -p $(@D)
	$(CXX) $(CPP_FLAGS) -O2 -c $< -o $@

target/bench/hosts: target/bench/hosts.o | library
	$(CXX) $< $(CPP_LIBS) -o $@
