# The benchmarks of the JVM binding and of the Flink connector. `make bench` runs them too, unless it is given ARGS.

.PHONY: bench-java bench-flink
bench: $(if $(ARGS),,bench-java bench-flink)
lint: target/bench/binding/Binding.class target/bench/flink/FlinkSql.class

bench-java: target/bench/binding/Binding.class bench-deps
	$(VENV)/python -m benches.jvm java $(ARGS)

bench-flink: target/bench/flink/FlinkSql.class target/bench/paimon-flink/.fetched bench-deps
	$(VENV)/python -m benches.jvm flink $(ARGS)

target/bench/binding/Binding.class: benches/jvm/Binding.java benches/jvm/Driver.java target/jars/forebay.jar
	$(JAVAC_11) -cp '$(JAVA_CLASS_PATH)' -d $(@D) $(filter %.java,$^)

target/bench/flink/FlinkSql.class: benches/jvm/FlinkSql.java benches/jvm/Driver.java target/flink-1.20/tests/.compiled
	$(FLINK_JAVAC) -cp 'target/flink-1.20/lib/*:target/flink-1.20/tests' -d $(@D) $(filter %.java,$^)

target/bench/paimon-flink/.fetched: benches/jvm/paimon-flink.pom
	rm -rf $(@D)
	$(COPY_JARS) --file $< -DoutputDirectory=$(abspath $(@D))
	touch $@
