"""Builds the manual's first C program outside the checkout, in each way that a host might."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from pages import PAGES, ROOT, blocks

BUILD = Path(os.environ["JETFUSE_BUILD"])
PROGRAM = next(code for page in PAGES for language, code in blocks(page) if language == "c")
CLASHING_NAMES = "int add, mul, slice, reduce, matmul, constant, hash64;\n"
NPZ_READER = """#include <jetfuse/io.h>
#include <stdio.h>
int main(int argc, char **argv) {
    jf_arrays *arrays;
    (void)argc;
    return jf_arrays_read(&arrays, argv[1]) == JF_OK || puts(jf_last_error()) < 0;
}
"""


def shell(command, folder):
    done = subprocess.run(
        ["bash", "-ec", command], cwd=folder, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, f"{command}\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that has been moved since."""
    folder = tmp_path_factory.mktemp("installed")
    shell(f"cmake --install '{BUILD}' --prefix first && mv first moved", folder)
    return folder / "moved"


@pytest.fixture
def host(tmp_path):
    (tmp_path / "host.c").write_text(PROGRAM)
    (tmp_path / "names.c").write_text(CLASHING_NAMES)
    (tmp_path / "reader.c").write_text(NPZ_READER)
    (tmp_path / "empty.npz").write_bytes(b"PK\3\4")
    return tmp_path


def library_folder(prefix):
    return next(prefix.rglob("libjetfuse.so")).parent


def build_with_pkg_config(prefix, host):
    printed = shell(
        f"""export PKG_CONFIG_PATH='{library_folder(prefix)}/pkgconfig'
        cc host.c names.c $(pkg-config --cflags --libs jetfuse) -lm -o host
        LD_LIBRARY_PATH='{library_folder(prefix)}' ./host""",
        host,
    )
    assert printed.strip()


