#!/bin/sh
# Packs the files that were installed under FOLDER/debian/wick, which is where Debian's tools look.
#
#   deb.sh FOLDER VERSION OUTPUT_FOLDER
set -eu
umask 022

version=$2
architecture=$(dpkg --print-architecture)
package=$(realpath "$3")/wick_${version}_$architecture.deb
cd "$1"
root=debian/wick

strip --remove-section=.comment $root/usr/bin/wick
gzip -9n $root/usr/share/man/man1/wick.1

mkdir $root/DEBIAN
echo 'Source: wick' >debian/control
linked=$(dpkg-shlibdeps -O $root/usr/bin/wick)
size=$(du -sk --apparent-size $root | cut -f1)

# What Wick loads or starts as it runs is named by hand. The maintainer is whoever builds this.
cat >$root/DEBIAN/control <<END
Package: wick
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-$(id -un)} <${DEBEMAIL:-$(id -un)@localhost}>
Installed-Size: $size
Depends: ${linked#shlibs:Depends=}, libwebsockets-evlib-uv, libcapstone$(pkg-config --modversion capstone | cut -d. -f1)
Recommends: gdb, libdebuginfod1
Section: devel
Priority: optional
Description: profiler and debugger for running Python, native, Node and JVM jobs
 Wick attaches to a running process with no restart, and shows where each
 thread spends its time: in Chrome DevTools, in an editor, in its own client or
 in one HTML file.
 .
 Breakpoints in native code need gdb, and downloading debug files needs
 libdebuginfod1.
END
(cd $root && find usr -type f | sort | xargs md5sum >DEBIAN/md5sums)
dpkg-deb --root-owner-group --build $root "$package"
