#!/usr/bin/env bash
# Installs the programs that some tests start, on Debian or Ubuntu. Without them, those tests skip.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=()
command -v chromium >/dev/null || packages+=(chromium)
command -v soffice >/dev/null || packages+=(libreoffice-calc)
command -v initdb >/dev/null || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null ||
    packages+=(postgresql)
if ((${#packages[@]})); then
    as_root=(env DEBIAN_FRONTEND=noninteractive)
    ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
    "${as_root[@]}" apt-get update --quiet
    "${as_root[@]}" apt-get install --quiet --yes --no-install-recommends "${packages[@]}"
fi

if ! command -v weed >/dev/null && [[ ! -x .cache/seaweedfs/bin/weed ]]; then
    if command -v micromamba >/dev/null; then
        micromamba create --yes --quiet --prefix "$PWD/.cache/seaweedfs" --channel conda-forge seaweedfs
    else
        echo "The S3 test needs SeaweedFS: put weed on PATH, or install micromamba." >&2
    fi
fi