def build_with_cmake(host, finding, options):
    (host / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.21)
        project(host C)
        {finding}
        foreach(kind "" _static)
          add_executable(host${{kind}} host.c names.c)
          target_link_libraries(host${{kind}} PRIVATE jetfuse::jetfuse${{kind}} m)
          add_executable(reader${{kind}} reader.c)
          target_link_libraries(reader${{kind}} PRIVATE jetfuse::io${{kind}})
        endforeach()""")
    shell(f"cmake -B out -G Ninja {options} && cmake --build out", host)
    assert shell("out/host", host) == shell("out/host_static", host) != ""
    assert "libjetfuse" not in shell("readelf -d out/host_static out/reader_static", host)
    complaint = shell("out/reader empty.npz", host)
    assert complaint == shell("out/reader_static empty.npz", host)
    return complaint


def test_pkg_config(prefix, host):
    build_with_pkg_config(prefix, host)
    assert "[libjetfuse.so.0]" in shell("readelf -d host", host)


def test_pkg_config_with_the_static_libraries(prefix, host):
    copy = shutil.copytree(prefix, host / "prefix", symlinks=True)
    folder = library_folder(copy)
    for shared in folder.glob("*.so*"):
        shared.unlink()
    printed = shell(
        f"""export PKG_CONFIG_PATH='{folder}/pkgconfig'
        cc host.c names.c $(pkg-config --static --cflags --libs jetfuse) -o host && ./host
        cc reader.c $(pkg-config --static --cflags --libs jetfuse_io) -o reader
        ./reader empty.npz""",
        host,
    )
    assert "empty.npz" in printed


def test_find_package(prefix, host):
    finding = "find_package(jetfuse 0.1 REQUIRED)"
    assert "empty.npz" in build_with_cmake(host, finding, f"-DCMAKE_PREFIX_PATH='{prefix}'")


def test_fetch_content_without_optional_libraries_or_cuda(host):
    shell(
        f"""mkdir source && cp -r '{ROOT}'/{{CMakeLists.txt,LICENSE,cmake,include,src}} source
        cd source && git init -q -b main && git add .
        git -c user.name=test -c user.email=test@localhost commit -q -m source""",
        host,
    )
    finding = f"""include(FetchContent)
        FetchContent_Declare(jetfuse GIT_REPOSITORY file://{host}/source GIT_TAG main)
        FetchContent_MakeAvailable(jetfuse)"""
    without = " ".join(f"-DJETFUSE_WITH_{x}=OFF" for x in ("LIBZIP", "MATIO", "NIFTI", "CAIRO"))
    assert "libzip" in build_with_cmake(host, finding, without)
    headers = shell("ninja -C out -t deps", host).split()
    assert any(header.endswith("/stdio.h") for header in headers)
    outside = (h for h in headers if h.endswith(".h") and "jetfuse-src" not in h)
    assert not [h for h in outside if re.search("cuda|nvrtc|nvtx|zip|matio|nifti|cairo", h)]

    shell("cmake --install out --prefix parent", host)
    assert not (host / "parent").exists()
    shell("cmake -B out -DJETFUSE_INSTALL=ON && cmake --build out", host)
    shell("cmake --install out --prefix parent", host)
    assert library_folder(host / "parent")


def test_a_plain_configure_does_without_cmocka(host):
    configure = f"PKG_CONFIG_LIBDIR=none PKG_CONFIG_PATH= cmake -S '{ROOT}' -B out -G Ninja"
    assert re.search("tests are off.*cmocka", shell(configure, host))
    targets = shell("ninja -C out -t targets all", host)
    assert "libjetfuse.so" in targets
    assert "test_common" not in targets
    assert "cmocka" in shell(f"! {configure} -DJETFUSE_TESTS=ON 2>&1", host)


def test_cpack_archive(host):
    shell(f"cpack --config '{BUILD}/CPackConfig.cmake' -B out && tar xf out/*.tar.gz", host)
    (unpacked,) = host.glob("jetfuse-*")
    build_with_pkg_config(unpacked, host)
    assert "interpreter" in shell(f"'{unpacked}/bin/jetfuse' run --help", host)
    if (BUILD / "examples/mre_invert").exists():
        assert "--frequency" in shell(f"'{unpacked}/bin/mre_invert' --help", host)


def test_exactly_the_declared_functions_are_exported(prefix):
    headers = "".join(path.read_text() for path in prefix.glob("include/jetfuse/*.h"))
    declared = re.findall(r"^JF_API [^(]*?(\w+)\(", headers, re.MULTILINE)
    assert all(name.startswith("jf_") for name in declared)
    for files in ("-D libjetfuse.so libjetfuse_io.so", "-g libjetfuse.a libjetfuse_io.a"):
        listing = shell(f"nm --defined-only {files}", library_folder(prefix))
        assert sorted(re.findall(r"^\w+ \w (\S+)$", listing, re.MULTILINE)) == sorted(declared)


def test_libjetfuse_needs_only_the_c_library(prefix):
    dynamic = shell("readelf -d libjetfuse.so", library_folder(prefix))
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic)
    assert needed
    assert all(re.match(r"(libc|libm|libdl|libpthread|librt|ld-linux.*)\.so", x) for x in needed)


@pytest.mark.parametrize("compiler", ["cc -x c -std=c99", "c++ -x c++ -std=c++11"])
def test_each_header_compiles_alone(prefix, compiler):
    flags = "-pedantic -Wall -Wextra -Werror -fsyntax-only -I include"
    shell(f"for header in include/jetfuse/*.h; do {compiler} {flags} $header; done", prefix)


def test_a_cpp_host_links(prefix, host):
    (host / "host.cpp").write_text(
        "#include <jetfuse/jetfuse.h>\nint main() { return jf_dtype_size(JF_F64) != 8; }\n"
    )
    archive = library_folder(prefix) / "libjetfuse.a"
    shell(f"c++ host.cpp -I '{prefix}/include' '{archive}' -ldl -pthread -o host && ./host", host)
