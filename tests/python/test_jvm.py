"""The JVM binding, its tests in bindings/java, its example and its guide."""

import re
import shutil

from forebay import ROOT
from support import abi
from support.jvm import BINDING, TARGET, java, junit
from support.programs import STREAMING_TABLE_OUTPUT, clone, run

JAVA = ROOT / "bindings" / "java" / "src" / "main" / "java" / "forebay"


def test_the_glue_calls_every_function():
    (glue,) = (TARGET / "java" / "native").rglob("libforebay_jni.so")
    called = run("nm", "--dynamic", "--undefined-only", "--format=just-symbols", glue)
    assert abi.functions() - set(called.split()) == set()


def test_java_calls_all_of_the_glue():
    declared = re.findall(r"static native \S+ (\w+)\(", (JAVA / "Native.java").read_text())
    called = re.findall(r"Native(?:\.|::)(\w+)", "".join(path.read_text() for path in JAVA.glob("*.java")))
    assert set(declared) == set(called)


def test_the_java_tests_pass_with_jni_checked():
    output = junit(BINDING, "-Xcheck:jni")
    # Arrow's own JNI code misspells the classes that it looks for as it loads.
    assert re.findall(r'WARNING(?!.*bad class descriptor "L(?:java/lang|org/apache/arrow)/).*', output) == []


def test_maven_builds_the_example_outside_the_checkout(tmp_path):
    source = clone(tmp_path)
    run("make", "install-jar", cwd=source)
    project = shutil.copytree(source / "examples" / "java", tmp_path / "project")
    output = run("mvn", "-B", "-q", "compile", "exec:exec", f"-Dwarehouse={tmp_path / 'warehouse'}", cwd=project)
    assert re.sub(r"\x1b\[0m", "", output) == STREAMING_TABLE_OUTPUT


def test_the_guides_snippets_run_and_the_jvm_exits(tmp_path):
    """They are the parts of one `main`, which closes neither the catalog nor the table."""
    guide = (ROOT / "docs" / "java.md").read_text()
    imports, *parts = re.findall(r"```java\n(.*?)```", guide, re.DOTALL)
    main = f"public static void main(String[] args) throws Exception {{\n{''.join(parts)}}}"
    (tmp_path / "Guide.java").write_text(f"{imports}class Guide {{\n{main}\n}}")
    printed = "".join(re.findall(r"```text\n(.*?)```", guide, re.DOTALL))
    assert java(BINDING, tmp_path / "Guide.java", tmp_path / "warehouse") == printed
    (dependency,) = re.findall(r"```xml\n(.*?)```", guide, re.DOTALL)
    assert "".join(dependency.split()) in "".join((ROOT / "examples" / "java" / "pom.xml").read_text().split())
