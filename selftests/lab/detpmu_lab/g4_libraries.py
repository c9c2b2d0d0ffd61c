# SPDX-License-Identifier: GPL-2.0
"""The G4's libraries, from Debian's source. Only the parts that detpmu links to are built."""
import shutil
import tempfile
from pathlib import Path

from . import cache, g4, host, libraries
from .debian import Archive
from .process import JOBS, run
from .report import say
from .spec import Libraries

# For each source package, in order, a script to run in its tree.
_SCRIPTS = {
    "libzstd": """
        make -C lib PREFIX=/usr ZSTD_LEGACY_SUPPORT=0 ZSTD_LIB_DICTBUILDER=0 \\
            install-shared install-includes install-pc
    """,
    "xxhash": """
        cp xxhash.h "$DESTDIR/usr/include"
        make PREFIX=/usr libxxhash.pc
        cp libxxhash.pc "$DESTDIR/usr/lib/pkgconfig"
    """,
    "libarchive": f"""
        ./configure --host={g4.TRIPLET} --prefix=/usr --disable-dependency-tracking \\
            --disable-maintainer-mode --disable-shared --disable-acl --disable-xattr \\
            --without-zlib --without-bz2lib --without-libb2 --without-iconv --without-lz4 \\
            --without-lzma --without-openssl --without-xml2 --without-expat \\
            CFLAGS='-O0 -Wno-error' CPPFLAGS="-I$DESTDIR/usr/include" LDFLAGS="-L$DESTDIR/usr/lib"
        make install-libLTLIBRARIES install-includeHEADERS install-pkgconfigDATA
    """,
    "libpfm4": """
        make -C lib ARCH=powerpc PREFIX=/usr DBG= OPTIM= LDCONFIG=true install
        cp -r include/perfmon "$DESTDIR/usr/include"
    """,
    "zlib": """
        ./configure --prefix=/usr
        make install
    """,
    "elfutils": f"""
        ./configure --host={g4.TRIPLET} --prefix=/usr --disable-dependency-tracking \\
            --disable-nls --disable-debuginfod --disable-libdebuginfod --without-bzlib \\
            --without-lzma --without-zstd CFLAGS='-O0 -Wno-error' \\
            CPPFLAGS="-I$DESTDIR/usr/include" \\
            LDFLAGS="-L$DESTDIR/usr/lib -Wl,-rpath-link=$DESTDIR/usr/lib"
        for target in lib/libeu.a libelf/libelf.so libcpu/libcpu_pic.a libebl/libebl_pic.a \\
                backends/libebl_backends_pic.a libdwelf/libdwelf_pic.a libdwfl/libdwfl_pic.a \\
                libdw/libdw.so; do
            make -C "${{target%/*}}" "${{target#*/}}"
        done
        for name in libelf libdw; do
            cp $name/$name.so "$DESTDIR/usr/lib/$name.so.1"
            ln -s $name.so.1 "$DESTDIR/usr/lib/$name.so"
            cp config/$name.pc "$DESTDIR/usr/lib/pkgconfig"
            make -C $name install-includeHEADERS
        done
        for directory in libdw libdwfl; do
            make -C $directory install-pkgincludeHEADERS
        done
    """,
}
_LIBSUPCXX = Path("/usr/lib/gcc-cross", g4.TRIPLET, "12/libsupc++.a")


def _install(sysroot: Path) -> None:
    host.install("libstdc++-12-dev-powerpc-cross", "m4")
    (sysroot / "usr/lib").mkdir(parents=True)
    shutil.copy(_LIBSUPCXX, sysroot / "usr/lib")
    prefix = g4.toolchain()
    settings = {"CC": f"{prefix}gcc", "AR": f"{prefix}ar", "RANLIB": f"{prefix}ranlib",
                "READELF": f"{prefix}readelf", "CFLAGS": "-O1", "DESTDIR": str(sysroot),
                "MAKEFLAGS": f"-s -j{JOBS}"}
    for package, script in _SCRIPTS.items():
        say(f"building the G4's {package}")
        with tempfile.TemporaryDirectory(dir=cache.root()) as tree:
            Archive(host.architecture()).unpack_source(package, Path(tree))
            run(["nice", "sh", "-ec", script], Path(tree), settings,
                failure=f"cannot build the G4's {package}")


def build() -> Libraries:
    return libraries.entry("g4", [g4.toolchain(), *_SCRIPTS.values()], _install)
