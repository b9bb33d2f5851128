# shellcheck shell=bash
# What the scripts share. Sourcing it moves to the root of the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Installs the Debian packages that are missing, or names them where it cannot.
need_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian. Make sure that you have the equivalents of: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    echo "Installing ${missing[*]}" >&2
    if ! { "${as_root[@]}" apt-get update -qq &&
        "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
            apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null; }; then
        echo "Could not install them. As root, run: apt-get install ${missing[*]}" >&2
        exit 1
    fi
}

need_build_packages() {
    need_packages gcc libc6-dev cmake ninja-build pkg-config libxxhash-dev libdlpack-dev \
        zlib1g-dev libzip-dev libmatio-dev libnifti2-dev libcairo2-dev libopenblas-dev "$@"
}

# The system's Python sees Debian's packages, whose PyTorch comes without gigabytes of CUDA.
python=${PYTHON:-/usr/bin/python3}

need_test_packages() {
    need_build_packages g++ gfortran clang git locales libcmocka-dev python3-venv python3-pytest \
        python3-numpy python3-scipy python3-h5py python3-nibabel python3-meshio python3-torch \
        python3-onnx python3-tqdm openmpi-bin libopenmpi-dev mpich libmpich-dev python3-mpi4py
}

# Installs from PyPI into .venv.
need_wheels() {
    [[ -x .venv/bin/python ]] || "$python" -m venv .venv
    .venv/bin/python -m pip install --quiet --disable-pip-version-check "$@"
}

# configure FOLDER [CMAKE OPTION...]
configure() {
    local generator=(-G Ninja)
    [[ ! -e $1/CMakeCache.txt ]] || generator=()
    cmake -S . -B "$1" "${generator[@]}" --log-level=WARNING "${@:2}"
}
