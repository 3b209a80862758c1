# The JVM binding: target/jars/forebay.jar, which carries the library of $(LIBDIR).

JAVA ?= java
JAR ?= jar
JAVA_HOME ?= $(patsubst %/bin/javac,%,$(realpath $(shell command -v $(JAVAC))))
# Other projects' jars name annotations and class paths that they do not ship, hence -path and -classfile.
JAVAC_11 = $(JAVAC) -J-XX:TieredStopAtLevel=1 --release 11 -encoding UTF-8 -proc:none -Xlint:all,-path,-classfile -Werror
COPY_JARS = $(MVN) --batch-mode --quiet org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies

JAVA_SOURCES := $(wildcard bindings/java/src/main/java/forebay/*.java)
JAVA_TEST_SOURCES := $(wildcard bindings/java/src/test/java/forebay/*.java)
JAVA_NATIVE := target/java/native/forebay/linux-$(shell uname -m)
JAVA_CLASS_PATH := target/jars/forebay.jar:target/java/lib/*

.PHONY: jars install-jar java-tests
jars: target/jars/forebay.jar
java-tests: target/java/tests/.compiled
test lint: java-tests

# Puts the jar in the local Maven repository.
install-jar: target/jars/forebay.jar
	$(MVN) --batch-mode --quiet org.apache.maven.plugins:maven-install-plugin:3.1.4:install-file -Dfile=$<

target/java/lib/.fetched: bindings/java/forebay.pom
	rm -rf $(@D)
	$(COPY_JARS) --file $< -DoutputDirectory=$(abspath $(@D))
	touch $@

target/java/include/forebay_Native.h: $(JAVA_SOURCES) target/java/lib/.fetched
	rm -rf target/java/classes
	$(JAVAC_11) -cp 'target/java/lib/*' -h $(@D) -d target/java/classes $(JAVA_SOURCES)
	install -D -m 644 bindings/java/forebay.pom target/java/classes/META-INF/maven/forebay/forebay/pom.xml
	install -m 644 LICENSE target/java/classes/META-INF
	touch $@

$(JAVA_NATIVE)/libforebay.so.1: library
	@mkdir -p $(@D)
	@strip $(LIBDIR)/libforebay.so -o $@.new && if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

# With -z now, an older libforebay that the process has already loaded fails the load, and not a later call.
$(JAVA_NATIVE)/libforebay_jni.so: $(wildcard bindings/java/src/main/c/*) include/forebay.h \
		target/java/include/forebay_Native.h $(JAVA_NATIVE)/libforebay.so.1
	$(CC) -std=gnu11 -Wall -Wextra -Wmissing-prototypes -Werror $(CFLAGS) -shared -fPIC -fvisibility=hidden -s \
		-Iinclude -Itarget/java/include -isystem $(JAVA_HOME)/include -isystem $(JAVA_HOME)/include/linux \
		$(filter %.c %.so.1,$^) -Wl,-z,now,-z,defs,-rpath,'$$ORIGIN' -o $@

target/jars/forebay.jar: $(JAVA_NATIVE)/libforebay_jni.so
	@mkdir -p $(@D)
	$(JAR) --create --file $@ -C target/java/classes . -C target/java/native .

target/java/tests/.compiled: $(JAVA_TEST_SOURCES) examples/java/src/main/java/StreamingTable.java target/jars/forebay.jar
	rm -rf $(@D)
	$(JAVAC_11) -cp '$(JAVA_CLASS_PATH)' -d $(@D) $(filter %.java,$^)
	touch $@
