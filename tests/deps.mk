# What the tests and the benchmark need, fetched into target/. Paths are relative to the repository's root.

PYTHON ?= python3
MVN ?= mvn
JAVAC ?= javac

PAIMON_VERSIONS := 0.9 2.1
PAIMON_RELEASE_0.9 := 0.9.0
PAIMON_RELEASE_2.1 := 2.1.0
PAIMON_JARS := $(PAIMON_VERSIONS:%=target/paimon-%/.fetched)
JAVA_PEERS := $(PAIMON_VERSIONS:%=target/peer-%/.compiled)
JAVA_PEER_SOURCES := $(wildcard tests/java/src/forebay/peer/*.java)

.PHONY: test-deps
test-deps: target/venv/.installed $(JAVA_PEERS) $(if $(shell command -v minio),,target/minio/bin/minio) target/jindo/include

# Only the headers of JindoSDK. Its library is never unpacked.
target/jindo/include: | target/venv/.installed
	rm -rf $(@D)
	target/venv/bin/pip download --quiet --disable-pip-version-check --no-deps --dest $(@D) \
		--platform manylinux_2_34_x86_64 --python-version 3.11 pyjindosdk==6.10.4
	$(PYTHON) -c 'import sys, zipfile; z = zipfile.ZipFile(sys.argv[1]); z.extractall("$(@D)", [n for n in z.namelist() if n.endswith(".h")])' $(@D)/*.whl
	rm $(@D)/*.whl
	mv $(@D)/pyjindo/include $@

target/minio/bin/minio:
	micromamba create --quiet --yes --prefix $(abspath target/minio) --channel conda-forge minio-server=2025.01.20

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

# Paimon's jars name annotations and class paths that they do not ship, hence -path and -classfile.
$(JAVA_PEERS): target/peer-%/.compiled: target/paimon-%/.fetched $(JAVA_PEER_SOURCES)
	rm -rf $(@D)
	$(JAVAC) --release 17 -proc:none -Xlint:all,-path,-classfile -Werror -cp 'target/paimon-$*/*' -d $(@D) $(JAVA_PEER_SOURCES)
	touch $@
