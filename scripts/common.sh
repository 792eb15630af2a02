# shellcheck shell=bash
# Shared by the other scripts, which source it. It moves to the repository's root.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

# Cargo's own refusal comes only after packages have been installed, and lists every crate.
require_rust() {
    local needed found
    needed=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
    found=$(rustc --version 2>/dev/null | cut -d ' ' -f 2) || true
    if ! printf '%s\n' "$needed" "$found" | sort --check=quiet --version-sort; then
        echo "fieldbench needs Rust $needed or later, and this is ${found:-a machine without rustc}. Run: rustup update stable" >&2
        exit 1
    fi
}

# npm only warns of a version that `engines` rules out.
require_node() {
    local needed found
    needed=$(sed -n 's/.*"node": ">=\([0-9]*\)".*/\1/p' package.json)
    found=$(node --version 2>/dev/null | tr -d v) || true
    if ! printf '%s\n' "$needed" "$found" | sort --check=quiet --version-sort; then
        echo "Linting the report's script needs Node.js $needed or later, and this is ${found:-a machine without node}." >&2
        exit 1
    fi
}

# Installs the linters of the report's script, unless they are as new as the lock file.
ensure_node_modules() {
    [[ node_modules/.package-lock.json -nt package-lock.json ]] || npm ci --silent --no-audit --no-fund
}

# Installs those of the Debian packages that are missing, and says so.
install_packages() {
    local package missing=() as_root=()
    for package in "$@"; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ! command -v apt-get >/dev/null; then
        echo "There is no apt-get here. Make sure that your system has: ${missing[*]}" >&2
        return 0
    fi
    echo "Installing ${missing[*]}" >&2
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

ensure_opencl() {
    if ! compgen -G "${OCL_ICD_VENDORS:-/etc/OpenCL/vendors}/*.icd" >/dev/null; then
        echo "There is no OpenCL driver, so kernels will run on the processor, through PoCL." >&2
        install_packages pocl-opencl-icd
    fi
}

# Puts NVIDIA's own build of NVRTC under target/, and on the library path.
ensure_nvrtc() {
    local folder=$PWD/target/nvrtc
    if [[ ! -d $folder/nvidia ]]; then
        install_packages python3-pip
        echo "Installing NVRTC into $folder" >&2
        python3 -m pip install --quiet --target "$folder" 'nvidia-cuda-nvrtc==13.0.*'
    fi
    export LD_LIBRARY_PATH=$folder/nvidia/cu13/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

# Puts NumPy under target/ and on Python's path, unless Python has it.
ensure_numpy() {
    local folder=$PWD/target/python/numpy
    export PYTHONPATH=$folder${PYTHONPATH:+:$PYTHONPATH}
    if ! python3 -c 'import numpy' 2>/dev/null; then
        install_packages python3-pip
        python3 -m pip install --quiet --upgrade --target "$folder" numpy
    fi
}

# Runs a tool from PyPI, which is put under target/ if it is missing.
python_tool() {
    local folder=$PWD/target/python/$1
    if [[ ! -d $folder/$1 ]]; then
        install_packages python3-pip
        python3 -m pip install --quiet --target "$folder" "$1"
    fi
    PYTHONPATH=$folder python3 -m "$@"
}
