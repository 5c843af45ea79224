# Sourced by other scripts: `use_python PACKAGE...` installs packages in a private environment under
# `target` and puts it on the path.
use_python() {
    [ -x target/python/bin/pip ] || python3 -m venv target/python
    target/python/bin/pip install --quiet --disable-pip-version-check "$@"
    PATH="$PWD/target/python/bin:$PATH"
}
