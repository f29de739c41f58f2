# Runs a command in a root of its own: read-only, with a noexec /tmp and no /proc. It has the
# machine's /usr, and APP at /app.
# Usage: unshare --mount ... sh contain.sh EMPTY_DIRECTORY APP COMMAND...
set -eu
root=$1 app=$2
shift 2
mount -t tmpfs none "$root"
cd "$root"
mkdir usr app tmp old
mount --rbind /usr usr
for name in bin lib lib64 sbin; do
    if [ -L "/$name" ]; then
        cp -P "/$name" .
    elif [ -d "/$name" ]; then
        mkdir "$name" && mount --rbind "/$name" "$name"
    fi
done
mount --bind "$app" app
mount -t tmpfs -o noexec none tmp
mount -o remount,bind,ro .
PATH=$PATH:/usr/sbin:/sbin pivot_root . old
exec /usr/bin/python3 -I -c '
import ctypes, os, sys
MNT_DETACH = 2
assert ctypes.CDLL(None).umount2(b"/old", MNT_DETACH) == 0
os.chdir("/app")
os.execv(sys.argv[1], sys.argv[1:])' "$@"
