# The Flink connector: one source tree, compiled against each release. Each jar also holds the JVM binding.

FLINK_VERSIONS := 1.20 2
FLINK_RELEASE_1.20 := 1.20.3
FLINK_RELEASE_2 := 2.3.0

FLINK_SOURCES := $(shell find bindings/flink/src/main -type f)
FLINK_TEST_SOURCES := $(shell find bindings/flink/src/test -name "*.java") bindings/java/src/test/java/forebay/Fakes.java
FLINK_LIBS := $(FLINK_VERSIONS:%=target/flink-%/lib/.fetched)
FLINK_JARS := $(FLINK_VERSIONS:%=target/jars/forebay-flink-%.jar)
FLINK_TESTS := $(FLINK_VERSIONS:%=target/flink-%/tests/.compiled)
# What one release deprecates is often all that the other has.
FLINK_JAVAC = $(JAVAC_11) -Xlint:-deprecation,-removal

.PHONY: flink-tests
jars: $(FLINK_JARS)
flink-tests: $(FLINK_TESTS)
test lint: flink-tests

$(FLINK_LIBS): target/flink-%/lib/.fetched: bindings/flink/flink.pom
	rm -rf $(@D)
	$(COPY_JARS) --file $< -Dflink.version=$(FLINK_RELEASE_$*) -DoutputDirectory=$(abspath $(@D))
	touch $@

# Arrow Java is on the class path only because the binding's signatures name it. The connector never loads it.
$(FLINK_JARS): target/jars/forebay-flink-%.jar: $(FLINK_SOURCES) target/flink-%/lib/.fetched target/jars/forebay.jar
	rm -rf target/flink-$*/classes
	$(FLINK_JAVAC) -cp 'target/flink-$*/lib/*:$(JAVA_CLASS_PATH)' -d target/flink-$*/classes $(filter %.java,$^)
	$(JAR) --create --file $@ -C target/flink-$*/classes . -C bindings/flink/src/main/resources . \
		-C target/java/classes forebay -C target/java/classes META-INF/LICENSE -C target/java/native .

$(FLINK_TESTS): target/flink-%/tests/.compiled: $(FLINK_TEST_SOURCES) target/jars/forebay-flink-%.jar
	rm -rf $(@D)
	$(FLINK_JAVAC) -cp 'target/flink-$*/lib/*:target/jars/forebay-flink-$*.jar:target/java/lib/*' \
		-d $(@D) $(FLINK_TEST_SOURCES)
	cp -r bindings/flink/src/test/resources/. $(@D)
	touch $@
