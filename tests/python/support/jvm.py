"""Starts JVMs on the jars that `make test` has built."""

from pathlib import Path

from forebay import ROOT

from .programs import run

TARGET = ROOT / "target"
BINDING = [TARGET / "jars" / "forebay.jar", TARGET / "java" / "lib" / "*", TARGET / "java" / "tests"]
FLAGS = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "--add-opens=java.base/java.nio=ALL-UNNAMED"]


def java(class_path: list[Path], *arguments: object) -> str:
    return run("java", *FLAGS, "-cp", ":".join(map(str, class_path)), *arguments, cwd=ROOT, LC_ALL="C.UTF-8")


def junit(class_path: list[Path], *flags: str) -> str:
    """Runs the tests in the last entry of the class path."""
    launcher = ["org.junit.platform.console.ConsoleLauncher", "execute", "--disable-banner", "--fail-if-no-tests"]
    return java(class_path, *flags, *launcher, "--disable-ansi-colors", f"--scan-class-path={class_path[-1]}")
