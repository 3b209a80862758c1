# What `python -m benches` needs besides the library. Include this after tests/deps.mk; paths are relative to the
# repository's root.

BENCH_JAVA := $(wildcard benches/java/*.java)
BENCH_CLASSES := $(PAIMON_VERSIONS:%=target/bench/classes-%/Bench.class)

.PHONY: bench-deps
bench-deps: target/venv/.installed $(BENCH_CLASSES)

$(BENCH_CLASSES): target/bench/classes-%/Bench.class: $(BENCH_JAVA) target/paimon-%/.fetched
	rm -rf $(@D)
	javac -Xlint:all,-path,-classfile -Werror -proc:none -cp 'target/paimon-$*/*' -d $(@D) $(BENCH_JAVA)
