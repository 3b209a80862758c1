"""`make install` and `make dist`, and hosts that are built against their results outside the checkout."""

import re
import shutil
import tarfile
import tomllib

import pytest

from forebay import ROOT
from support import abi
from support.programs import BUILD, STAGE, STREAMING_TABLE_OUTPUT, clone, run

VERSION = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]["version"]
FILES = {
    "bin/forebay",
    "include/forebay.h",
    "include/forebay.hpp",
    "lib/cmake/Forebay/ForebayConfig.cmake",
    "lib/cmake/Forebay/ForebayConfigVersion.cmake",
    "lib/libforebay.a",
    "lib/libforebay.so",
    "lib/libforebay.so.1",
    f"lib/libforebay.so.1.{VERSION}",
    "lib/pkgconfig/forebay.pc",
    "share/doc/forebay/LICENSE",
}
SYSTEM_LIBRARY = re.compile(r"(libc|libm|libdl|libpthread|librt|libutil|libgcc_s|ld-linux[\w-]*)\.so\.\d")

CMAKE_LISTS = f"""
cmake_minimum_required(VERSION 3.16)
project(host C)
find_package(Forebay 99 QUIET)
if(Forebay_FOUND)
  message(FATAL_ERROR "an older release was taken for a newer one")
endif()
find_package(Forebay {VERSION} REQUIRED)
foreach(library forebay forebay_static)
  add_executable(with_${{library}} streaming_table.c)
  target_link_libraries(with_${{library}} Forebay::${{library}})
endforeach()
"""


def files(prefix):
    return {str(path.relative_to(prefix)) for path in prefix.rglob("*") if not path.is_dir()}


def needed(binary):
    return set(re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "--dynamic", binary)))


@pytest.fixture(scope="module", params=["tarball", "git"])
def prefix(request, tmp_path_factory):
    scratch = tmp_path_factory.mktemp(request.param)
    if request.param == "tarball":
        run("make", "dist", cwd=ROOT)
        (tarball,) = BUILD.glob(f"forebay-{VERSION}-linux-*.tar.gz")
        with tarfile.open(tarball) as archive:
            archive.extractall(scratch, filter="data")
        return scratch / tarball.name.removesuffix(".tar.gz")
    source = clone(scratch)
    run("make", "library", cwd=source)
    run("make", "install", f"DESTDIR={scratch}/root", "PREFIX=/opt/forebay", cwd=source)
    (source / "target").unlink()
    shutil.rmtree(source)
    return scratch / "root" / "opt" / "forebay"


@pytest.fixture
def host(tmp_path):
    shutil.copy(ROOT / "examples" / "streaming_table.c", tmp_path)
    return tmp_path


def test_what_is_installed(prefix):
    assert files(prefix) == FILES
    assert str((prefix / "lib/libforebay.so").readlink()) == "libforebay.so.1"
    assert str((prefix / "lib/libforebay.so.1").readlink()) == f"libforebay.so.1.{VERSION}"
    assert run(prefix / "bin/forebay", "--version") == f"forebay {VERSION}\n"


def test_a_host_built_with_pkg_config(prefix, host):
    def ask(*flags):
        return run("pkg-config", *flags, "forebay", PKG_CONFIG_PATH=prefix / "lib/pkgconfig").split()

    assert ask("--modversion") == [VERSION]
    shared = [*ask("--libs"), f"-Wl,-rpath,{ask('--variable=libdir')[0]}"]
    static = [flag.replace("-lforebay", "-l:libforebay.a") for flag in ask("--static", "--libs")]
    for name, libraries in {"shared": shared, "static": static}.items():
        run("cc", *ask("--cflags"), "streaming_table.c", *libraries, "-o", name, cwd=host)
        assert ("libforebay.so.1" in needed(host / name)) == (name == "shared")
        assert run(host / name, host / "lake") == STREAMING_TABLE_OUTPUT


def test_a_host_built_with_cmake(prefix, host):
    (host / "CMakeLists.txt").write_text(CMAKE_LISTS)
    run("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=host)
    run("cmake", "--build", "build", cwd=host)
    for name in ("with_forebay", "with_forebay_static"):
        assert ("libforebay.so.1" in needed(host / "build" / name)) == (name == "with_forebay")
        assert run(host / "build" / name, host / "lake") == STREAMING_TABLE_OUTPUT


def test_installing_twice_and_uninstalling_leave_other_files_alone(tmp_path):
    prefix = tmp_path / "a prefix"
    (prefix / "lib").mkdir(parents=True)
    (prefix / "lib").chmod(0o775)
    (prefix / "lib/other").touch()
    for _ in range(2):
        run("make", "install", f"PREFIX={prefix}", "CARGO=false", cwd=ROOT)
    assert files(prefix) == FILES | {"lib/other"}
    assert (prefix / "lib").stat().st_mode & 0o777 == 0o775
    run("make", "uninstall", f"PREFIX={prefix}", cwd=ROOT)
    assert files(prefix) == {"lib/other"}


@pytest.mark.parametrize("binary", ["lib/libforebay.so", "bin/forebay"])
def test_only_the_systems_c_libraries_are_needed(binary):
    libraries = needed(STAGE / binary)
    assert "libc.so.6" in libraries
    assert {name for name in libraries if not SYSTEM_LIBRARY.fullmatch(name)} == set()


def test_the_soname():
    assert "[libforebay.so.1]" in run("readelf", "--dynamic", STAGE / "lib/libforebay.so")


@pytest.mark.skipif(BUILD.name == "debug", reason="the limit is the release build's")
def test_the_stripped_library_is_under_30_mb():
    assert (STAGE / "lib/libforebay.so").stat().st_size < 30_000_000


def test_the_static_library_defines_only_the_header():
    defined = run("nm", "--extern-only", "--defined-only", "--format=just-symbols", STAGE / "lib/libforebay.a")
    assert set(defined.split()) == abi.functions()
