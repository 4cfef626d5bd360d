#!/usr/bin/env bash
# Runs pytest, with these arguments, on Windows' Python under Wine. docs/platforms.md says what it needs.
set -euo pipefail
cd "$(dirname "$0")/.."

work=$PWD/build/wine
python=$work/python
packages=$python/Lib/site-packages
export WINEPREFIX=$work/prefix WINEPATH="Z:$python;Z:$python/Library/bin" WINEDEBUG=-all
export WINEDLLOVERRIDES='mscoree=;mshtml='  # or Wine offers to download .NET and a browser
export PYTEST_DISABLE_PLUGIN_AUTOLOAD=1  # the tests need no plugin, and Wine is slow to import
unset PYTHONDONTWRITEBYTECODE  # or every test would compile the standard library again
pip() { .venv/bin/python -m pip --quiet --quiet --disable-pip-version-check "$@"; }
# Windows' Python cannot start on every kind of Unix descriptor, so it gets a pipe.
windows_python() { wine "$python/python.exe" "$@" </dev/null 2>&1 | cat; }

if [ ! "$work/ready" -nt pyproject.toml ] || [ ! "$work/ready" -nt scripts/test_under_wine.sh ]; then
  rm -rf "$work"
  pip wheel --no-deps --no-build-isolation --wheel-dir "$work" .
  wheel=$(echo "$work"/*.whl)
  micromamba create --yes --quiet --prefix "$python" --platform win-64 --override-channels --channel conda-forge python=3.11
  # pip chooses dependencies for the system that it runs on, so those that only Windows needs are named here.
  pip install --target "$packages" --platform win_amd64 --python-version 3.11 --only-binary :all: \
    --upgrade "$wheel[test]" colorama pywin32 tzdata
  # jsonschema-rs needs one function from a library that Wine 8 lacks. This forwards it to an older name.
  printf 'LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$work/forward.def"
  as -o "$work/empty.o" </dev/null
  objcopy -O pe-x86-64 "$work/empty.o" "$work/empty.obj"
  ld -m i386pep --shared -e 0 -o "$python/bcryptprimitives.dll" "$work/empty.obj" "$work/forward.def"
  # Windows' clock ticks 64 times a second. Wine's is finer, and Dask waits for ever for equal readings.
  echo 'import time; time.time = staticmethod(lambda now=time.time: now() * 64 // 1 / 64)' >"$packages/clock.pth"
  # Only Windows' own pip writes wireproof.exe.
  windows_python -m ensurepip
  windows_python -m pip install --quiet --no-index --no-deps --force-reinstall --no-warn-script-location "Z:$wheel"
  touch "$work/ready"
fi

cp -a core/wireproof plugins/wireproof_plugins rulepacks/wireproof_rulepacks schemas/wireproof_schemas "$packages"
windows_python -m pytest -p no:cacheprovider "$@"
