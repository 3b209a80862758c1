# What the tests and the benchmark need, fetched into target/. Paths are relative to the repository's root.

PYTHON ?= python3
MVN ?= mvn

PAIMON_VERSIONS := 0.9 2.1
PAIMON_RELEASE_0.9 := 0.9.0
PAIMON_RELEASE_2.1 := 2.1.0
PAIMON_JARS := $(PAIMON_VERSIONS:%=target/paimon-%/.fetched)

.PHONY: test-deps
test-deps: target/venv/.installed $(PAIMON_JARS)

target/venv/.installed: tests/requirements.txt
	$(PYTHON) -m venv target/venv
	target/venv/bin/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@

$(PAIMON_JARS): target/paimon-%/.fetched: tests/java/pom.xml
	rm -rf $(@D)
	$(MVN) --batch-mode --quiet --file $< -Dpaimon.version=$(PAIMON_RELEASE_$*) \
		org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies \
		-DincludeScope=runtime -DoutputDirectory=$(abspath $(@D))
	touch $@
